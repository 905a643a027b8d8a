import functools
import itertools

import torch
import triton
import triton.language as tl

FUZZ = {"winner": 1}


def prune1(configs, named_args, **kwargs):
    return [c for c in configs if c.kwargs["BIAS"] == {**named_args, **kwargs}["n"] % 2 * 100]


CONFIGS1 = [triton.Config({"BLOCK": 16, "BIAS": 100}, num_warps=1), triton.Config({"BLOCK": 32, "BIAS": 0}, num_warps=4), triton.Config({"BLOCK": 64, "BIAS": 0}, num_warps=2), triton.Config({"BLOCK": 16, "BIAS": 100}, num_warps=4)]


@triton.autotune(
    configs=CONFIGS1,
    key=["n"],
    prune_configs_by={"early_config_prune": prune1},
)
@triton.jit
def _kernel1(src, out, n, row_stride, col_stride, BLOCK: tl.constexpr, BIAS: tl.constexpr):
    offs = tl.program_id(0) + tl.arange(0, 1)
    mask = offs >= 0
    acc = tl.zeros((BLOCK,), tl.float32)
    for start in range(0, n, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        row = src + tl.program_id(0) * row_stride
        acc += tl.load(row + cols * col_stride, mask=cols < n, other=0).to(tl.float32)
    v = tl.sum(acc, 0) + tl.zeros((1,), tl.float32)
    v = v.to(tl.float32)
    v = v + 1
    v = v + 1
    v = v + BIAS
    if n % 2 == 0:
        tl.store(out + offs, v, mask=mask)
    else:
        tl.store(out + offs, v + 1, mask=mask)


def launch1(src):
    rows, n = src.shape
    out = src.new_empty(rows)
    _kernel1[lambda meta: (rows,)](src, out, n, src.stride(0), src.stride(1))
    return out


def scenario(compile, device):
    x1 = (torch.arange(20, device=device) * 7 % 17 - 8).reshape(4, 5).div(2)
    x2 = (torch.arange(20, device=device) * 11 % 17 - 8).reshape(4, 5).div(2).to(torch.float16)
    log1 = []
    holder1 = {int: 0, torch.Tensor: 2}
    given1 = holder1

    def fn(x1, x2, log1, given1):
        @functools.wraps(launch1)
        def wrapped1(*args, **kwargs):
            return launch1(*args, **kwargs) + 1
        t1 = wrapped1(x2)
        def visit1(n):
            log1.append(n)
            return n - 1
        items1 = reversed([3, 1, 4, 4, 0, 2])
        items2 = (key + len(list(run)) for key, run in itertools.groupby(items1, key=visit1))
        items3 = itertools.dropwhile(visit1, items2)
        try:
            seen1 = all(items3)
        except ValueError as error:
            seen1 = type(error).__name__
        seen2 = next(items1, -1)
        seen3 = x2 + 1
        def scale1(v):
            return v * given1[torch.Tensor]
        @functools.wraps(scale1)
        def wrapped2(*args, **kwargs):
            return scale1(*args, **kwargs) + 1
        @functools.wraps(wrapped2)
        def wrapped3(*args, **kwargs):
            return wrapped2(*args, **kwargs) + 1
        t2 = wrapped3(t1)
        t3 = x1 + 9
        return seen1, seen2, seen3, t2, t3

    f = compile(fn, backend="aot_eager")
    out = []
    out.append(f(x1, x2, log1, given1))
    out.append(f(x1, x2, log1, given1))
    out.append(f(x1, x2, log1, given1))
    given1[torch.Tensor] = 5
    out.append(f(x1, x2, log1, given1))
    return out, log1
