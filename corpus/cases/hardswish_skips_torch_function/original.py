import copy

import torch
import torch.nn.functional as F


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


class Tagged1(torch.Tensor):
    pass


def scenario(compile, device):
    x2 = (small_values((300, 9), 74, device)).as_subclass(Tagged1)
    x3 = (small_values((300, 9), 92, device)).as_subclass(Tagged1)
    x4 = (small_values((0,), 60, device)).as_subclass(Tagged1)
    x5 = (small_values((9,), 77, device)).as_subclass(Tagged1)
    x6 = (small_values((7, 9, 7, 8), 62, device).contiguous(memory_format=torch.channels_last)).as_subclass(Tagged1)

    def fn(x2, x3, x4, x5, x6):
        t1 = F.pairwise_distance(x2, x3, 3, 0.25, keepdim=True)
        t2 = x3[74]
        t3 = torch.cat([t2[7:], t2[7:], t2[7:], t2[7:], t2, t2.flip(-1), t2.flip(-1), x5, x4], -1)
        t4 = t1 * t1.amin(-2, keepdim=True)
        t5 = t4.unsqueeze(-1)
        t6 = t3.to(t3.dtype, copy=True)
        F.elu(t3.reshape((-1, 4)), inplace=True)
        t7 = t5.permute((2, -2, 0))
        t8 = F.avg_pool1d(t7, (6,), stride=(3,), ceil_mode=True, count_include_pad=False)
        t9 = F.hardswish(t6)
        t10, t11 = torch.detach(t4).aminmax()
        t12 = torch.as_strided(x3, (2, 2), (1, 4))
        t13 = F.pad(t12, (1, 0), mode="replicate")
        t14 = F.silu(x6)
        return t2, t3, t4, t5, t6, t7, t8, t9, t10, t11, t13, t14

    f = compile(fn, backend="aot_eager_decomp_partition")

    def run():
        t2, t3, t4, t5, t6, t7, t8, t9, t10, t11, t13, t14 = f(x2, x3, x4, x5, x6)
        seen1 = [x2, x3, x4, x5, x6]
        return t2, t3, t4, t5, t6, t7, t8, t9, t10, t11, t13, t14, seen1

    out = []
    out.append(run())
    x2 = (small_values((300, 9), 75, device)).as_subclass(Tagged1)
    x6 = (small_values((7, 9, 7, 8), 63, device).contiguous(memory_format=torch.channels_last)).as_subclass(Tagged1)
    out.append(run())
    x2 = (small_values((300, 9), 76, device)).as_subclass(Tagged1)
    x6 = (small_values((7, 9, 7, 8), 64, device).contiguous(memory_format=torch.channels_last)).as_subclass(Tagged1)
    out.append(run())
    return out
