import math
import types

import torch
import triton
import triton.language as tl

FUZZ = {"exact": True}


@triton.jit
def fetch1(pointer, offs, mask):
    return tl.load(pointer + offs, mask=mask)


@triton.jit
def kernel1(src, out, n, runner, derived, BLOCK: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    v = fetch1(src, offs, mask)
    v = v + runner
    if derived:
        v = v + 1
    tl.atomic_add(out + offs, v.to(tl.float32), mask=mask)


Kernels1 = types.SimpleNamespace(main=kernel1)


@torch.library.triton_op("case::launch1", mutates_args=())
def launch1(src: torch.Tensor) -> torch.Tensor:
    src = src.contiguous()
    n = src.numel()
    out = torch.zeros_like(src)
    torch.library.wrap_triton(Kernels1.main).run(src, out, n, 2, n > 16, BLOCK=16, grid=(math.ceil(n / 16),), warmup=False)
    return out


@triton.jit
def kernel2(dst, src, dst_stride, src_stride, n, BLOCK: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    target = dst + offs * dst_stride
    v = tl.load(src + offs * src_stride, mask=mask)
    tl.atomic_add(target, v, mask=mask)


@torch.library.triton_op("case::update1", mutates_args=['dst'])
def update1(dst: torch.Tensor, src: torch.Tensor) -> None:
    n = dst.numel()
    grid = lambda meta: (triton.cdiv(n, meta["BLOCK"]),)
    torch.library.wrap_triton(kernel2)[grid](dst, src, dst.stride(0), src.stride(0), n, BLOCK=16)


def scenario(compile, device):
    x1 = (torch.arange(24, device=device) * 11 % 17 - 8).reshape(3, 8).div(2)
    left1 = (torch.arange(19, device=device) * 3 % 17 - 8).div(2)
    right1 = (torch.arange(19, device=device) * 5 % 17 - 8).div(2)

    def fn(x1, left1, right1):
        t1 = launch1(x1)
        seen1 = right1.sum()
        update1(right1, left1)
        right1.sub_(1)
        seen2 = left1.clone()
        update1(left1, left1.clone())
        left1[:1] = 2
        seen3 = right1.sum()
        update1(right1, left1)
        right1[:1] = 2
        t2 = left1 - right1 * 2
        t3 = x1 + 9
        return t1, seen1, seen2, seen3, t2, t3

    f = compile(fn, backend="inductor")
    out = []
    out.append(f(x1, left1, right1))
    out.append(f(x1, left1, right1))
    out.append(f(x1, left1, right1))
    out.append(f(x1, left1, right1))
    return out, left1, right1
