import torch

FUZZ = {"exact": True, "winner": 2}


def scenario(compile, device):
    x1 = (torch.arange(18, device=device) * 3 % 17 - 8).reshape(3, 6).div(2)
    level1 = torch.tensor([[7.0, 7.0], [-1.5, 7.0]], device=device)
    torch._dynamo.config.capture_scalar_outputs = True
    level2 = torch.tensor([[9, 9], [10, 9]], device=device)

    def fn(x1, level1, level2):
        s1 = level1.t()[0, 1].item()
        s2 = s1 / 2
        seen1 = x1 + s2
        s3 = torch.sym_ite(s1 > 1, s1, -s1)
        seen2 = x1 + s3
        s4 = float(s1)
        seen3 = x1 + s4
        s5 = level2[:, 0].tolist()[1]
        part1 = x1.flatten()[s5 % x1.numel()][None]
        seen4 = part1[-2:] + 1
        t1 = x1 + 9
        return seen1, seen2, seen3, seen4, t1

    f = compile(fn, backend="inductor", fullgraph=True, dynamic=True)
    out = []
    out.append(f(x1, level1, level2))
    x1 = (torch.arange(21, device=device) * 7 % 17 - 8).reshape(3, 7).div(2)
    level1 = torch.tensor([[7.0, 7.0], [4.0, 7.0]], device=device)
    level2 = torch.tensor([[9, 9], [0, 9]], device=device)
    out.append(f(x1, level1, level2))
    for value in (-2.5, -1.5, -1.0, -0.75, -0.5, 0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 3.5):
        level1 = torch.tensor([[7.0, 7.0], [value, 7.0]], device=device)
        out.append(f(x1, level1, level2))
    for value in (-7, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 8):
        level2 = torch.tensor([[9, 9], [value, 9]], device=device)
        out.append(f(x1, level1, level2))
    return out
