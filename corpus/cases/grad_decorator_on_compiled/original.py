import functools

import torch
import triton
import triton.language as tl

FUZZ = {"winner": 0}


def scale1(v):
    """Multiply by 3."""
    return v * 3


def prune1(configs, named_args, **kwargs):
    return configs[1:]


@functools.wraps(prune1)
def hook1(*args, **kwargs):
    return prune1(*args, **kwargs)


@triton.autotune(
    configs=[triton.Config({"BLOCK": 16, "BIAS": 100}, num_warps=1), triton.Config({"BLOCK": 32, "BIAS": 0}, num_warps=4), triton.Config({"BLOCK": 64, "BIAS": 0}, num_warps=2)],
    key=["n"],
    prune_configs_by={"early_config_prune": hook1},
)
@triton.jit
def kernel1(src, out, n, row_stride, col_stride, BLOCK: tl.constexpr, BIAS: tl.constexpr):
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
    v = v + BIAS
    tl.store(out + offs, v, mask=mask)


def launch1(src):
    rows, n = src.shape
    out = src.new_empty(rows)
    kernel1[(rows,)](src, out, n, src.stride(0), src.stride(1))
    return out


@triton.jit
def helper1(v):
    return v * 2


def prune2(configs, named_args, **kwargs):
    wide = {**named_args, **kwargs}["src"].element_size() > 2
    return [c for c in configs if (c.kwargs["BIAS"] == 0) == wide]


hook2 = lambda *args, **kwargs: prune2(*args, **kwargs)


@triton.autotune(
    configs=[triton.Config({"BLOCK": 16, "BIAS": 100}, num_warps=1), triton.Config({"BLOCK": 32, "BIAS": 0}, num_warps=4), triton.Config({"BLOCK": 64, "BIAS": 0}, num_warps=2)],
    key=["n"],
    restore_value=["out"],
    prune_configs_by={"early_config_prune": hook2},
)
@triton.jit
def kernel2(src, out, n, BLOCK: tl.constexpr, BIAS: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    v = tl.load(src + offs, mask=mask)
    v = helper1(v)
    v = v + BIAS
    tl.atomic_add(out + offs, v.to(tl.float32), mask=mask)


def launch2(src):
    src = src.contiguous()
    n = src.numel()
    out = torch.zeros_like(src)
    kernel2.run(src, out, n, grid=lambda meta: (triton.cdiv(n, meta["BLOCK"]),), warmup=False)
    return out


class Fused1(torch.autograd.Function):
    @staticmethod
    def forward(ctx, src):
        return launch2(src)

    @staticmethod
    def backward(ctx, grad):
        return launch2(grad)


def scenario(compile, device):
    x1 = (torch.arange(3, device=device) * 3 % 17 - 8).reshape(3, 1).div(2)
    level1 = torch.tensor(4.0, device=device)
    torch._dynamo.config.capture_scalar_outputs = True
    wrapped1 = compile(scale1, backend="inductor")
    x2 = (torch.arange(3, device=device) * 5 % 17 - 8).reshape(3, 1).div(2).to(torch.float16)
    x4 = (torch.arange(3, device=device) * 3 % 17 - 8).reshape(3, 1).div(2).requires_grad_()

    def fn(x1, level1, x2, x4):
        s1 = level1.item()
        t1 = (abs(s1) + 1) ** x1.tanh()
        wrapped2 = torch.no_grad()(wrapped1)
        @functools.wraps(wrapped2)
        def wrapped3(*args, **kwargs):
            return wrapped2(*args, **kwargs) + 1
        s2 = wrapped3(s1)
        t2 = t1.clamp_min(s2)
        t3 = launch1(x2)
        t4 = Fused1.apply(x4)
        t5 = x1 + 9
        return t2, t3, t4, t5

    f = compile(fn, backend="inductor")

    def run():
        t2, t3, t4, t5 = f(x1, level1, x2, x4)
        if t4.requires_grad:
            t4.sum().backward()
        return t2, t3, t4, t5

    out = []
    out.append(run())
    level1 = torch.tensor(0.75, device=device)
    out.append(run())
    return out, x4
