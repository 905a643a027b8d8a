import numpy as np
import torch

FUZZ = {"exact": True}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def scenario(compile, device):
    x2 = small_values((12, 5), 68, device, torch.int32)

    def fn(x2):
        t1 = torch.from_numpy(np.array(x2.cpu().numpy()[..., :-3:-1])).to(x2.device)
        t2 = torch.from_numpy(np.array(np.take(t1.cpu().numpy(), [0, -1]))).to(t1.device)
        return t1, t2

    f = compile(fn, backend="aot_eager")

    def run():
        t1, t2 = f(x2)
        seen1 = [x2]
        return t1, t2, seen1

    out = []
    out.append(run())
    x2 = small_values((12, 5), 69, device, torch.int32)
    out.append(run())
    return out
