import functools

import torch
import torch.nn.functional as F
import triton
import triton.language as tl

FUZZ = {"winner": 0}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def scale1(v):
    """Multiply by 2."""
    return v * 2


wrapped1 = functools.partial(scale1)
wrapped2 = functools.partial(functools.partial(lambda *args, bias: wrapped1(*args) + bias, bias=5), bias=1)


@functools.wraps(wrapped2)
def wrapped3(*args, **kwargs):
    return wrapped2(*args, **kwargs) + 1


def prune1(configs, named_args, **kwargs):
    return [c for c in [c for c in configs if c.kwargs["BIAS"] == 0] if c.kwargs["BLOCK"] <= named_args["n"]] or configs[-1:]


@triton.autotune(
    configs=[triton.Config({"BLOCK": 16, "BIAS": 100}, num_warps=1), triton.Config({"BLOCK": 32, "BIAS": 0}, num_warps=4), triton.Config({"BLOCK": 64, "BIAS": 0}, num_warps=2)],
    key=["n"],
    prune_configs_by={"early_config_prune": prune1},
)
@triton.jit
def kernel1(src, out, n, amount, side, fine, BLOCK: tl.constexpr, BIAS: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    v = tl.load(src + offs, mask=mask)
    v = v + amount
    v = v + tl.load(side).to(tl.float32)
    v = v + (fine - 1) * 2**30
    v = v + BIAS
    tl.store(out + offs, v, mask=mask)


def launch1(src, amount):
    src = src.contiguous()
    n = src.numel()
    out = torch.empty_like(src)
    kernel1[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](src, out, n, amount, (src > 0).sum() % 5, 1 + 2**-30)
    return out


def scenario(compile, device):
    x2 = small_values((4, 4, 4), 41, device).mT.contiguous().mT
    level1 = torch.tensor(-2.0, device=device)
    torch._dynamo.config.capture_scalar_outputs = True
    x3 = small_values((2, 2, 12), 63, device)
    x4 = (small_values((3, 2, 1), 21, device) / 2)
    x5 = (small_values((3,), 66, device) + 0.0625)

    def fn(x2, level1, x3, x4, x5):
        t1 = -x2
        s1 = level1.item()
        t2 = (t1.sigmoid() + 1) ** (s1 / 16)
        s2 = functools.reduce(lambda v, g: g(v), [wrapped3], s1)
        t3 = t1[None].index_fill(0, t1.new_zeros(1).long(), s2)[0]
        seen1 = getattr(wrapped3, "__name__", None)
        t4 = launch1(t3, 1.5) + launch1(t3.double(), 1.5).float()
        t5 = t4.to(torch.float16)
        t6 = F.conv1d(x3, x4, x5, padding="same", dilation=(2,))
        return t2, seen1, t5, t6

    f = compile(fn, backend="inductor")
    out = []
    out.append(f(x2, level1, x3, x4, x5))
    x2 = small_values((4, 4, 4), 42, device).mT.contiguous().mT
    level1 = torch.tensor(1.0, device=device)
    x3 = small_values((2, 2, 12), 64, device)
    out.append(f(x2, level1, x3, x4, x5))
    x2 = small_values((4, 4, 4), 43, device).mT.contiguous().mT
    level1 = torch.tensor(0.75, device=device)
    x3 = small_values((2, 2, 12), 65, device)
    out.append(f(x2, level1, x3, x4, x5))
    x2 = small_values((4, 4, 4), 44, device).mT.contiguous().mT
    level1 = torch.tensor(2.5, device=device)
    x3 = small_values((2, 2, 12), 66, device)
    out.append(f(x2, level1, x3, x4, x5))
    return out
