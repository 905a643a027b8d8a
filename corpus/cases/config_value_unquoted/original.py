import torch
import triton
import triton.language as tl

FUZZ = {"exact": True, "winner": 2}


SHIFT1 = tl.constexpr(3)


def prune1(configs, named_args, **kwargs):
    wide = {**named_args, **kwargs}["src"].element_size() > 2
    return [c for c in configs if (c.kwargs["BIAS"] == 0) == wide]


CONFIGS1 = [triton.Config({"BLOCK": 16, "BIAS": 100}, num_warps=1), triton.Config({"BLOCK": 32, "BIAS": 0}, num_warps=4), triton.Config({"BLOCK": 16, "BIAS": 0}, num_warps=2)]


@triton.autotune(
    configs=CONFIGS1,
    key=["n"],
    prune_configs_by={"early_config_prune": prune1},
)
@triton.jit
def buf1(src, out, n, row_stride, col_stride, rows, BLOCK: tl.constexpr, BIAS: tl.constexpr):
    r = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None]
    c = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)[None, :]
    offs = r * n + c
    mask = (r < rows) & (c < n)
    v = tl.load(src + r * row_stride + c * col_stride, mask=mask)
    v = v + SHIFT1
    v = v + BIAS
    tl.store(out + offs, v, mask=mask)


def launch1(src):
    rows, n = src.shape
    out = src.new_empty(rows, n)
    buf1[lambda meta: (lambda n: (triton.cdiv(rows, meta["BLOCK"]), triton.cdiv(n, meta["BLOCK"])))(meta["n"])](src, out, n, src.stride(0), src.stride(1), rows)
    return out


SHIFT2 = tl.constexpr(3)
SHIFT3 = tl.constexpr(3)


def prune2(configs, named_args, **kwargs):
    wide = {**named_args, **kwargs}["src"].element_size() > 2
    return [c for c in configs if (c.kwargs["BIAS"] == 0) == wide]


@triton.autotune(
    configs=[triton.Config({"BLOCK": 16, "BIAS": 100}, num_warps=1), triton.Config({"BLOCK": 32, "BIAS": 0}, num_warps=4), triton.Config({"BLOCK": 64, "BIAS": 0}, num_warps=2)],
    key=["n"],
    prune_configs_by={"early_config_prune": prune2},
)
@triton.jit
def buf2(src, out, n, step, BLOCK: tl.constexpr, BIAS: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    v = tl.load(src + offs, mask=mask)
    v = v + step
    v = v + SHIFT2
    v = v + SHIFT3
    v = v + BIAS
    tl.store(out + offs, v, mask=mask)


def launch2(src):
    src = src.contiguous()
    n = src.numel()
    out = torch.empty_like(src)
    buf2[lambda meta: (lambda n: (triton.cdiv(n, meta["BLOCK"]),))(meta["n"])](src, out, n=n, step=1)
    return out


SHIFT4 = tl.constexpr(3)
SHIFT5 = tl.constexpr(3)


def prune3(configs, named_args, **kwargs):
    wide = {**named_args, **kwargs}["src"].element_size() > 2
    return [c for c in configs if (c.kwargs["BIAS"] == 0) == wide]


CONFIGS2 = [triton.Config({"BLOCK": 16, "BIAS": 100, "TUNED": "on"}, num_warps=1), triton.Config({"BLOCK": 32, "BIAS": 0, "TUNED": "on"}, num_warps=4), triton.Config({"BLOCK": 16, "BIAS": 0, "TUNED": "on"}, num_warps=2)]


@triton.autotune(
    configs=CONFIGS2,
    key=["n"],
    prune_configs_by={"early_config_prune": prune3},
)
@triton.jit
def buf3(src, out, n, row_stride, col_stride, rows, step, BLOCK: tl.constexpr, TUNED: tl.constexpr, BIAS: tl.constexpr):
    r = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None]
    c = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)[None, :]
    offs = r * n + c
    mask = (r < rows) & (c < n)
    v = tl.load(src + r * row_stride + c * col_stride, mask=mask)
    v = v + SHIFT4
    v = v + SHIFT5
    v = v + step
    if TUNED == "on":
        v = v + 1
    v = v + BIAS
    v = v + 2
    tl.store(out + offs, v, mask=mask)


earlier1 = buf3


@triton.autotune(
    configs=CONFIGS2,
    key=["n"],
    prune_configs_by={"early_config_prune": prune3},
)
@triton.jit
def buf3(src, out, n, row_stride, col_stride, rows, step, BLOCK: tl.constexpr, TUNED: tl.constexpr, BIAS: tl.constexpr):
    r = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None]
    c = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)[None, :]
    offs = r * n + c
    mask = (r < rows) & (c < n)
    v = tl.load(src + r * row_stride + c * col_stride, mask=mask)
    v = v + SHIFT4
    v = v + SHIFT5
    v = v + step
    if TUNED == "on":
        v = v + 1
    v = v + BIAS
    tl.store(out + offs, v, mask=mask)


def launch3(src):
    rows, n = src.shape
    out = src.new_empty(rows, n)
    buf3[lambda meta: (lambda n: (triton.cdiv(rows, meta["BLOCK"]), triton.cdiv(n, meta["BLOCK"])))(meta["n"])](src, out, n, src.stride(0), src.stride(1), rows, 1)
    return out


def launch4(src):
    rows, n = src.shape
    out = src.new_empty(rows, n)
    earlier1.run(src, out, n, src.stride(0), src.stride(1), rows, 1, grid=lambda meta: (lambda n: (triton.cdiv(rows, meta["BLOCK"]), triton.cdiv(n, meta["BLOCK"])))(meta["n"]), warmup=False)
    return out


def scenario(compile, device):
    x1 = (torch.arange(18, device=device) * 3 % 17 - 8).reshape(3, 6).div(2)

    def fn(x1):
        t1 = launch1(x1)
        t2 = launch2(t1)
        t3 = launch3(t1) - launch4(t1) * 2
        t4 = x1 + 9
        return t2, t3, t4

    f = compile(fn, backend="eager", fullgraph=True)
    out = []
    torch._dynamo.maybe_mark_dynamic(x1, 1)
    out.append(f(x1))
    out.append(f(x1))
    out.append(f(x1))
    out.append(f(x1))
    return out
