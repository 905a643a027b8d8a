import numpy as np
import torch

FUZZ = {"winner": 0}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def scenario(compile, device):
    x2 = small_values((8, 6), 76, device)
    x3 = small_values((6, 8), 56, device, torch.float64)

    def fn(x2, x3):
        t1 = torch.from_numpy(np.array(np.linspace(-1.5, 2, x2.shape[0]) * x2.cpu().numpy().max())).to(x2.device)
        t2 = torch.from_numpy(np.array(x2.cpu().numpy().transpose((1, 0)))).to(x2.device)
        t3 = torch.from_numpy(np.array(np.where(t2.cpu().numpy() > 0.5, 1, 1.5))).to(t2.device)
        t4 = t3.logical_and(x3)
        return t1, t2, t3, t4

    f = compile(fn, backend="inductor", options={"emulate_precision_casts": True})

    def run():
        t1, t2, t3, t4 = f(x2, x3)
        seen1 = [x2, x3]
        return t1, t2, t3, t4, seen1

    out = []
    out.append(run())
    x2 = small_values((12, 6), 77, device)
    x3 = small_values((6, 12), 56, device, torch.float64)
    out.append(run())
    x2 = small_values((9, 6), 78, device)
    x3 = small_values((6, 9), 56, device, torch.float64)
    out.append(run())
    return out
