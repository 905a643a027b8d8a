import torch
import triton
import triton.language as tl


@triton.jit
def helper(v):
    return v * 2


@triton.jit
def kernel(src, out, MODE: tl.constexpr):
    tl.store(out, MODE(tl.load(src)))


@torch.library.triton_op("case::launch", mutates_args=())
def launch(x: torch.Tensor) -> torch.Tensor:
    out = torch.empty_like(x)
    torch.library.wrap_triton(kernel)[(1,)](x, out, MODE=helper)
    return out


def scenario(compile, device):
    return compile(lambda x: launch(x), backend="inductor")(torch.ones(1, device=device))
