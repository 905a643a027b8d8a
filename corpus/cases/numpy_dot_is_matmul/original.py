import numpy as np
import torch

FUZZ = {"exact": True}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def scenario(compile, device):
    x2 = small_values((8, 4, 4, 4), 82, device, torch.int32)
    number1 = 2
    x3 = small_values((5, 8, 8), 57, device).repeat(2, 1, 1).chunk(2)[-1]
    x4 = small_values((5, 8, 8), 30, device)

    def fn(x2, number1, x3, x4):
        t1 = torch.from_numpy(np.array(np.full_like(x2.cpu().numpy(), number1, dtype=np.int32) + x2.cpu().numpy())).to(x2.device)
        t2 = torch.from_numpy(np.array(np.dot(x3.cpu().numpy(), x4.cpu().numpy().T))).to(x3.device)
        return t1, t2

    f = compile(fn, backend="aot_eager", fullgraph=True)

    def run():
        t1, t2 = f(x2, number1, x3, x4)
        seen1 = [x2, x3, x4]
        return t1, t2, seen1

    out = []
    out.append(run())
    x2 = small_values((8, 4, 4, 4), 83, device, torch.int32)
    number1 = 2 - 1
    x3 = small_values((5, 8, 8), 58, device)
    out.append(run())
    x2 = small_values((8, 4, 4, 4), 84, device, torch.int32)
    number1 = 2 + 2
    x3 = small_values((5, 8, 8), 59, device).repeat(2, 1, 1).chunk(2)[-1]
    out.append(run())
    return out
