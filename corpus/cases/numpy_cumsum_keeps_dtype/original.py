import numpy as np
import torch


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def scenario(compile, device):
    x2 = small_values((8, 300), 67, device, torch.int32)
    x3 = small_values((8, 300), 15, device, torch.int32)
    x4 = small_values((3, 3, 8), 21, device, torch.int64).gt(0)
    x5 = small_values((3, 3, 8), 69, device, torch.int64).gt(0)

    def fn(x2, x3, x4, x5):
        t1 = torch.from_numpy(np.array(np.dot(x2.cpu().numpy(), x3.cpu().numpy().T))).to(x2.device)
        t2 = torch.from_numpy(np.array(np.mean(x3.cpu().numpy()))).to(x3.device)
        t3 = torch.from_numpy(np.array(np.cumsum(x3.cpu().numpy()))).to(x3.device)
        t4 = torch.from_numpy(np.array(np.argmin(t1.cpu().numpy(), axis=-1))).to(t1.device)
        t5 = torch.from_numpy(np.array(t4.cpu().numpy().astype(np.float32))).to(t4.device)
        t6, t7 = t3.chunk(2, -1)
        t8 = torch.from_numpy(np.array(np.meshgrid(t7.cpu().numpy(), np.arange(3))[1])).to(t7.device)
        t9 = x4 + x5
        return t1, t2, t4, t5, t6, t8, t9

    f = compile(fn, backend="aot_eager_decomp_partition", fullgraph=True)

    def run():
        t1, t2, t4, t5, t6, t8, t9 = f(x2, x3, x4, x5)
        seen1 = [x2, x3, x4, x5]
        return t1, t2, t4, t5, t6, t8, t9, seen1

    out = []
    out.append(run())
    x2 = small_values((8, 300), 68, device, torch.int32)
    x4 = small_values((3, 3, 8), 22, device, torch.int64).gt(0)
    out.append(run())
    return out
