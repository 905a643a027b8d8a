import torch

FUZZ = {"winner": 0, "route": "export", "strict": True}


def scenario(compile, device):
    x1 = (torch.arange(24, device=device) * 3 % 17 - 8).reshape(3, 8).div(2)
    level1 = torch.tensor([[7.0, 7.0], [-2.0, 7.0]], device=device)
    torch._dynamo.config.capture_scalar_outputs = True

    def fn(x1, level1):
        try:
            part1, part2, part3 = (n for n in [1, 2, 3])
            seen1 = part1, part2, part3
        except ValueError as error:
            seen1 = type(error).__name__
        seen2 = x1 + 1
        s1 = level1.t()[0, 1].item()
        t1 = torch._foreach_add([x1, x1], [1.0, s1])[1]
        t2 = x1 + 9
        return seen1, seen2, t1, t2

    f = compile(fn)
    out = []
    out.append(f(x1, level1))
    level1 = torch.tensor([[7.0, 7.0], [0.1, 7.0]], device=device)
    out.append(f(x1, level1))
    level1 = torch.tensor([[7.0, 7.0], [1.0, 7.0]], device=device)
    out.append(f(x1, level1))
    return out
