import functools
import math

import torch
import triton
import triton.language as tl

FUZZ = {"winner": 2}


def scale1(v):
    """Multiply by 2."""
    return v * 2


def estimate1(**kwargs):
    return kwargs["BIAS"] + kwargs["BLOCK"] / 16


@triton.autotune(
    configs=[triton.Config({"BLOCK": 16, "BIAS": 100}, num_warps=1, num_stages=2), triton.Config({"BLOCK": 32, "BIAS": 0}, num_warps=4, num_stages=2), triton.Config({"BLOCK": 16, "BIAS": 0}, num_warps=2, num_stages=2)],
    key=["n"],
    prune_configs_by={"perf_model": estimate1, "top_k": 2},
)
@triton.heuristics({"SCALE": lambda args: 1 + args["n"] % 2})
@triton.jit
def kernel1(src, out, n, row_stride, col_stride, rows, amount, BLOCK: tl.constexpr, BIAS: tl.constexpr, SCALE: tl.constexpr):
    r = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None]
    c = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)[None, :]
    offs = r * n + c
    mask = (r < rows) & (c < n)
    v = tl.load(src + r * row_stride + c * col_stride, mask=mask)
    v = v + amount
    v = v + BIAS
    v = v * SCALE
    tl.store(out + offs, v, mask=mask)


def launch1(src, amount):
    rows, n = src.shape
    out = src.new_empty(rows, n)
    kernel1.run(src, out, n, src.stride(0), src.stride(1), rows, amount, grid=lambda meta: (triton.cdiv(rows, meta["BLOCK"]), triton.cdiv(n, meta["BLOCK"])), warmup=False)
    return out


def scenario(compile, device):
    x1 = (torch.arange(32, device=device) * 3 % 17 - 8).reshape(4, 8).div(2)
    level1 = torch.tensor(4.0, dtype=torch.float16)
    torch._dynamo.config.capture_scalar_outputs = True
    x2 = (torch.arange(32, device=device) * 11 % 17 - 8).reshape(4, 8).div(2)
    x3 = (torch.arange(32, device=device) * 5 % 17 - 8).reshape(4, 8).div(2)

    def fn(x1, level1, x2, x3):
        s1 = level1.item()
        t1 = (x1.abs() + 1) / s1
        wrapped1 = functools.partial(lambda inner, *args, **kwargs: inner(*args, **kwargs) + 1, scale1)
        def wrapped2(*args, **kwargs):
            return wrapped1(*args, **kwargs) + 1

        functools.update_wrapper(wrapped2, wrapped1)
        wrapped3 = functools.partial(functools.partial(lambda *args, bias: wrapped2(*args) + bias, bias=5), bias=1)
        s2 = wrapped3(s1)
        t2 = (x1.abs() + 1) / s2
        t3 = launch1(x2, s2)
        s3 = math.atan(s1)
        t4 = x2.clone().mul_(s3).add_(s3)
        t5 = x3 % 4
        t6 = torch.einsum("...ik,...jk->...ij", t5, t5)
        t7 = x1 + 9
        return t1, t2, t3, t4, t6, t7

    f = compile(fn, backend="inductor", fullgraph=True, dynamic=False)
    out = []
    out.append(f(x1, level1, x2, x3))
    level1 = torch.tensor(1.0, dtype=torch.float16)
    out.append(f(x1, level1, x2, x3))
    level1 = torch.tensor(3.25, dtype=torch.float16)
    out.append(f(x1, level1, x2, x3))
    level1 = torch.tensor(-1.5, dtype=torch.float16)
    out.append(f(x1, level1, x2, x3))
    return out
