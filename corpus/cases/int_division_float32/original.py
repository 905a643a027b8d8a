import torch


def scenario(compile, device):
    x1 = (torch.arange(20, device=device) * 11 % 17 - 8).reshape(4, 5).div(2)
    level1 = torch.tensor(2, device=device)
    torch._dynamo.config.capture_scalar_outputs = True
    x2 = (torch.arange(20, device=device) * 3 % 17 - 8).reshape(4, 5).repeat_interleave(2, 0)[1::2]
    k1 = 2.0

    def fn(x1, level1, x2, k1):
        s1 = level1.item()
        s2 = s1 / 3
        s3 = s2
        seen1 = torch.where(x2 > 0, k1, 2)
        torch._dynamo.graph_break()
        t1 = x1 + 9
        return s3, seen1, t1

    f = compile(fn, backend="inductor")
    out = []
    out.append(f(x1, level1, x2, k1))
    x1 = (torch.arange(24, device=device) * 3 % 17 - 8).reshape(4, 6).div(2)
    level1 = torch.tensor(0, device=device)
    x2 = (torch.arange(24, device=device) * 7 % 17 - 8).reshape(4, 6).repeat_interleave(2, 0)[1::2]
    k1 = 1
    out.append(f(x1, level1, x2, k1))
    x1 = (torch.arange(20, device=device) * 11 % 17 - 8).reshape(4, 5).div(2)
    level1 = torch.tensor(10, device=device)
    x2 = (torch.arange(20, device=device) * 3 % 17 - 8).reshape(4, 5).repeat_interleave(2, 0)[1::2]
    k1 = 2
    out.append(f(x1, level1, x2, k1))
    x1 = (torch.arange(45, device=device) * 7 % 17 - 8).reshape(5, 9).div(2)
    level1 = torch.tensor(-5, device=device)
    x2 = (torch.arange(45, device=device) * 7 % 17 - 8).reshape(5, 9).repeat_interleave(2, 0)[1::2]
    k1 = 1.0
    out.append(f(x1, level1, x2, k1))
    return out
