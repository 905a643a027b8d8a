import torch
import triton
import triton.language as tl


@triton.jit
def kernel(src, out, n, BLOCK: tl.constexpr, MODE: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    tl.store(out + offs, tl.load(src + offs, mask=mask), mask=mask)


def scenario(compile, device):
    x = torch.ones(2, device=device)

    def fn(x):
        out = torch.empty_like(x)
        kernel[(1,)](x, out, x.numel(), BLOCK=32, MODE="it's")
        return out

    compile(fn, backend="inductor")(x)
