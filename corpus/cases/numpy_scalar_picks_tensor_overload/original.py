import numpy as np
import torch
import torch.nn.functional as F


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def scenario(compile, device):
    x2 = small_values((3, 3, 33), 83, device, torch.float64).mT.contiguous().mT
    x3 = (small_values((1, 6, 20), 58, device, torch.int64) % 3)
    number1 = 2 + np.int64(0)
    x4 = small_values((2, 3, 2, 6), 70, device, torch.float64)
    x5 = (small_values((3, 3, 3, 3), 16, device, torch.float64) / 2)
    x6 = (small_values((3,), 4, device, torch.float64) + 0.0625)
    x7 = small_values((2, 3, 8, 6), 10, device, torch.float64)

    def fn(x2, x3, number1, x4, x5, x6, x7):
        t1 = x2.scatter(1, x3, number1)
        t2 = F.conv2d(x4, x5, x6, padding="same")
        t3 = x4 @ x7.mT
        return t1, t2, t3

    f = compile(fn, backend="aot_eager_decomp_partition", fullgraph=True)

    def run():
        t1, t2, t3 = f(x2, x3, number1, x4, x5, x6, x7)
        seen1 = [x2, x4, x7]
        return t1, t2, t3, seen1

    out = []
    out.append(run())
    x2 = small_values((3, 3, 33), 84, device, torch.float64).mT.contiguous().mT
    number1 = 2 + 2 + np.int64(0)
    x4 = small_values((2, 3, 2, 6), 71, device, torch.float64)
    out.append(run())
    x2 = small_values((3, 3, 33), 85, device, torch.float64).mT.contiguous().mT
    number1 = 2 - 1 + np.int64(0)
    x4 = small_values((2, 3, 2, 6), 72, device, torch.float64)
    out.append(run())
    return out
