import torch
import torch.nn.functional as F
import triton
import triton.language as tl

FUZZ = {"exact": True, "winner": 2}


@triton.jit
def helper1(v):
    return v * 2


@triton.autotune(
    configs=[triton.Config({"BLOCK": 16}, num_warps=1), triton.Config({"BLOCK": 32}, num_warps=4)],
    key=["n"],
)
@triton.jit
def kernel1(src_base, out_base, n, amount, bias, BLOCK: tl.constexpr):
    # größe: ≥ 16
    src = tl.make_tensor_descriptor(src_base, [16, 16], [16, 1], [16, 16])
    out = tl.make_tensor_descriptor(out_base, [16, 16], [16, 1], [16, 16])
    v = src.load([0, 0])
    v = v + amount
    v = helper1(v)
    if bias is None:
        v = v + 1
    out.store([0, 0], v.to(tl.float32))


def launch1(src, amount):
    n = 256
    src = F.pad(src.flatten(), (0, n))[:n].reshape(16, 16) + 1
    out = torch.zeros_like(src)
    kernel1[(1,)](src, out, n, amount, None)
    return out


def scenario(compile, device):
    x1 = (torch.arange(48, device=device) * 7 % 17 - 8).reshape(3, 16).div(2)
    allocator1 = lambda size, align, stream: torch.empty(size, dtype=torch.int8, device=device)
    triton.set_allocator(allocator1)
    weight1 = torch.ones(2, 2, device=device).requires_grad_()

    def fn(x1, weight1):
        triton.set_allocator(allocator1)
        s1 = x1.shape[-1]
        t1 = launch1(x1, s1)
        with torch.autocast(device, dtype=torch.float16):
            seen1 = weight1 @ weight1
        t2 = x1 + 9
        return t1, seen1, t2

    f = compile(fn, backend="inductor", fullgraph=True)
    out = []
    out.append(f(x1, weight1))
    out.append(f(x1, weight1))
    out.append(f(x1, weight1))
    out.append(f(x1, weight1))
    return out
