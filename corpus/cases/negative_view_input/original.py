import torch

FUZZ = {"exact": True}


class Sibling1(torch.nn.Module):
    def __init__(self, level):
        super().__init__()
        self.level = level

    def forward(self, v):
        return self.level + self.level.stride(0) + self.level.is_contiguous()


def scenario(compile, device):
    x1 = (torch.arange(18, device=device) * 7 % 17 - 8).reshape(3, 6).div(2)
    siblings1 = [Sibling1(torch.arange(4.0, device=device).reshape(2, 2)).forward, Sibling1(torch._neg_view(torch.arange(4.0, device=device).reshape(2, 2))).forward]

    def fn(x1):
        seen1 = [apply(x1) for apply in siblings1]
        t1 = x1 + 9
        return seen1, t1

    f = compile(fn, backend="inductor")
    out = []
    out.append(f(x1))
    siblings1.reverse()
    out.append(f(x1))
    return out
