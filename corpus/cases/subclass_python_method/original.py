import torch
import torch.nn.functional as F


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


class Tagged1(torch.Tensor):
    pass


@torch.library.custom_op("case::operator1", mutates_args=["v"])
def operator1(v: torch.Tensor, w: torch.Tensor) -> None:
    v.mul_(2).add_(w)


def scenario(compile, device):
    x2 = (small_values((2, 2, 2), 21, device)).as_subclass(Tagged1)
    x3 = (small_values((2, 5), 38, device)).as_subclass(Tagged1)
    x4 = (small_values((2, 1), 37, device)).as_subclass(Tagged1)
    x5 = (small_values((5, 1), 1, device)).as_subclass(Tagged1)
    x6 = (small_values((2, 2, 1), 25, device)).as_subclass(Tagged1)

    def fn(x2, x3, x4, x5, x6):
        t1, t2 = x2.sort(-2, descending=True)
        t3 = t1.unflatten(2, (2, -1))
        t4 = t3.mean((2, 3), keepdim=True)
        t5 = torch.addmm(x4, x3, x5, beta=0)
        t6 = t3.trunc()
        t7 = x6[:, -4:2:3]
        t8 = F.softmin(t6, 1)
        t9 = x3.transpose(-1, 0)
        t10 = t8[:, :, -1]
        t11 = torch.tril(t6, 3)
        operator1(t10.view((-1, 2, 1, 1)), t7.detach())
        return t2, t4, t5, t8, t9, t11

    f = compile(fn, backend="aot_eager_decomp_partition", fullgraph=True)

    def run():
        t2, t4, t5, t8, t9, t11 = f(x2, x3, x4, x5, x6)
        seen1 = [x2, x3, x4, x5, x6]
        return t2, t4, t5, t8, t9, t11, seen1

    out = []
    out.append(run())
    x2 = (small_values((2, 2, 2), 22, device)).as_subclass(Tagged1)
    x3 = (small_values((2, 5), 39, device)).as_subclass(Tagged1)
    x6 = (small_values((2, 2, 1), 26, device)).as_subclass(Tagged1)
    out.append(run())
    return out
