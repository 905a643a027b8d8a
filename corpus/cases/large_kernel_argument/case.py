import torch
import triton
import triton.language as tl


@triton.jit
def high_word(out, seed):
    tl.store(out, seed >> 32)


def scenario(compile, device):
    def fn(x):
        out = torch.empty_like(x)
        high_word[(1,)](out, 2**33)
        return out

    return compile(fn, backend="inductor")(torch.zeros(1, device=device))
