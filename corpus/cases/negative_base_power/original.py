import torch

FUZZ = {"exact": True}


def scenario(compile, device):
    x1 = (torch.arange(3, device=device) * 7 % 17 - 8).reshape(3, 1).div(2)
    k1 = -5
    level1 = torch.tensor(-1.5, device=device)
    torch._dynamo.config.capture_scalar_outputs = True

    def fn(x1, k1, level1):
        s1 = level1.item()
        s2 = (-2) ** (k1 % 3)
        t1 = s2 - x1
        s3 = k1 / 2
        seen1 = t1 + s3
        s4 = (k1 * 6 - 4) // 4
        seen2 = x1 + s4
        s5 = k1 // -3
        seen3 = t1 + s5
        t2 = x1 + 9
        return s1, seen1, seen2, seen3, t2

    f = compile(fn, backend="eager", fullgraph=True)
    out = []
    out.append(f(x1, k1, level1))
    k1 = 3
    level1 = torch.tensor(2.5, device=device)
    out.append(f(x1, k1, level1))
    k1 = 2
    level1 = torch.tensor(0.75, device=device)
    out.append(f(x1, k1, level1))
    for value in (-2.5, -1.5, -1.0, -0.75, -0.5, 0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 3.5):
        level1 = torch.tensor(value, device=device)
        out.append(f(x1, k1, level1))
    return out
