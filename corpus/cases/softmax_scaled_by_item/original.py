import torch


def scenario(compile, device):
    x1 = (torch.arange(15, device=device) * 3 % 17 - 8).reshape(3, 5).div(2)
    x2 = (torch.arange(15, device=device) * 7 % 17 - 8).reshape(3, 5).div(2).to(torch.float64).requires_grad_()
    level1 = torch.tensor(0, device=device)
    torch._dynamo.config.capture_scalar_outputs = True
    x3 = (torch.arange(15, device=device) * 11 % 17 - 8).reshape(3, 5).div(2).to(torch.float16)

    def fn(x1, x2, level1, x3):
        t1 = x2 + 1
        t1[..., :1] = t1[..., -1:] * 2
        s1 = level1.item()
        t2 = t1 * s1
        t3 = t2.softmax(-1)
        t4 = x3.topk(1).values
        t5 = torch.lerp(t4, x3, 0.25)
        t6 = t5.softmax(-1)
        t7 = x1.softmax(-1)
        t8 = t7.softmax(-1)
        t9 = x1 + 9
        return t3, t6, t8, t9

    f = compile(fn, backend="inductor")

    def run():
        t3, t6, t8, t9 = f(x1, x2, level1, x3)
        if t3.requires_grad:
            t3.sum().backward()
        return t3, t6, t8, t9

    out = []
    out.append(run())
    level1 = torch.tensor(-5, device=device)
    out.append(run())
    level1 = torch.tensor(7, device=device)
    out.append(run())
    level1 = torch.tensor(2, device=device)
    out.append(run())
    return out, x2
