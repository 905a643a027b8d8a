import torch
import triton
import triton.language as tl


@triton.jit
def kernel(src, out, n, amount, BLOCK: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    tl.store(out + offs, tl.load(src + offs, mask=mask), mask=mask)


def scenario(compile, device):
    x = torch.ones(2, device=device)
    level = torch.tensor(4.0, device=device)
    torch._dynamo.config.capture_scalar_outputs = True

    def fn(x, level):
        out = torch.empty_like(x)
        kernel[(1,)](x, out, x.numel(), level.item() * 2, BLOCK=32)
        return out

    compile(fn, backend="inductor")(x, level)
