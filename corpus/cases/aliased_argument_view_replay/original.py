import torch
import torch.nn.functional as F


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def scenario(compile, device):
    x2 = small_values((9, 6, 9), 51, device)
    x3 = small_values((6, 1, 9, 6), 93, device)
    x4 = (small_values((1, 1, 2, 1), 43, device) / 2)
    x5 = small_values((2, 2, 16, 6), 1, device)
    x6 = x5[-1]
    x7 = small_values((6,), 22, device)
    x8 = small_values((1, 9, 1), 54, device)
    x9 = (small_values((12, 2, 2, 5), 60, device, torch.int64) % 8).contiguous(memory_format=torch.channels_last)
    x10 = small_values((12, 2, 2, 5), 85, device)
    x11 = (small_values((4,), 8, device, torch.int64) % 16)
    x12 = small_values((1, 4, 6), 88, device)

    def fn(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12):
        t1 = x2.mT.contiguous()
        t2 = x3[:, :, 7:]
        t3 = F.conv2d(x3, x4, stride=(1, 3), padding=(1, 0))
        t3.data.add_(-1)
        t4 = x3[3::3]
        t5 = x6 + x5.sum()
        x6.add_(-3.0)
        t6 = x5 * x7
        t5[:, -7::3].squeeze(0).copy_(x7)
        x7.reshape((3, 2))[..., 1:] = x7.reshape((3, 2))[..., :-1] + 1
        t4.diagonal(-1, -1, 1)[:, -3:8] = x8[:, -3:8]
        t7, t8 = torch.meshgrid(x7, x7[1:], indexing="xy")
        t9 = t8.clone()
        t10 = x5.view((12, 2, 2, 8))
        t11 = t10.tril(-1)
        t10.select(3, -1).tanh_()
        t12 = t11.scatter_reduce(3, x9, x10, "amin", include_self=True)
        t13, t14 = x6.chunk(2, -3)
        t15 = t14.index_add(1, x11, x12, alpha=2)
        return t1, t2, t3, t5, t6, t7, t9, t12, t13, t15

    f = compile(fn, backend="aot_eager")

    def run():
        t1, t2, t3, t5, t6, t7, t9, t12, t13, t15 = f(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12)
        seen1 = x3
        seen2 = x5
        seen3 = x7
        seen4 = [x2, x6, x8, x10, x12]
        return t1, t2, t3, t5, t6, t7, t9, t12, t13, t15, seen1, seen2, seen3, seen4

    out = []
    out.append(run())
    x2 = small_values((9, 6, 9), 52, device)
    x3 = small_values((6, 1, 9, 6), 94, device)
    x5 = small_values((2, 2, 16, 6), 2, device)
    x6 = x5[-1]
    x7 = small_values((6,), 22, device)
    out.append(run())
    return out
