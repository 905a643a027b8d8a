import torch
import triton
import triton.language as tl

FUZZ = {"exact": True, "winner": 0}


@triton.jit
def fetch1(pointer, offs, mask):
    return tl.load(pointer + offs, mask=mask)


helper1_GAIN = tl.constexpr(3)


@triton.jit
def helper1(v, GAIN: tl.constexpr = helper1_GAIN):
    return v * GAIN


from triton.language import maximum as SHIFT1


@triton.jit
def helper2(v, GAIN: tl.constexpr = 3):
    return v * GAIN


@triton.autotune(
    configs=[triton.Config({"BLOCK": 16}, num_warps=1), triton.Config({"BLOCK": 32}, num_warps=4)],
    key=["n"],
)
@triton.jit
def kernel1(src, out, n, BLOCK: tl.constexpr):
    tl.static_assert(BLOCK >= 16, "too small\nuse 16 or more")
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    v = fetch1(src, offs, mask)
    v = helper1(v)
    v = SHIFT1(v, 0)
    v = helper2(v)
    if n % 2 == 0:
        tl.store(out + offs, v, mask=mask)
    else:
        tl.store(out + offs, v + 1, mask=mask)


def launch1(src):
    src = src.contiguous()
    n = src.numel()
    out = torch.empty_like(src)
    kernel1[lambda meta: (n // meta["BLOCK"] + 1,)](src, out, n)
    return out


def scenario(compile, device):
    x1 = (torch.arange(0, device=device) * 11 % 17 - 8).reshape(0, 5).div(2)
    x2 = (torch.arange(0, device=device) * 5 % 17 - 8).reshape(0, 5).div(2)

    def fn(x1, x2):
        t1 = launch1(x2)
        t2 = t1.clone()
        t1.detach().neg_()
        x1.detach().neg_()
        t3 = x1 + 9
        return t1, t2, t3

    f = compile(fn, backend="inductor")
    out = []
    torch._dynamo.maybe_mark_dynamic(x1, 1)
    out.append(f(x1, x2))
    out.append(f(x1, x2))
    out.append(f(x1, x2))
    out.append(f(x1, x2))
    return out, x1
