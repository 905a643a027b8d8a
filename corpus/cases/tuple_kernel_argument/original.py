import functools

import torch
import triton
import triton.language as tl

FUZZ = {"exact": True, "winner": 1}


def prune1(configs, named_args, **kwargs):
    return configs[1:]


hook1 = functools.partial(prune1)
CONFIGS1 = [triton.Config({"BLOCK": 16, "BIAS": 100}, num_warps=1, num_stages=2), triton.Config({"BLOCK": 32, "BIAS": 0}, num_warps=4, num_stages=2), triton.Config({"BLOCK": 64, "BIAS": 0}, num_warps=2, num_stages=2)]


@triton.autotune(
    configs=CONFIGS1,
    key=["n"],
    reset_to_zero=["out"],
    prune_configs_by={"early_config_prune": hook1},
)
@triton.jit
def buf1(src, out, n, row_stride, col_stride, pair, BLOCK: tl.constexpr, BIAS: tl.constexpr):
    offs = tl.program_id(0) + tl.arange(0, 1)
    mask = offs >= 0
    acc = tl.zeros((BLOCK,), tl.float32)
    for start in range(0, n, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        row = src + tl.program_id(0) * row_stride
        acc += tl.load(row + cols * col_stride, mask=cols < n, other=0).to(tl.float32)
    v = tl.sum(acc, 0) + tl.zeros((1,), tl.float32)
    v = v * pair[0] + pair[1]
    v = v + BIAS
    tl.atomic_add(out + offs, v.to(tl.float32), mask=mask)


@torch.library.triton_op("case::launch1", mutates_args=())
def launch1(src: torch.Tensor) -> torch.Tensor:
    rows, n = src.shape
    out = src.new_zeros(rows)
    torch.library.wrap_triton(buf1)[(rows,)](src, out, n, src.stride(0), src.stride(1), (2, 3))
    return out


@triton.autotune(
    configs=[triton.Config({"BLOCK": 16}, num_warps=1), triton.Config({"BLOCK": 32}, num_warps=4)],
    key=["n"],
)
@triton.jit(debug=True)
def kernel1(src, out, n, amount, BLOCK: tl.constexpr, extra=2):
    # see C:\users\notes
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    v = tl.load(src + offs, mask=mask)
    v = v + extra
    v = v + amount
    tl.store(out + offs, v, mask=mask)


def launch2(src, amount):
    src = src.contiguous()
    n = src.numel()
    out = torch.empty_like(src)
    kernel1[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](src, out, n, amount)
    return out


def scenario(compile, device):
    x1 = (torch.arange(3, device=device) * 3 % 17 - 8).reshape(3, 1).div(2)
    level1 = torch.tensor(3.25, device=device)
    torch._dynamo.config.capture_scalar_outputs = True

    def fn(x1, level1):
        s1 = level1.item()
        t1 = x1 * s1
        def make_scale1(gain):
            def scale(v):
                return v * gain

            return scale
        scale1 = make_scale1(2)
        def wrapped1(*args, **kwargs):
            return scale1(*args, **kwargs) + 1

        functools.update_wrapper(wrapped1, scale1)
        s2 = {"go": wrapped1}["go"](s1)
        t2 = torch.add(t1, s2, alpha=-3)
        t3 = launch1(t2)
        t4 = launch2(t2, s1)
        t5 = x1 + 9
        return t3, t4, t5

    f = compile(fn, backend="inductor")
    out = []
    out.append(f(x1, level1))
    x1 = (torch.arange(8, device=device) * 5 % 17 - 8).reshape(4, 2).div(2)
    level1 = torch.tensor(4.0, device=device)
    out.append(f(x1, level1))
    x1 = (torch.arange(3, device=device) * 5 % 17 - 8).reshape(3, 1).div(2)
    level1 = torch.tensor(0.5, device=device)
    out.append(f(x1, level1))
    return out
