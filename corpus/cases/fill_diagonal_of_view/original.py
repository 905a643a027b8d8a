import torch
import torch.nn.functional as F

FUZZ = {"winner": 5}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def scenario(compile, device):
    x2 = small_values((9, 9), 56, device)
    x3 = torch.tensor([2, 4, 5, 7, 1], device=device)
    x4 = small_values((8, 4), 51, device, torch.int64).abs().byte()
    x5 = x4[..., -4:3]
    x6 = (small_values((3,), 4, device, torch.int64) % 12)
    x7 = torch.tensor([8], device=device)
    x8 = small_values((1,), 53, device)

    def fn(x2, x3, x4, x5, x6, x7, x8):
        t1 = F.pad(x2, (1, 1), mode="circular")
        x2[x3] += 0.5
        t2 = torch.func.grad(lambda w: (torch.func.grad(lambda v: F.logsigmoid(v).square().sum())(w) * w).sum())(t1)
        t3 = x2[1]
        t4 = x5 + x4.sum()
        x4.fill_diagonal_(3)
        t5 = x2.flatten(-2)
        t6, t7 = t5.split(69, -1)
        t8, t9 = t7.sort(dim=0, descending=False, stable=True)
        t10 = t2[..., 3]
        t3[::2].mul_(t3[::2].flip(-1))
        t9[3:-4:2].mul_(-1)
        t11 = t9.index_fill(-1, x6, -1)
        t12 = t8.scatter(0, x7.view((-1,)).expand_as(x8), x8)
        t8[-7:-2:2].tensor_split([1], -1)[1].clamp_(max=2.5)
        t13 = x2.t()
        t11[-8:-3] *= -3
        return t1, t2, t4, t5, t6, t7, t8, t9, t10, t11, t12, t13

    f = compile(fn, backend="inductor")

    def run():
        t1, t2, t4, t5, t6, t7, t8, t9, t10, t11, t12, t13 = f(x2, x3, x4, x5, x6, x7, x8)
        seen1 = x2
        seen2 = x4
        seen3 = [x5, x8]
        return t1, t2, t4, t5, t6, t7, t8, t9, t10, t11, t12, t13, seen1, seen2, seen3

    out = []
    out.append(run())
    x2 = small_values((9, 9), 57, device)
    x4 = small_values((8, 4), 52, device, torch.int64).abs().byte()
    x5 = x4[..., -4:3]
    out.append(run())
    return out
