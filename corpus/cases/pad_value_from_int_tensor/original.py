import functools

import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from triton.language.extra import libdevice

FUZZ = {"winner": 1}


def scale1(v):
    """Multiply by 2."""
    return v * 2


def wrapped1(*args, **kwargs):
    return scale1(*args, **kwargs) + 1

functools.update_wrapper(wrapped1, scale1)


wrapped2 = functools.cache(wrapped1)


def estimate1(**kwargs):
    return kwargs["BIAS"] + kwargs["BLOCK"] / 16


def prune1(configs, named_args, **kwargs):
    return configs[1:]


CONFIGS1 = [triton.Config({"BLOCK": 16, "BIAS": -100}, num_warps=1), triton.Config({"BLOCK": 32, "BIAS": 100}, num_warps=4), triton.Config({"BLOCK": 64, "BIAS": 0}, num_warps=2), triton.Config({"BLOCK": 16, "BIAS": 0}, num_warps=4)]


@triton.autotune(
    configs=CONFIGS1,
    key=["n"],
    prune_configs_by={"perf_model": estimate1, "top_k": 1, "early_config_prune": prune1},
)
@triton.jit
def kernel1(src, out, n, row_stride, col_stride, amount, bias, BLOCK: tl.constexpr, BIAS: tl.constexpr):
    offs = tl.program_id(0) + tl.arange(0, 1)
    mask = offs >= 0
    acc = tl.zeros((BLOCK,), tl.float32)
    for start in range(0, n, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        row = src + tl.program_id(0) * row_stride
        acc += tl.load(row + cols * col_stride, mask=cols < n, other=0).to(tl.float32)
    v = tl.sum(acc, 0) + tl.zeros((1,), tl.float32)
    v = v + amount
    if bias is None:
        v = v + 1
    v = libdevice.tanh(v.to(tl.float32))
    v = v + BIAS
    tl.store(out + offs, v, mask=mask)


def launch1(src, amount):
    rows, n = src.shape
    out = src.new_empty(rows)
    bound = kernel1[lambda meta: (rows,)]
    bound(src, out, n, src.stride(0), src.stride(1), amount, None)
    return out


wrapped3 = torch.enable_grad()(launch1)


def scenario(compile, device):
    x1 = (torch.arange(24, device=device) * 5 % 17 - 8).reshape(4, 6).div(2)
    level1 = torch.tensor(-0.0, dtype=torch.float16, device=device)
    torch._dynamo.config.capture_scalar_outputs = True
    x2 = (torch.arange(24, device=device) * 11 % 17 - 8).reshape(4, 6).div(2)
    level2 = torch.tensor(0)

    def fn(x1, level1, x2, level2):
        s1 = level1.item()
        t1 = x1.masked_fill(x1 > 0, s1)
        s2 = 2
        s3 = wrapped2(s2)
        t2 = t1.clone().mul_(s3).add_(s3)
        t3 = wrapped3(x2, s2)
        s4 = level2.item()
        t4 = t1 * s4
        t5 = F.pad(t4[None], (1, -1), value=s4)[0]
        t6 = x1 + 9
        return t2, t3, t5, t6

    f = compile(fn, backend="inductor")
    out = []
    out.append(f(x1, level1, x2, level2))
    level1 = torch.tensor(0.0, dtype=torch.float16, device=device)
    level2 = torch.tensor(7)
    out.append(f(x1, level1, x2, level2))
    return out
