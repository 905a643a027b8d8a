import torch

FUZZ = {"winner": 2}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def scenario(compile, device):
    x2 = small_values((4, 2050), 71, device, torch.bfloat16)

    def fn(x2):
        x2.copy_((x2 * -2))
        t1 = (x2 * x2.flip(-2)).cumsum(-2) + x2
        t2, t3 = t1.split(3, 0)
        return t2, t3

    f = compile(fn, backend="inductor", options={"realize_opcount_threshold": 2, "realize_reads_threshold": 1, "aggressive_fusion": True, "score_fusion_memory_threshold": 0, "coordinate_descent_tuning": True})

    def run():
        t2, t3 = f(x2)
        seen1 = x2
        return t2, t3, seen1

    out = []
    out.append(run())
    return out
