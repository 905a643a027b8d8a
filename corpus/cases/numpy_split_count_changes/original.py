import numpy as np
import torch

FUZZ = {"exact": True, "winner": 1}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def scenario(compile, device):
    x2 = small_values((6, 2), 32, device)
    x3 = small_values((0,), 83, device)
    number1 = 2
    x4 = small_values((6, 2), 23, device, torch.float64)

    def fn(x2, x3, number1, x4):
        x2.flatten(1).mul_(0.5)
        t1 = torch.from_numpy(np.array(np.fmod(x2.cpu().numpy(), 2))).to(x2.device)
        t2 = torch.from_numpy(np.array(x2.cpu().numpy() % np.int64(-3))).to(x2.device)
        t3 = torch.from_numpy(np.array(x2.cpu().numpy().astype(np.float32))).to(x2.device)
        t4 = torch.from_numpy(np.array(np.take(t3.cpu().numpy(), [0, -1], axis=0))).to(t3.device)
        t5 = torch.from_numpy(np.array(np.meshgrid(x3.cpu().numpy(), np.arange(3))[1])).to(x3.device)
        t6 = torch.from_numpy(np.array(np.array_split(t4.cpu().numpy(), number1, axis=0)[-1])).to(t4.device)
        t7 = torch.from_numpy(np.array(np.dot(t2.cpu().numpy(), x4.cpu().numpy().T))).to(t2.device)
        return t1, t2, t4, t5, t6, t7

    f = compile(fn, backend="inductor")

    def run():
        t1, t2, t4, t5, t6, t7 = f(x2, x3, number1, x4)
        seen1 = x2
        seen2 = [x3, x4]
        return t1, t2, t4, t5, t6, t7, seen1, seen2

    out = []
    out.append(run())
    x2 = small_values((6, 2), 33, device)
    x3 = small_values((0,), 84, device)
    number1 = 2 + 2
    out.append(run())
    return out
