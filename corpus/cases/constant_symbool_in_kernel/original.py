import functools
import math

import torch
import triton
import triton.language as tl

FUZZ = {"winner": 1}


def scale1(v):
    """Multiply by 3."""
    return v * 3


@functools.wraps(scale1)
def wrapped1(*args, **kwargs):
    return scale1(*args, **kwargs) + 1


@triton.jit
def helper1_inner(v):
    return v * 2


@triton.jit
def helper1(v):
    return helper1_inner(v), v


def prune1(configs, named_args, **kwargs):
    return [c for c in configs if c.kwargs["BIAS"] == 0]


class Tuner:
    def hook(self, *args, **kwargs):
        return prune1(*args, **kwargs)


hook1 = Tuner().hook


@triton.autotune(
    configs=[triton.Config({"BLOCK": 16, "BIAS": 100}, num_warps=1), triton.Config({"BLOCK": 32, "BIAS": 0}, num_warps=4), triton.Config({"BLOCK": 64, "BIAS": 0}, num_warps=2)],
    key=["n"],
    prune_configs_by={"early_config_prune": hook1},
)
@triton.jit
def kernel1(src, out, n, BLOCK: tl.constexpr, BIAS: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    v = tl.load(src + offs, mask=mask)
    v, w = helper1(v)
    v = v + w
    v = v + 1
    v = v + BIAS
    tl.store(out + offs, v, mask=mask)


def launch1(src):
    src = src.contiguous()
    n = src.numel()
    out = torch.empty_like(src)
    kernel1.run(src, out, n, grid=lambda meta: (triton.cdiv(n, meta["BLOCK"]),), warmup=False)
    return out


def scenario(compile, device):
    x1 = (torch.arange(18, device=device) * 5 % 17 - 8).reshape(3, 6).div(2)
    level1 = torch.tensor(4.0, dtype=torch.float16)
    torch._dynamo.config.capture_scalar_outputs = True

    def fn(x1, level1):
        s1 = level1.item()
        t1 = torch.add(x1, s1, alpha=-3)
        t2 = wrapped1(t1)
        t3 = launch1(t1)
        s2 = t1.flatten()[-1].item()
        s3 = math.sqrt(abs(s2))
        s4 = s3 != s3
        t4 = torch.full_like(t2, s4) + t2
        s5 = s3 ** 2
        s6 = s5 * s4
        t5 = t4.clamp_min(s6)
        t6 = t4.clamp(max=s6)
        t7 = x1 + 9
        return t3, t5, t6, t7

    f = compile(fn, backend="inductor", fullgraph=True)
    out = []
    out.append(f(x1, level1))
    level1 = torch.tensor(1.0, dtype=torch.float16)
    out.append(f(x1, level1))
    return out
