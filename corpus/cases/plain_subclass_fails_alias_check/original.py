import types

import torch
import torch.nn.functional as F


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


class Tagged1(torch.Tensor):
    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        return super().__torch_function__(func, types, args, kwargs)


def scenario(compile, device):
    x2 = (small_values((8, 5, 12), 98, device, torch.int32)).as_subclass(Tagged1)
    x3 = (small_values((8, 8), 44, device, torch.float64)).as_subclass(Tagged1)
    x4 = (small_values((8, 1, 8, 8), 60, device, torch.float64).contiguous(memory_format=torch.channels_last)).as_subclass(Tagged1)
    x5 = ((small_values((1, 1, 3, 3), 88, device, torch.float64) / 2)).as_subclass(Tagged1)
    x6 = (small_values((1,), 79, device, torch.float64)).as_subclass(Tagged1)
    x7 = ((small_values((1,), 24, device, torch.float64).abs() + 1)).as_subclass(Tagged1)
    x8 = (small_values((1,), 84, device, torch.float64)).as_subclass(Tagged1)

    def fn(x2, x3, x4, x5, x6, x7, x8):
        t1 = x2.permute((0, -2, 2))
        t2 = x2.argmin()
        t3 = x3.sin()
        t4 = F.conv2d(x4, x5, padding=(1, 1), dilation=(2,))
        t5 = F.batch_norm(t4, x6, x7, weight=x8, eps=0.1)
        t6 = t1.flip((0, -1, 1))
        return t1, t2, t3, t4, t5, t6

    f = compile(fn, backend="aot_eager_decomp_partition")

    def run():
        t1, t2, t3, t4, t5, t6 = f(x2, x3, x4, x5, x6, x7, x8)
        seen1 = [x2, x3, x4]
        return t1, t2, t3, t4, t5, t6, seen1

    out = []
    out.append(run())
    x2 = (small_values((8, 5, 12), 99, device, torch.int32)).as_subclass(Tagged1)
    x3 = (small_values((8, 8), 45, device, torch.float64)).as_subclass(Tagged1)
    x4 = (small_values((8, 1, 8, 8), 61, device, torch.float64).contiguous(memory_format=torch.channels_last)).as_subclass(Tagged1)
    out.append(run())
    return out
