import math

import torch
import triton
import triton.language as tl

FUZZ = {"winner": 0}


def scale1(v, depth=2):
    return v if depth == 1 else v + scale1(v, depth - 1)


def estimate1(**kwargs):
    return kwargs["BIAS"] + kwargs["BLOCK"] / 16


@triton.autotune(
    configs=[triton.Config({"BLOCK": 16, "BIAS": 100}, num_warps=1), triton.Config({"BLOCK": 32, "BIAS": 0}, num_warps=4), triton.Config({"BLOCK": 64, "BIAS": 0}, num_warps=2)],
    key=["n"],
    prune_configs_by={"perf_model": estimate1, "top_k": 0.7},
)
@triton.jit
def kernel1(src, out, n, step, BLOCK: tl.constexpr, BIAS: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    v = tl.load(src + offs, mask=mask)
    v = v + step
    v = v + BIAS
    for part in range(2):
        tl.store(out + offs, v, mask=mask & (offs % 2 == part))


def launch1(src):
    src = src.contiguous()
    n = src.numel()
    out = torch.empty_like(src)
    kernel1.run(src, out, n, 16, grid=lambda meta: (triton.cdiv(n, meta["BLOCK"]),), warmup=False)
    return out


def scenario(compile, device):
    x1 = (torch.arange(93, device=device) * 5 % 17 - 8).reshape(3, 31).div(2)
    level1 = torch.tensor(2.5, device=device)
    torch._dynamo.config.capture_scalar_outputs = True

    def fn(x1, level1):
        s1 = level1.item()
        t1 = x1 + s1
        def wrapped1(*args, **kwargs):
            return scale1(*args, **kwargs) + 1
        t2 = wrapped1(x1)
        t3 = launch1(t1)
        s2 = math.atan(s1)
        s3 = max(s2, s2)
        s4 = s3
        t4 = x1 + 9
        return t2, t3, s4, t4

    f = compile(fn, backend="inductor", dynamic=False)
    out = []
    out.append(f(x1, level1))
    level1 = torch.tensor(0.1, device=device)
    out.append(f(x1, level1))
    level1 = torch.tensor(0.5, device=device)
    out.append(f(x1, level1))
    return out
