import functools

import torch
import torch.nn.functional as F
import triton
import triton.language as tl

FUZZ = {"winner": 2}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


class Scaler1:
    gain = 3

    @classmethod
    def scale(cls, v):
        return v * cls.gain


def plus_one1(inner):
    @functools.wraps(inner)
    def outer(*args, **kwargs):
        return inner(*args, **kwargs) + 1

    return outer


SHIFT2 = tl.constexpr(float("-inf"))


def prune1(configs, named_args, **kwargs):
    return configs[1:]


@triton.autotune(
    configs=[triton.Config({"BLOCK": 16, "BIAS": 100}, num_warps=1), triton.Config({"BLOCK": 32, "BIAS": 0}, num_warps=4), triton.Config({"BLOCK": 64, "BIAS": 0}, num_warps=2)],
    key=["n"],
    prune_configs_by={"early_config_prune": prune1},
)
@triton.jit
def kernel1(src, out, n, stride, big, derived, BLOCK: tl.constexpr, BIAS: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    v = tl.load(src + offs * stride, mask=mask)
    v = v.to(tl.float32)
    v = v + (big >> 32)
    v = v + derived
    v = tl.maximum(v, SHIFT2) + 1
    v = v + BIAS
    tl.store(out + offs, v, mask=mask)


def launch1(src):
    src = src.flatten()[::2]
    n = src.numel()
    out = src.new_empty(n)
    kernel1[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](src=src, out=out, n=n, stride=src.stride(0), big=2**33, derived=n % 5)
    return out


def scenario(compile, device):
    x2 = small_values((4,), 81, device)
    level1 = torch.tensor(1.0)
    torch._dynamo.config.capture_scalar_outputs = True
    scale1 = Scaler1.scale
    wrapped1 = plus_one1(scale1)
    x3 = (torch.arange(96, device=device) * 7 % 17 - 8).reshape(3, 32).div(2).to(torch.float16)
    x4 = small_values((4,), 84, device)
    x5 = small_values((4,), 57, device)
    x6 = small_values((3, 8, 7), 59, device, torch.float64).mT.contiguous().mT
    x7 = small_values((3, 6, 7), 76, device, torch.float64)
    x8 = small_values((3, 6, 7), 33, device, torch.float64)
    x9 = small_values((8, 6), 77, device, torch.float64)
    x10 = small_values((2, 3, 2, 12), 53, device)
    x11 = (small_values((2, 3, 2, 2), 75, device) * 0.3 + 0.013)

    def fn(x2, level1, x3, x4, x5, x6, x7, x8, x9, x10, x11):
        t1 = x2.tanh()
        t2 = x2.long()
        s1 = float(level1)
        t3 = torch.sub(t1, s1, alpha=2)
        t4 = wrapped1(t3)
        seen1 = getattr(wrapped1, "__name__", None)
        t5 = launch1(x3)
        t6 = F.layer_norm(t4, (4,), weight=x4, bias=x5, eps=2.0)
        t7 = F.scaled_dot_product_attention(x6, x7, x8, attn_mask=x9)
        t8 = F.grid_sample(x10, x11, padding_mode="border", align_corners=True)
        t9 = t7 - t7.amin(-1, keepdim=True)
        return t2, seen1, t5, t6, t8, t9

    f = compile(fn, backend="inductor")
    out = []
    out.append(f(x2, level1, x3, x4, x5, x6, x7, x8, x9, x10, x11))
    x2 = small_values((4,), 82, device)
    level1 = torch.tensor(3.25)
    x6 = small_values((3, 8, 7), 60, device, torch.float64).mT.contiguous().mT
    x10 = small_values((2, 3, 2, 12), 54, device)
    out.append(f(x2, level1, x3, x4, x5, x6, x7, x8, x9, x10, x11))
    x2 = small_values((4,), 83, device)
    level1 = torch.tensor(-1.5)
    x6 = small_values((3, 8, 7), 61, device, torch.float64).mT.contiguous().mT
    x10 = small_values((2, 3, 2, 12), 55, device)
    out.append(f(x2, level1, x3, x4, x5, x6, x7, x8, x9, x10, x11))
    return out
