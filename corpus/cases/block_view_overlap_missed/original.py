import torch

FUZZ = {"exact": True, "winner": 0}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def scenario(compile, device):
    x2 = small_values((6, 6), 69, device)
    x3 = x2[-2:6:2]
    x4 = small_values((2,), 38, device, torch.int64).gt(0)
    x5 = small_values((), 50, device)

    def fn(x2, x3, x4, x5):
        t1 = x3 + x2.sum()
        x3.fill_(-3.0)
        t2 = x2 * t1
        t3, t4, t5 = t2.chunk(3, 0)
        t6 = torch.cat([t1])
        t1.sub_(t6)
        t7 = t4[..., -6:-2]
        t8 = t7.index_put([x4], x5, accumulate=True)
        t9 = t3[..., None]
        t5[::3].copy_(t1)
        return t1, t2, t4, t6, t8, t9

    f = compile(fn, backend="inductor", fullgraph=True, options={"force_pointwise_cat": True})

    def run():
        t1, t2, t4, t6, t8, t9 = f(x2, x3, x4, x5)
        seen1 = x2
        seen2 = [x3]
        return t1, t2, t4, t6, t8, t9, seen1, seen2

    out = []
    out.append(run())
    x2 = small_values((6, 6), 70, device)
    x3 = x2[-2:6:2]
    out.append(run())
    x2 = small_values((6, 6), 71, device)
    x3 = x2[-2:6:2]
    out.append(run())
    return out
