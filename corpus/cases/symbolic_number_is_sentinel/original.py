import functools

import torch
import torch.nn.functional as F
import triton
import triton.language as tl

FUZZ = {"winner": 1}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def scale1(v):
    """Multiply by 2."""
    return v * 2


@functools.wraps(scale1)
def wrapped1(*args, **kwargs):
    return scale1(*args, **kwargs) + 1


WANTED1 = 0


def prune1(configs, named_args, **kwargs):
    return [c for c in configs if c.kwargs["BIAS"] == kwargs["LEVEL"]]


class Tuner:
    def hook(self, *args, **kwargs):
        return prune1(*args, **kwargs)


hook1 = Tuner().hook


@triton.autotune(
    configs=[triton.Config({"BLOCK": 16, "BIAS": 100}, num_warps=1), triton.Config({"BLOCK": 32, "BIAS": 0}, num_warps=4), triton.Config({"BLOCK": 64, "BIAS": 0}, num_warps=2), triton.Config({"BLOCK": 16, "BIAS": 100}, num_warps=4)],
    key=["n", "LEVEL"],
    prune_configs_by={"early_config_prune": hook1},
)
@triton.jit
def kernel1(src, out, n, amount, BLOCK: tl.constexpr, LEVEL: tl.constexpr, BIAS: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    v = tl.load(src + offs, mask=mask)
    v = v + amount
    v = v + BIAS
    tl.store(out + offs, v, mask=mask)


def launch1(src, amount):
    src = src.contiguous()
    n = src.numel()
    out = torch.empty_like(src)
    kernel1[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](src, out, LEVEL=WANTED1, amount=amount, n=n)
    return out


@triton.jit
def kernel2(dst, src, dst_stride, src_stride, n, BLOCK: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    target = dst + offs * dst_stride
    v = tl.load(src + offs * src_stride, mask=mask)
    tl.store(target, tl.load(target, mask=mask) + v, mask=mask)


def update1(dst, src):
    n = dst.numel()
    grid = lambda meta: (triton.cdiv(n, meta["BLOCK"]),)
    kernel2[grid](dst, src, dst.stride(0), src.stride(0), n, BLOCK=16)


def scenario(compile, device):
    global WANTED1
    x1 = (torch.arange(12, device=device) * 3 % 17 - 8).reshape(2, 6).div(2)
    x2 = small_values((3, 3, 2, 2, 5), 37, device, torch.bfloat16).tile(2).chunk(2, -1)[-1]
    x3 = small_values((), 21, device, torch.bfloat16)
    level1 = torch.tensor(1.0, device=device)
    torch._dynamo.config.capture_scalar_outputs = True
    x4 = small_values((2, 6), 54, device)
    x5 = (small_values((6,), 52, device, torch.int64) % 2)
    x6 = small_values((6, 5), 10, device)
    x7 = small_values((6, 5), 44, device)
    x8 = small_values((3,), 30, device)
    x9 = small_values((1,), 33, device).tile(2).chunk(2, -1)[-1]
    x10 = small_values((4, 9), 50, device)
    x11 = small_values((9, 3, 4), 20, device)
    left1 = (torch.arange(5, device=device) * 3 % 17 - 8).div(2)
    right1 = (torch.arange(5, device=device) * 5 % 17 - 8).div(2)

    def fn(x1, x2, x3, level1, x4, x5, x6, x7, x8, x9, x10, x11, left1, right1):
        t1 = x2 + x3
        t2 = t1.mean(-2)
        t3 = (t2.abs() + 1).log()
        t4 = t3.amax((2, -3, 3), keepdim=True)
        s1 = level1.item()
        t5 = x1.clamp_min(s1)
        s2 = functools.reduce(lambda v, g: g(v), [wrapped1], s1)
        t6 = t5.clone().mul_(s2).add_(s2)
        t7 = sum(launch1(t5 * sign, 1.5) for sign in (1, -1))
        t8 = t7.select_scatter(x4.select(0, 0), 0, 1)
        t9 = (t8.abs() + 1).log()
        t10 = F.embedding(x5, x4)
        t11 = torch.addmm(x6, t10, x7, beta=3, alpha=2).relu()
        t12 = x8 == x9
        t13 = F.pad(x10, (3, 0), mode="reflect")
        t14 = t7.select(0, -2)
        t15 = F.interpolate(x11, size=(5,), mode="linear", align_corners=True)
        update1(left1, left1)
        update1(right1, left1)
        update1(right1, left1)
        t16 = left1 - right1 * 2
        return t1, t2, t3, t4, t6, t8, t9, t10, t11, t12, t13, t14, t15, t16

    f = compile(fn, backend="inductor")
    out = []
    out.append(f(x1, x2, x3, level1, x4, x5, x6, x7, x8, x9, x10, x11, left1, right1))
    x1 = (torch.arange(12, device=device) * 7 % 17 - 8).reshape(2, 6).div(2)
    x2 = small_values((3, 3, 2, 2, 5), 38, device, torch.bfloat16).tile(2).chunk(2, -1)[-1]
    level1 = torch.tensor(-2.0, device=device)
    WANTED1 = 100
    x6 = small_values((6, 5), 10, device).repeat(2, 1).chunk(2)[-1]
    x8 = small_values((3,), 31, device)
    x10 = small_values((4, 9), 51, device)
    x11 = small_values((9, 3, 4), 21, device)
    out.append(f(x1, x2, x3, level1, x4, x5, x6, x7, x8, x9, x10, x11, left1, right1))
    return out, left1, right1
