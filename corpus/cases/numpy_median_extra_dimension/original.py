import numpy as np
import torch


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def scenario(compile, device):
    x2 = small_values((3, 3, 3), 79, device)[:1].expand(3, -1, -1)
    x3 = small_values((3, 3), 83, device, torch.int64).mT.contiguous().mT
    x4 = small_values((3, 3, 2), 4, device)

    def fn(x2, x3, x4):
        t1 = x2.int()
        t2 = torch.from_numpy(np.array(np.median(t1.cpu().numpy()))).to(t1.device)
        t3 = x2.squeeze(-2)
        t4 = torch.from_numpy(np.array(x3.cpu().numpy().astype(np.int64))).to(x3.device)
        t5 = torch.from_numpy(np.array(t4.cpu().numpy() / 2)).to(t4.device)
        t6 = torch.from_numpy(np.array(x4.cpu().numpy() // 1.5)).to(x4.device)
        return t1, t2, t3, t5, t6

    f = compile(fn, backend="aot_eager_decomp_partition")

    def run():
        t1, t2, t3, t5, t6 = f(x2, x3, x4)
        seen1 = [x2, x3, x4]
        return t1, t2, t3, t5, t6, seen1

    out = []
    out.append(run())
    x2 = small_values((3, 3, 3), 80, device)[:1].expand(3, -1, -1)
    x3 = small_values((3, 3), 84, device, torch.int64).mT.contiguous().mT
    out.append(run())
    x2 = small_values((3, 3, 3), 81, device)[:1].expand(3, -1, -1)
    x3 = small_values((3, 3), 85, device, torch.int64).mT.contiguous().mT
    out.append(run())
    return out
