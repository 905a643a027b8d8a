import torch
import triton
import triton.language as tl


SHIFT = tl.constexpr(float("-inf"))


@triton.jit
def kernel(src, out, n, BLOCK: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    v = tl.load(src + offs, mask=mask)
    v = tl.maximum(v, SHIFT) + 1
    tl.store(out + offs, v, mask=mask)


def scenario(compile, device):
    x = torch.ones(2, device=device)

    def fn(x):
        out = torch.empty_like(x)
        kernel[(1,)](x, out, x.numel(), BLOCK=32)
        return out

    compile(fn, backend="inductor")(x)
