import torch

FUZZ = {"exact": True, "winner": 5, "route": "export"}


def scenario(compile, device):
    x1 = (torch.arange(24, device=device) * 11 % 17 - 8).reshape(3, 8).div(2)
    torch._dynamo.config.capture_scalar_outputs = True
    level1 = torch.tensor(0, dtype=torch.int32, device=device)

    def fn(x1, level1):
        s1 = x1.flatten()[-1].item()
        s2 = round(s1)
        t1 = torch.clamp(x1, -4.0, s2)
        s3 = level1.item()
        part1 = t1.flatten()[s3 :: 2]
        seen1 = part1.slice_scatter(part1[:2] + 1, end=2)
        t2 = x1 + 9
        return seen1, t2

    f = compile(fn)
    out = []
    out.append(f(x1, level1))
    level1 = torch.tensor(7, dtype=torch.int32, device=device)
    out.append(f(x1, level1))
    level1 = torch.tensor(-5, dtype=torch.int32, device=device)
    out.append(f(x1, level1))
    for value in (-7, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 8):
        level1 = torch.tensor(value, dtype=torch.int32, device=device)
        out.append(f(x1, level1))
    return out
