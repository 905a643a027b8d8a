import torch
import triton
import triton.language as tl

FUZZ = {"blame": "launch store.updating"}


@triton.jit
def kernel(src, out, n, BLOCK: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    v = tl.load(src + offs, mask=mask)
    v = v + 1
    tl.store(out + offs, v, mask=mask)


def scenario(compile, device):
    x = torch.ones(2, device=device)

    def fn(x):
        kernel[(1,)](x, x, x.numel(), BLOCK=32)
        return x.clone()

    f = compile(fn, backend="inductor")
    out = []
    out.append(f(x))
    f(x)
    return out
