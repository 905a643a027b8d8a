import torch
import triton
import triton.language as tl


@triton.jit
def excess(out, value):
    tl.store(out, (value - 1) * 2**30)


def scenario(compile, device):
    def fn(x):
        out = torch.empty(1, device=x.device)
        excess[(1,)](out, 1 + 2**-30)
        return out

    return compile(fn, backend="inductor")(torch.arange(3.0, device=device))
