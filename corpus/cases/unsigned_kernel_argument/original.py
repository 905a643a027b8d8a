import torch
import torch.nn.functional as F
import triton
import triton.language as tl


@triton.jit
def _kernel1(src_base, out_base, n, big, step, top, BLOCK: tl.constexpr):
    src = tl.make_tensor_descriptor(src_base, [16, 16], [16, 1], [16, 16])
    out = tl.make_tensor_descriptor(out_base, [16, 16], [16, 1], [16, 16])
    v = src.load([0, 0])
    v = v + (big >> 32)
    v = v + step
    v = v + (top >> 62).to(tl.int32)
    out.atomic_add([0, 0], v.to(tl.float32))


def launch1(src):
    n = 256
    src = F.pad(src.flatten(), (0, n))[:n].reshape(16, 16) + 1
    out = torch.zeros_like(src)
    _kernel1[(1,)](src, out, n, 2**33, 3, 2**63, BLOCK=32)
    return out


SHIFT5 = tl.constexpr(3)


@triton.jit
def kernel1(src, out, n, big, BLOCK: tl.constexpr, MODE: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    v = tl.load(src + offs, mask=mask)
    v = v + (big >> 32)
    if MODE == True:
        v = 1 - v
    v = v + SHIFT5
    tl.atomic_xchg(out + offs, v.to(tl.float32), mask=mask)


def launch2(src):
    src = src.contiguous()
    n = src.numel()
    out = torch.zeros_like(src)
    kernel1[(triton.cdiv(n, 32),)](src, out, n, 2**33, BLOCK=32, MODE=True)
    return out


class Fused1(torch.autograd.Function):
    @staticmethod
    def forward(ctx, src):
        return launch2(src)

    @staticmethod
    def backward(ctx, grad):
        return launch2(grad)


def scenario(compile, device):
    x1 = (torch.arange(3, device=device) * 5 % 17 - 8).reshape(3, 1).div(2).repeat_interleave(2, 0)[1::2]
    allocator1 = lambda size, align, stream: torch.empty(size, dtype=torch.int8, device=device)
    triton.set_allocator(allocator1)
    x2 = (torch.arange(3, device=device) * 7 % 17 - 8).reshape(3, 1).div(2).repeat_interleave(2, 0)[1::2].requires_grad_()

    def fn(x1, x2):
        t1 = launch1(x1) + launch1(torch.cat([x1, x1])).flatten()[:0].sum()
        t2 = Fused1.apply(x2)
        t3 = x1 + 9
        return t1, t2, t3

    f = compile(fn, backend="inductor", fullgraph=True, dynamic=False)

    def run():
        t1, t2, t3 = f(x1, x2)
        if t2.requires_grad:
            t2.sum().backward()
        return t1, t2, t3

    out = []
    out.append(run())
    x1 = (torch.arange(8, device=device) * 5 % 17 - 8).reshape(4, 2).div(2).repeat_interleave(2, 0)[1::2]
    x2 = (torch.arange(8, device=device) * 11 % 17 - 8).reshape(4, 2).div(2).repeat_interleave(2, 0)[1::2].requires_grad_()
    out.append(run())
    x1 = (torch.arange(15, device=device) * 3 % 17 - 8).reshape(5, 3).div(2).repeat_interleave(2, 0)[1::2]
    x2 = (torch.arange(15, device=device) * 5 % 17 - 8).reshape(5, 3).div(2).repeat_interleave(2, 0)[1::2].requires_grad_()
    out.append(run())
    return out, x2
