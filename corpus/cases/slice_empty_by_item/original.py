import torch

FUZZ = {"exact": True}


def scenario(compile, device):
    x1 = (torch.arange(0, device=device) * 5 % 17 - 8).reshape(3, 0).div(2)
    level1 = torch.tensor([2, 2], dtype=torch.int8, device=device)
    torch._dynamo.config.capture_scalar_outputs = True
    level2 = torch.tensor(-1.5, device=device)

    def fn(x1, level1, level2):
        s1 = level1[1].item()
        seen1 = x1[..., s1:] * 2
        s2 = float(level2)
        t1 = x1.clone().fill_(s2)
        t2 = x1 + 9
        return seen1, t1, t2

    f = compile(fn, backend="inductor", fullgraph=True, dynamic=True)
    out = []
    out.append(f(x1, level1, level2))
    level1 = torch.tensor([1, 1], dtype=torch.int8, device=device)
    level2 = torch.tensor(2.5, device=device)
    out.append(f(x1, level1, level2))
    level1 = torch.tensor([10, 10], dtype=torch.int8, device=device)
    level2 = torch.tensor(1.0, device=device)
    out.append(f(x1, level1, level2))
    return out
