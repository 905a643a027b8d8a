import torch


def scenario(compile, device):
    x1 = (torch.arange(16, device=device) * 3 % 17 - 8).reshape(4, 4).div(2).t().contiguous().t()
    x2 = (torch.arange(16, device=device) * 5 % 17 - 8).reshape(4, 4).div(2)
    x3 = (torch.arange(1, device=device) * 7 % 17 - 8).reshape(()).div(2)
    x4 = (torch.arange(1, device=device) * 5 % 17 - 8).reshape(()).div(2)
    x5 = (torch.arange(16, device=device) * 5 % 17 - 8).reshape(4, 4).div(2).to(torch.float64).requires_grad_()
    level1 = torch.tensor([-2.0, -2.0], dtype=torch.bfloat16, device=device)
    torch._dynamo.config.capture_scalar_outputs = True
    x6 = (torch.arange(16, device=device) * 3 % 17 - 8).reshape(4, 4).div(2).log()

    def fn(x1, x2, x3, x4, x5, level1, x6):
        t1 = x2.movedim(0, -1)
        t2 = torch.addcmul(t1, x3, x4, value=2)
        t3 = t2.movedim(0, -1)
        t4 = t2.movedim(0, -1)
        t5 = t4.movedim(0, -1)
        t6 = t5.movedim(0, -1)
        s1 = level1[1].item()
        t7 = x5 * s1
        t8 = t7.movedim(0, -1)
        t9 = t8.softmax(-1)
        t10 = x6.movedim(0, -1)
        t11 = x1 + 9
        return t3, t6, t9, t10, t11

    f = compile(fn, backend="inductor", fullgraph=True)

    def run():
        t3, t6, t9, t10, t11 = f(x1, x2, x3, x4, x5, level1, x6)
        if t9.requires_grad:
            t9.sum().backward()
        return t3, t6, t9, t10, t11

    out = []
    out.append(run())
    x1 = (torch.arange(20, device=device) * 5 % 17 - 8).reshape(4, 5).div(2).t().contiguous().t()
    x2 = (torch.arange(20, device=device) * 5 % 17 - 8).reshape(4, 5).div(2)
    x3 = (torch.arange(1, device=device) * 5 % 17 - 8).reshape(()).div(2)
    x4 = (torch.arange(1, device=device) * 11 % 17 - 8).reshape(()).div(2)
    x5 = (torch.arange(20, device=device) * 7 % 17 - 8).reshape(4, 5).div(2).to(torch.float64).requires_grad_()
    level1 = torch.tensor([1.0, 1.0], dtype=torch.bfloat16, device=device)
    x6 = (torch.arange(20, device=device) * 5 % 17 - 8).reshape(4, 5).div(2).log()
    out.append(run())
    return out, x5
