import torch

FUZZ = {"winner": 5}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def scenario(compile, device):
    x2 = small_values((3, 8), 64, device).mT.contiguous().mT
    x3 = (small_values((5,), 74, device, torch.int64) % 3)
    x4 = small_values((5, 8), 3, device)

    def fn(x2, x3, x4):
        t1 = x2.index_add(-2, x3, x4)
        t2 = torch.linalg.vector_norm(x4, 2, 1, keepdim=True)
        t3 = (t2.cumsum(0) * x4).cumsum(0) + t2
        t4 = t3.reshape((5, -1))
        t5 = (x4.abs() + 0.25).rsqrt()
        t6 = t4[..., -6:8:2]
        t7 = (t6 - t2) + t6
        return t1, t2, t5, t6, t7

    f = compile(fn, backend="inductor", options={"triton.use_tensor_descriptor": True, "assume_aligned_inputs": True, "triton.persistent_reductions": False})

    def run():
        t1, t2, t5, t6, t7 = f(x2, x3, x4)
        seen1 = [x2, x4]
        return t1, t2, t5, t6, t7, seen1

    out = []
    out.append(run())
    return out
