import torch
import torch.nn.functional as F

FUZZ = {"winner": 4, "route": "export", "strict": True, "saved": False}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


@torch.library.custom_op("case::operator1", mutates_args=["v", "w"])
def operator1(v: torch.Tensor, w: torch.Tensor) -> None:
    w.mul_(2).add_(v.add_(1))


def scenario(compile, device):
    x2 = small_values((1, 3), 86, device)
    x3 = small_values((1, 3), 30, device)
    x4 = small_values((3, 3, 67), 50, device)
    x5 = small_values((3, 6, 67), 74, device)
    x6 = small_values((3, 6, 67), 50, device)
    x7 = small_values((5,), 80, device)
    x8 = small_values((5, 67), 11, device)
    x9 = small_values((8, 1), 52, device, torch.int64).gt(0)
    x10 = small_values((3, 3, 5), 48, device, torch.int64)

    def fn(x2, x3, x4, x5, x6, x7, x8, x9, x10):
        t1 = x2.lerp(x3, 1.5)
        t2 = t1.view((-1, 1))
        t3 = F.softplus(x3, 0.5, 3)
        t4 = F.scaled_dot_product_attention(x4, x5, x6, is_causal=True)
        t5 = F.linear(t4, x8, x7)
        t6 = t4 - t4.amin(0, keepdim=True)
        t7 = x8.flatten(0, 1)
        t8 = (t7.roll(-2, 0) - t7.amax(0, True))
        operator1(t5[:1], t5[-1:])
        t9 = t2.softmax(0)
        t10 = F.pad(t9, (0, 0), mode="replicate")
        t11 = F.pad(t10, (0, 0, 3, 2), value=2.0)
        t12 = torch.where(x9, 0.25, t11)
        t13 = t12.logsumexp((1, -2), keepdim=True)
        t14 = torch.func.grad(lambda v: F.leaky_relu((v + x10), -0.5).sum())(t5)
        return t1, t2, t3, t4, t5, t6, t7, t8, t9, t11, t12, t13, t14

    entry1 = lambda *args: fn(*args)
    f = compile(entry1)

    def run():
        t1, t2, t3, t4, t5, t6, t7, t8, t9, t11, t12, t13, t14 = f(x2, x3, x4, x5, x6, x7, x8, x9, x10)
        seen1 = [x2, x3, x4, x5, x6, x8, x9, x10]
        return t1, t2, t3, t4, t5, t6, t7, t8, t9, t11, t12, t13, t14, seen1

    out = []
    out.append(run())
    x2 = small_values((1, 3), 87, device)
    x4 = small_values((3, 3, 67), 51, device)
    out.append(run())
    x2 = small_values((1, 3), 88, device)
    x4 = small_values((3, 3, 67), 52, device)
    out.append(run())
    return out
