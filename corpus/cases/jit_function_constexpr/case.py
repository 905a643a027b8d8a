import torch
import torch.nn.functional as F
import triton
import triton.language as tl


def helper():
    pass


@triton.jit
def kernel(src_base, out_base, MODE: tl.constexpr):
    src = tl.make_tensor_descriptor(src_base, [16, 16], [16, 1], [16, 16])
    tl.make_tensor_descriptor(out_base, [16, 16], [16, 1], [16, 16]).store([0, 0], src.load([0, 0]).to(tl.float32))


def scenario(compile, device):
    x = torch.ones(2, device=device)

    def fn(x):
        src = x
        n = 256
        src = F.pad(src.flatten(), (0, n))[:n].reshape(16, 16) + 1
        out = torch.zeros_like(src)
        torch.library.wrap_triton(kernel)[(1,)](src, out, MODE=helper)
        return out

    compile(fn, backend="inductor")(x)
