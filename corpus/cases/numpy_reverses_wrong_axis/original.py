import numpy as np
import torch

FUZZ = {"exact": True, "winner": 0}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def scenario(compile, device):
    x2 = small_values((3, 4, 4), 90, device)

    def fn(x2):
        t1 = torch.from_numpy(np.array(x2.cpu().numpy()[..., ::-1])).to(x2.device)
        t1[:6].reshape((1, -1)).sub_(t1[:6].reshape((1, -1)).sum(-1, True))
        return t1

    f = compile(fn, backend="inductor", options={"max_autotune_pointwise": True})

    def run():
        t1 = f(x2)
        seen1 = [x2]
        return t1, seen1

    out = []
    out.append(run())
    x2 = small_values((3, 2, 2), 91, device)
    out.append(run())
    x2 = small_values((3, 7, 7), 92, device)
    out.append(run())
    return out
