import collections
import functools
import math

import torch
import triton
import triton.language as tl

FUZZ = {"winner": 1}


@triton.constexpr_function
def helper1(k):
    return k + 1


def prune1(configs, named_args, **kwargs):
    wide = {**named_args, **kwargs}["src"].element_size() > 2
    return [c for c in configs if (c.kwargs["BIAS"] == 0) == wide]


hook1 = lambda *args, **kwargs: prune1(*args, **kwargs)
CONFIGS1 = [triton.Config({"BLOCK": 16, "BIAS": 100}, num_warps=1), triton.Config({"BLOCK": 32, "BIAS": 0}, num_warps=4), triton.Config({"BLOCK": 64, "BIAS": 0}, num_warps=2)]


@triton.autotune(
    configs=CONFIGS1,
    key=["n"],
    prune_configs_by={"early_config_prune": hook1},
)
@triton.jit
def kernel1(src, out, n, BLOCK: tl.constexpr, BIAS: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    v = tl.load(src + offs, mask=mask)
    v = v.to(tl.float32)
    v = v * helper1(2)
    v = v + BIAS
    tl.store(out + offs, v, mask=mask)


def launch1(src):
    src = src.contiguous()
    n = src.numel()
    out = torch.empty_like(src)
    kernel1[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](src, out, n)
    return out


class Fused1(torch.autograd.Function):
    @staticmethod
    def forward(ctx, src):
        return launch1(src)

    @staticmethod
    def backward(ctx, grad):
        return launch1(grad)


def scenario(compile, device):
    x1 = (torch.arange(0, device=device) * 3 % 17 - 8).reshape(0, 5).div(2)
    level1 = torch.tensor([2.5, 2.5], dtype=torch.float16)
    torch._dynamo.config.capture_scalar_outputs = True
    x2 = (torch.arange(0, device=device) * 11 % 17 - 8).reshape(0, 5).div(2).to(torch.bfloat16)
    x3 = (torch.arange(0, device=device) * 7 % 17 - 8).reshape(0, 5).div(2).to(torch.bfloat16).requires_grad_()
    level2 = torch.tensor([2], dtype=torch.int32)
    Pair1 = collections.namedtuple("Pair1", "value count", defaults=[2])

    def fn(x1, level1, x2, x3, level2):
        s1 = level1.tolist()[0]
        t1 = x1 * torch.scalar_tensor(s1, dtype=x1.dtype)
        def scale1(v):
            """Multiply by 3."""
            return v * 3
        @functools.wraps(scale1)
        def wrapped1(*args, **kwargs):
            return scale1(*args, **kwargs) + 1
        t2 = wrapped1(x1)
        t3 = Fused1.apply(x3)
        s2 = level2.item()
        seen1 = t2.flatten().repeat(s2 % 3)
        try:
            seen2 = Pair1(*[x2 + 1, 5, 6], **{"b": 9})._asdict()
        except TypeError as error:
            seen2 = type(error).__name__
        t4 = x1 + 9
        return t1, t3, seen1, seen2, t4

    f = compile(fn, backend="inductor")

    def run():
        t1, t3, seen1, seen2, t4 = f(x1, level1, x2, x3, level2)
        if t3.requires_grad:
            t3.sum().backward()
        return t1, t3, seen1, seen2, t4

    out = []
    out.append(run())
    level1 = torch.tensor([-math.inf, -math.inf], dtype=torch.float16)
    level2 = torch.tensor([0], dtype=torch.int32)
    out.append(run())
    level1 = torch.tensor([0.75, 0.75], dtype=torch.float16)
    level2 = torch.tensor([-5], dtype=torch.int32)
    out.append(run())
    level1 = torch.tensor([0.5, 0.5], dtype=torch.float16)
    level2 = torch.tensor([1], dtype=torch.int32)
    out.append(run())
    return out, x3
