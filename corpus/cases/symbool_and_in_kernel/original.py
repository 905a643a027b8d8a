import torch

FUZZ = {"exact": True}


log1 = []


class Scope1:
    def __init__(self, v):
        self.v = v

    def __enter__(self):
        log1.append("enter")
        return self.v + 1

    def __exit__(self, kind, error, trace):
        log1.append(kind and kind.__name__)
        return True


def scenario(compile, device):
    x1 = (torch.arange(7, device=device) * 7 % 17 - 8).reshape(1, 7).div(2)
    level1 = torch.tensor(2.5, dtype=torch.bfloat16, device=device)
    torch._dynamo.config.capture_scalar_outputs = True
    level2 = torch.tensor([0.5, 0.5], dtype=torch.float64)

    def fn(x1, level1, level2):
        s1 = level1.item()
        t1 = x1 + torch.tensor(s1, dtype=x1.dtype, device=x1.device)
        try:
            try:
                with Scope1(t1) as entered:
                    log1.append(entered)
                    seen1 = t1 * 2
                    1 // len(())
            except ValueError:
                pass
            else:
                log1.append("else")
        except Exception as error:
            seen1 = type(error).__name__
        s2 = level2[1].item()
        s3 = (s2 > 0) & (s2 < 3)
        t2 = t1 + s3
        t3 = x1 + 9
        return seen1, t2, t3

    inner = compile(fn, backend="inductor")
    entry1 = lambda *args: inner(*args)
    f = compile(entry1, backend="inductor", fullgraph=True)
    out = []
    torch._dynamo.maybe_mark_dynamic(x1, 1)
    out.append(f(x1, level1, level2))
    level1 = torch.tensor(0.75, dtype=torch.bfloat16, device=device)
    level2 = torch.tensor([3.25, 3.25], dtype=torch.float64)
    out.append(f(x1, level1, level2))
    level1 = torch.tensor(-2.0, dtype=torch.bfloat16, device=device)
    level2 = torch.tensor([1.0, 1.0], dtype=torch.float64)
    out.append(f(x1, level1, level2))
    return out, log1
