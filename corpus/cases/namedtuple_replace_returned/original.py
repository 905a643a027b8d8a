import collections
import functools

import torch
import triton
import triton.language as tl

FUZZ = {"exact": True}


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


def scale1(v):
    """Multiply by 3."""
    return v * 3


def scenario(compile, device):
    x1 = (torch.arange(15, device=device) * 5 % 17 - 8).reshape(3, 5).div(2).repeat_interleave(2, 0)[1::2]
    Pair1 = collections.namedtuple("Pair1", "value count", defaults=[2])

    @functools.wraps(scale1)
    def wrapped1(*args, **kwargs):
        return scale1(*args, **kwargs) + 1

    wrapped2 = functools.lru_cache(maxsize=None, typed=True)(wrapped1)

    def wrapped3(*args, **kwargs):
        return wrapped2(*args, **kwargs) + 1

    functools.update_wrapper(wrapped3, wrapped2)

    def fn(x1):
        whole1 = x1.flatten().repeat(2, 1)
        left1, right1 = whole1.view(-1)[::2], whole1.view(-1)[1::2]
        update1(left1, right1)
        t1 = left1 - right1 * 2
        try:
            seen1 = Pair1(x1 + 1)._replace(count=5)
        except TypeError as error:
            seen1 = type(error).__name__
        t2 = wrapped1(x1)
        seen2 = getattr(wrapped1, "__name__", None)
        try:
            part1, part2, *part3 = range(4)
            seen3 = part1, part2, part3
        except ValueError as error:
            seen3 = type(error).__name__
        seen4 = t2 + 1
        seen5 = getattr(wrapped3, "__name__", None)
        t3 = x1 + 9
        return whole1, t1, seen1, seen2, seen3, seen4, seen5, t3

    f = compile(fn, backend="eager", dynamic=False)
    out = []
    out.append(f(x1))
    out.append(f(x1))
    out.append(f(x1))
    out.append(f(x1))
    return out
