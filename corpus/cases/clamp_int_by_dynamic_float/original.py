import torch
import triton
import triton.language as tl

FUZZ = {"exact": True, "winner": 0}


def prune1(configs, named_args, **kwargs):
    return [triton.Config({**c.kwargs, "BIAS": 0}, num_warps=c.num_warps) for c in configs[:2]]


@triton.autotune(
    configs=[triton.Config({"BLOCK": 16, "BIAS": 100, "TUNED": tl.float32}, num_warps=1), triton.Config({"BLOCK": 32, "BIAS": 0, "TUNED": tl.float32}, num_warps=4), triton.Config({"BLOCK": 64, "BIAS": 0, "TUNED": tl.float32}, num_warps=2)],
    key=["n"],
    prune_configs_by={"early_config_prune": prune1},
)
@triton.jit
def buf1(src, out, n, stride, step, BLOCK: tl.constexpr, TUNED: tl.constexpr, BIAS: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    v = tl.load(src + offs * stride, mask=mask)
    v = v + step
    v = v.to(TUNED) + 1
    v = v + BIAS
    tl.store(out + offs, v, mask=mask)


def launch1(src):
    src = src.flatten()[::2]
    n = src.numel()
    out = src.new_empty(n)
    buf1[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](src, out, n, src.stride(0), 1)
    return out


@triton.jit
def kernel1(dst, src, dst_stride, src_stride, n, BLOCK: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    target = dst + offs * dst_stride
    v = tl.load(src + offs * src_stride, mask=mask)
    tl.store(target, tl.load(target, mask=mask) + v, mask=mask)


def update1(dst, src):
    n = dst.numel()
    grid = lambda meta: (triton.cdiv(n, meta["BLOCK"]),)
    kernel1[grid](dst, src, dst.stride(0), src.stride(0), n, BLOCK=16)


def scenario(compile, device):
    x1 = (torch.arange(15, device=device) * 5 % 17 - 8).reshape(3, 5).div(2)
    x2 = (torch.arange(15, device=device) * 11 % 17 - 8).reshape(3, 5).div(2)
    x3 = (torch.arange(15, device=device) * 3 % 17 - 8).reshape(3, 5)
    k1 = 2.5

    def fn(x1, x2, x3, k1):
        t1 = launch1(x2)
        left1 = x1.flatten() + 1
        right1 = x1.flatten() + 1
        update1(left1, left1.flip(0))
        right1.copy_(left1)
        update1(left1, right1)
        update1(right1, right1)
        t2 = left1 - right1 * 2
        seen1 = x3.clamp(min=k1 + 0)
        t3 = x1 + 9
        return t1, t2, seen1, t3

    f = compile(fn, backend="inductor")
    out = []
    out.append(f(x1, x2, x3, k1))
    k1 = 2
    out.append(f(x1, x2, x3, k1))
    k1 = 2.0
    out.append(f(x1, x2, x3, k1))
    return out
