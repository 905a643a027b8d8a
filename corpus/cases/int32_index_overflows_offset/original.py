import copy

import torch

FUZZ = {"winner": 0, "gpu_memory": 6}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def ternary(shape, seed, device, dtype):
    """-1, 0 and 1, drawn on the device."""
    generator = torch.Generator(device).manual_seed(seed)
    return torch.randint(-1, 2, shape, generator=generator, device=device, dtype=dtype)


def summary(result):
    """A copy, or for a large matrix, the sums of its rows and of its columns."""
    if result.numel() < 2**22 or result.ndim != 2:
        return result.clone()
    return [result.sum(dim, dtype=torch.float32) for dim in (0, 1)]


def scenario(compile, device):
    x2 = small_values((3, 3, 2, 3), 32, device)
    x3 = small_values((3, 3, 2, 3), 16, device)
    table1 = ternary((64656, 33280), 1, device, torch.bfloat16)
    places1 = 64655 - 505 * torch.arange(128, device=device, dtype=torch.int32)

    def fn(x2, x3, table1, places1):
        t1 = torch.sinh(x2)
        t2 = torch.argsort(x2, dim=0, descending=True, stable=True)
        t3 = t1 * x3
        t4 = t3.narrow(-3, 1, 2)
        result1 = table1[places1, places1 % 33280].relu()
        return t2, t3, t4, result1

    f = compile(fn, backend="inductor", fullgraph=True)

    def run():
        t2, t3, t4, result1 = f(x2, x3, table1, places1)
        seen1 = summary(result1)
        return t2, t3, t4, seen1

    out = []
    out.append(run())
    x2 = small_values((3, 3, 2, 3), 33, device)
    out.append(run())
    x2 = small_values((3, 3, 2, 3), 34, device)
    out.append(run())
    return out
