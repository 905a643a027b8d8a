import numpy as np
import torch


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def scenario(compile, device):
    x2 = small_values((8, 67), 91, device)
    number1 = 0 + np.int64(0)
    number2 = 1
    torch.use_deterministic_algorithms(True, warn_only=True)

    def fn(x2, number1, number2):
        t1 = torch.from_numpy(np.array(np.cos(x2.cpu().numpy()))).to(x2.device)
        t2 = torch.from_numpy(np.array(np.arange(67, 0, -1) * x2.cpu().numpy().max())).to(x2.device)
        t3 = torch.from_numpy(np.array(t2.cpu().numpy() % 1.5)).to(t2.device)
        t4 = torch.from_numpy(np.array(np.logical_xor(t3.cpu().numpy(), 3))).to(t3.device)
        t5 = torch.from_numpy(np.array(t2.cpu().numpy()[[0, -1, number1]])).to(t2.device)
        t6 = torch.from_numpy(np.array(np.clip(t5.cpu().numpy(), None, number2))).to(t5.device)
        t7 = torch.from_numpy(np.array(np.all(t6.cpu().numpy(), axis=-1))).to(t6.device)
        t8 = torch.from_numpy(np.array(np.rint(t5.cpu().numpy()))).to(t5.device)
        return t1, t2, t3, t4, t5, t6, t7, t8

    f = compile(fn, backend="aot_eager_decomp_partition")

    def run():
        t1, t2, t3, t4, t5, t6, t7, t8 = f(x2, number1, number2)
        seen1 = [x2]
        return t1, t2, t3, t4, t5, t6, t7, t8, seen1

    out = []
    out.append(run())
    x2 = small_values((8, 67), 92, device)
    number1 = 0 + 2 + np.int64(0)
    number2 = 1 + 2
    out.append(run())
    return out
