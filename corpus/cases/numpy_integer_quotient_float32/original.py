import numpy as np
import torch

FUZZ = {"exact": True, "winner": 1}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


@torch.library.custom_op("case::operator1", mutates_args=["v"])
def operator1(v: torch.Tensor, w: torch.Tensor) -> None:
    v.mul_(2).add_(w)


def scenario(compile, device):
    x2 = small_values((9, 1, 9), 1, device, torch.float64)
    number1 = 9
    x3 = small_values((9,), 49, device, torch.float64)
    x4 = small_values((4,), 76, device, torch.float64)

    def fn(x2, number1, x3, x4):
        t1 = torch.from_numpy(np.array(np.roll(x2.cpu().numpy(), -1))).to(x2.device)
        t2 = torch.from_numpy(np.array(np.arange(number1) * t1.cpu().numpy().max())).to(t1.device)
        t3 = torch.from_numpy(np.array(np.argsort(t2.cpu().numpy(), axis=-1, kind="stable"))).to(t2.device)
        t4 = torch.from_numpy(np.array(x3.cpu().numpy() + np.float64(0.5))).to(x3.device)
        operator1(x3[-7:6], x4.detach())
        t5 = torch.from_numpy(np.array(t3.cpu().numpy() / 4)).to(t3.device)
        return t2, t3, t4, t5

    f = compile(fn, backend="inductor")

    def run():
        t2, t3, t4, t5 = f(x2, number1, x3, x4)
        seen1 = x3
        seen2 = [x4]
        return t2, t3, t4, t5, seen1, seen2

    out = []
    out.append(run())
    number1 = 9 - 1
    x3 = small_values((9,), 50, device, torch.float64)
    out.append(run())
    return out
