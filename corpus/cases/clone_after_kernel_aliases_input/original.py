import functools

import torch
import triton
import triton.language as tl

FUZZ = {"winner": 0}


def scale1(v):
    return v * 3

scale1.unit = 5


wrapped1 = functools.partial(lambda *args, bias=0: scale1(*args) + bias, bias=1)


@triton.jit
def helper1_inner(v):
    return v * 2


@triton.jit
def helper1(v):
    return helper1_inner(v), v


def prune1(configs, named_args, **kwargs):
    return [c for c in configs if c.kwargs["BIAS"] == 0]


@functools.wraps(prune1)
def hook1(*args, **kwargs):
    return prune1(*args, **kwargs)


@triton.autotune(
    configs=[triton.Config({"BLOCK": 16, "BIAS": 100}, num_warps=1), triton.Config({"BLOCK": 32, "BIAS": 0}, num_warps=4), triton.Config({"BLOCK": 64, "BIAS": 0}, num_warps=2)],
    key=["n"],
    restore_value=["out"],
    prune_configs_by={"early_config_prune": hook1},
)
@triton.jit
def kernel1(src, other, out, n, step, BLOCK: tl.constexpr, BIAS: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    v = tl.load(src + offs, mask=mask)
    w = tl.load(other + offs, mask=mask)
    v = v - w * 2
    v, w = helper1(v)
    v = v + w
    v = v + step
    v = v + BIAS
    tl.store(out + offs, v, mask=mask)


def launch1(src, other):
    src = src.contiguous()
    n = src.numel()
    out = src
    kernel1[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](src, other.contiguous(), out=out, n=n, step=1)
    return out.clone()


@triton.jit
def fetch1(pointer, offs, mask):
    return tl.load(pointer + offs, mask=mask)


def prune2(configs, named_args, **kwargs):
    return list(reversed(configs))[:2]


@functools.wraps(prune2)
def hook2(*args, **kwargs):
    return prune2(*args, **kwargs)


@triton.autotune(
    configs=[triton.Config({"BLOCK": 16, "BIAS": 100}, num_warps=1), triton.Config({"BLOCK": 32, "BIAS": 0}, num_warps=4), triton.Config({"BLOCK": 64, "BIAS": 0}, num_warps=2)],
    key=["n"],
    prune_configs_by={"early_config_prune": hook2},
)
@triton.jit
def kernel2(src, out, n, amount, BLOCK: tl.constexpr, BIAS: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    v = fetch1(src, offs, mask)
    v = v + amount
    v = v + BIAS
    tl.store(out + offs, v, mask=mask)


def launch2(src, amount):
    src = src.contiguous()
    n = src.numel()
    out = torch.empty_like(src)
    kernel2.run(src, out, n, amount, grid=lambda meta: (triton.cdiv(n, meta["BLOCK"]),), warmup=False)
    return out


def scenario(compile, device):
    x1 = (torch.arange(254, device=device) * 5 % 17 - 8).reshape(2, 127).div(2)
    level1 = torch.tensor(3.25, dtype=torch.float64, device=device)
    torch._dynamo.config.capture_scalar_outputs = True
    op1 = wrapped1
    x2 = (torch.arange(254, device=device) * 3 % 17 - 8).reshape(2, 127).div(2)

    def wrapped3(*args, **kwargs):
        return op1(*args, **kwargs) + 1

    functools.update_wrapper(wrapped3, op1)

    def fn(x1, level1, op1, x2):
        s1 = level1.item()
        t1 = (x1 >= s1).to(x1.dtype)
        t2 = op1(x1)
        t3 = launch1(x2, t1)
        def wrapped2(*args, **kwargs):
            return launch2(*args, **kwargs) + 1
        t4 = wrapped2(t1, s1)
        t5 = wrapped3(t4)
        t6 = x1 + 9
        return t2, t3, t5, t6

    f = compile(fn, backend="inductor", fullgraph=True)
    out = []
    out.append(f(x1, level1, op1, x2))
    level1 = torch.tensor(-2.0, dtype=torch.float64, device=device)
    out.append(f(x1, level1, op1, x2))
    return out, x2
