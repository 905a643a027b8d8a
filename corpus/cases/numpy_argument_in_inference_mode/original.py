import numpy as np
import torch

FUZZ = {"exact": True, "winner": 0}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def scenario(compile, device):
    x2 = small_values((2, 3, 300), 48, device, torch.bfloat16).requires_grad_()
    number1 = 1
    number2 = -2 + np.int64(0)
    x3 = (small_values((2, 3), 65, device, torch.int64) * 19 % 300)
    number3 = 1

    def fn(x2, number1, number2, x3, number3):
        t1 = x2 <= 2
        t2 = x2.argsort(dim=number1, descending=False, stable=True)
        t3 = number2 + t2
        torch._dynamo.graph_break()
        t4 = t3[:, number3:, x3]
        return t1, t2, t3, t4

    f = compile(fn, backend="inductor", dynamic=True)

    def run():
        t1, t2, t3, t4 = f(x2, number1, number2, x3, number3)
        seen1 = [x2]
        return t1, t2, t3, t4, seen1

    out = []
    with torch.inference_mode():
        out.append(run())
    x2 = small_values((2, 3, 300), 49, device, torch.bfloat16).requires_grad_()
    number1 = 1 - 1
    number2 = -2 - 1 + np.int64(0)
    x3 = (small_values((2, 3), 66, device, torch.int64) * 19 % 300)
    number3 = 1 - 1
    with torch.inference_mode():
        out.append(run())
    x2 = small_values((2, 3, 300), 50, device, torch.bfloat16).requires_grad_()
    number1 = 1 + 1
    number2 = -2 - 2 + np.int64(0)
    x3 = (small_values((2, 3), 67, device, torch.int64) * 19 % 300)
    number3 = 1 + 2
    with torch.inference_mode():
        out.append(run())
    return out
