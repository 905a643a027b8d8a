import torch
import triton
import triton.language as tl

FUZZ = {"exact": True, "winner": 2}


CONFIGS1 = [triton.Config({"BLOCK": 16, "TUNED": "on"}, num_warps=1), triton.Config({"BLOCK": 32, "TUNED": "on"}, num_warps=4)]


@triton.autotune(
    configs=CONFIGS1,
    key=["n"],
)
@triton.jit(do_not_specialize_on_alignment=["n"])
def kernel1(src, out, n, derived, side, BLOCK: tl.constexpr, TUNED: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    v = tl.load(src + offs, mask=mask)
    if derived:
        v = v + 1
    v = v + tl.load(side)
    if TUNED == "on":
        v = v + 1
    if n % 2 == 0:
        tl.store(out + offs, v, mask=mask)
    else:
        tl.store(out + offs, v + 1, mask=mask)


def Kernels1():
    return kernel1


def launch1(src):
    src = src.contiguous()
    n = src.numel()
    out = torch.empty_like(src)
    Kernels1()[lambda meta: (lambda n: (max(triton.cdiv(n, meta["BLOCK"]), 1),))(meta["n"])](src, out, side=src.new_full((), 3), derived=n % 2 == 0, n=n)
    return out


def scenario(compile, device):
    x1 = (torch.arange(51, device=device) * 7 % 17 - 8).reshape(3, 17).div(2)

    def fn(x1):
        t1 = launch1(x1)
        t2 = x1 + 9
        return t1, t2

    f = compile(fn, backend="inductor", fullgraph=True, dynamic=True)
    out = []
    out.append(f(x1))
    out.append(f(x1))
    out.append(f(x1))
    return out
