import functools
import math

import torch
import torch.nn.functional as F
import triton
import triton.language as tl

FUZZ = {"winner": 0}


@triton.jit
def helper1(v):
    return v * 2


def prune1(configs, named_args, **kwargs):
    return [configs[-1]]


@triton.autotune(
    configs=[triton.Config({"BLOCK": 16, "BIAS": 100}, num_warps=1), triton.Config({"BLOCK": 32, "BIAS": 0}, num_warps=4), triton.Config({"BLOCK": 64, "BIAS": 0}, num_warps=2)],
    key=["n"],
    prune_configs_by={"early_config_prune": prune1},
)
@triton.jit
def kernel1(src_base, out_base, n, BLOCK: tl.constexpr, MODE: tl.constexpr, BIAS: tl.constexpr):
    """Adds, and then stores."""
    src = tl.make_tensor_descriptor(src_base, [16, 16], [16, 1], [16, 16])
    out = tl.make_tensor_descriptor(out_base, [16, 16], [16, 1], [16, 16])
    v = src.load([0, 0])
    v = MODE(v)
    v = v + BIAS
    out.store([0, 0], v.to(tl.float32))


@torch.library.triton_op("case::launch1", mutates_args=())
def launch1(src: torch.Tensor) -> torch.Tensor:
    n = 256
    src = F.pad(src.flatten(), (0, n))[:n].reshape(16, 16) + 1
    out = torch.zeros_like(src)
    torch.library.wrap_triton(kernel1)[lambda meta: (1,)](src, out, n, MODE=helper1)
    return out


@triton.jit
def helper2(v):
    return v * 2


def prune2(configs, named_args, **kwargs):
    return [c for c in configs if c.kwargs["BIAS"] == 0]


@triton.autotune(
    configs=[triton.Config({"BLOCK": 16, "BIAS": 100}, num_warps=1), triton.Config({"BLOCK": 32, "BIAS": 0}, num_warps=4), triton.Config({"BLOCK": 16, "BIAS": 0}, num_warps=2)],
    key=["n"],
    prune_configs_by={"early_config_prune": prune2},
)
@triton.jit
def kernel2(src, out, n, row_stride, col_stride, rows, step, BLOCK: tl.constexpr, BIAS: tl.constexpr):
    r = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None]
    c = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)[None, :]
    offs = r * n + c
    mask = (r < rows) & (c < n)
    v = tl.load(src + r * row_stride + c * col_stride, mask=mask)
    v = helper2(v)
    v = v + 1
    v = v + step
    v = v + BIAS
    tl.store(out + offs, v, mask=mask)


def launch2(src):
    rows, n = src.shape
    out = src.new_empty(rows, n)
    kernel2[lambda meta: (triton.cdiv(rows, meta["BLOCK"]), triton.cdiv(n, meta["BLOCK"]))](src, out, n, src.stride(0), src.stride(1), rows, 1)
    return out


def wrapped2(*args, **kwargs):
    return launch2(*args, **kwargs) + 1


def scenario(compile, device):
    x1 = (torch.arange(32, device=device) * 7 % 17 - 8).reshape(4, 8).div(2)
    level1 = torch.tensor(math.nan, dtype=torch.bfloat16, device=device)
    torch._dynamo.config.capture_scalar_outputs = True

    def plus_one1(inner):
        @functools.wraps(inner)
        def outer(*args, **kwargs):
            return inner(*args, **kwargs) + 1

        return outer

    allocator1 = lambda size, align, stream: torch.empty(size, dtype=torch.int8, device=device)
    triton.set_allocator(allocator1)

    def fn(x1, level1):
        s1 = float(level1)
        t1 = s1 - x1
        def scale1(v):
            """Multiply by 3."""
            return v * 3
        wrapped1 = plus_one1(scale1)
        t2 = wrapped1(x1)
        t3 = launch1(t2)
        t4 = wrapped2(t3)
        t5 = x1 + 9
        return t1, t4, t5

    f = compile(fn, backend="inductor")
    out = []
    out.append(f(x1, level1))
    level1 = torch.tensor(3.25, dtype=torch.bfloat16, device=device)
    out.append(f(x1, level1))
    return out
