import torch
import triton
import triton.language as tl

FUZZ = {"exact": True}


@triton.jit
def kernel1(src, out, n, BLOCK: tl.constexpr, MODE: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    v = tl.load(src + offs, mask=mask)
    v = v * MODE
    tl.store(out + offs, v, mask=mask)


def launch1(src):
    src = src.contiguous()
    n = src.numel()
    out = torch.empty_like(src)
    kernel1[(triton.cdiv(n, 16),)](src, out, n, BLOCK=16, MODE=3)
    return out


@triton.jit
def kernel2(src, out, n, BLOCK: tl.constexpr, MODE: tl.constexpr = 2):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    v = tl.load(src + offs, mask=mask)
    v = v * MODE
    tl.store(out + offs, v, mask=mask)


@torch.library.triton_op("case::launch2", mutates_args=())
def launch2(src: torch.Tensor) -> torch.Tensor:
    src = src.contiguous()
    n = src.numel()
    out = torch.empty_like(src)
    torch.library.wrap_triton(kernel2)[(triton.cdiv(n, 16),)](src, out, n, BLOCK=16)
    return out


wrapped2 = torch.compiler.nested_compile_region(lambda *args: launch2(*args) + 1)


def scenario(compile, device):
    x1 = (torch.arange(3, device=device) * 7 % 17 - 8).reshape(3, 1).div(2).repeat_interleave(2, 0)[1::2]
    wrapped1 = compile(launch1, backend="inductor")

    def fn(x1):
        t1 = wrapped1(x1)
        t2 = wrapped2(t1)
        t3 = x1 + 9
        return t2, t3

    f = compile(fn, backend="inductor", fullgraph=True)
    out = []
    out.append(f(x1))
    out.append(f(x1))
    return out
