import torch
from torch.nn.attention.flex_attention import flex_attention

FUZZ = {"winner": 4}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def scenario(compile, device):
    q1 = small_values((1, 2, 256, 40), 72, device).div(2)
    key1 = small_values((1, 1, 1, 40), 98, device).div(2)
    value1 = small_values((1, 1, 1, 40), 80, device).div(2)

    def fn(q1, key1, value1):
        out1 = flex_attention(torch.stack([-q1, q1])[1], key1, value1, enable_gqa=True, kernel_options={"BLOCK_M": 32, "BLOCK_N": 64})
        return out1

    f = compile(fn, backend="inductor", dynamic=True)
    out = []
    out.append(f(q1, key1, value1))
    key1 = small_values((1, 1, 65, 40), 98, device).div(2)
    value1 = small_values((1, 1, 65, 40), 80, device).div(2)
    out.append(f(q1, key1, value1))
    return out
