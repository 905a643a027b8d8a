import torch
import triton
import triton.language as tl


@triton.jit
def kernel(src, out, n, BLOCK: tl.constexpr, MODE: tl.constexpr = 2):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    v = tl.load(src + offs, mask=mask)
    v = v * MODE
    tl.store(out + offs, v, mask=mask)


def scenario(compile, device):
    x = torch.ones(2, device=device)

    def fn(x):
        out = torch.empty_like(x)
        kernel[(1,)](x, out, x.numel(), BLOCK=16)
        return out

    compile(fn, backend="inductor")(x)
