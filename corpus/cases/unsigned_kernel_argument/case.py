import torch
import triton
import triton.language as tl

FUZZ = {"blame": "launch"}


@triton.jit
def kernel(src, out, n, top, BLOCK: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    v = tl.load(src + offs, mask=mask)
    v = v + (top >> 62).to(tl.int32)
    tl.store(out + offs, v, mask=mask)


def scenario(compile, device):
    x = torch.ones(2, device=device)

    def fn(x):
        out = torch.empty_like(x)
        kernel[(1,)](x, out, x.numel(), 2**63, BLOCK=32)
        return out

    return [compile(fn, backend="inductor")(x)]
