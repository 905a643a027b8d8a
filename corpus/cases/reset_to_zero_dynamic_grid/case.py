import torch
import triton
import triton.language as tl


@triton.autotune(
    configs=[triton.Config({"BLOCK": 16}), triton.Config({"BLOCK": 32})],
    key=["n"],
    reset_to_zero=["count"],
)
@triton.jit
def kernel(src, out, count, n, BLOCK: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    tl.store(out + offs, tl.load(src + offs, mask=mask), mask=mask)


def scenario(compile, device):
    x = torch.ones(2, device=device)

    def fn(x):
        n = x.numel()
        out = torch.empty_like(x)
        count = torch.zeros((), dtype=torch.int32, device=x.device)
        kernel[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](x, out, count, n)
        return out

    f = compile(fn, backend="inductor")
    f(x)
    x = torch.arange(35, device=device).reshape(5, 7)
    f(x)
