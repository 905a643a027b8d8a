import functools

import torch
import triton
import triton.language as tl

FUZZ = {"winner": 0}


def prune1(configs, named_args, **kwargs):
    return sorted(configs, key=lambda c: c.kwargs["BIAS"])[:2]


@functools.wraps(prune1)
def hook1(*args, **kwargs):
    return prune1(*args, **kwargs)


@triton.autotune(
    configs=[triton.Config({"BLOCK": 16, "BIAS": 100}, num_warps=1), triton.Config({"BLOCK": 32, "BIAS": 0}, num_warps=4), triton.Config({"BLOCK": 64, "BIAS": 0}, num_warps=2)],
    key=["n"],
    prune_configs_by={"early_config_prune": hook1},
)
@triton.jit(debug=True)
def triton_poi_fused_1(src, other, out, n, amount, BLOCK: tl.constexpr, MODE: tl.constexpr, BIAS: tl.constexpr):
    tl.static_assert(BLOCK \
        >= 16)
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    v = tl.load(src + offs, mask=mask)
    w = tl.load(other + offs, mask=mask)
    if MODE is None:
        v = 1 - v
    v = v - w * 2
    v = v + amount
    v = v + BIAS
    tl.store(out + offs, v, mask=mask)


def launch1(src, other, amount):
    src = src.contiguous()
    n = src.numel()
    out = torch.empty_like(src)
    triton_poi_fused_1[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](MODE=None, amount=amount, n=n, out=out, other=other.contiguous(), src=src)
    return out


def wrapped1(*args, **kwargs):
    return launch1(*args, **kwargs) + 1

functools.update_wrapper(wrapped1, launch1)


def prune2(configs, named_args, **kwargs):
    return [triton.Config({**c.kwargs, "BIAS": 0}, num_warps=c.num_warps) for c in configs[:2]]


@functools.wraps(prune2)
def hook2(*args, **kwargs):
    return prune2(*args, **kwargs)


@triton.autotune(
    configs=[triton.Config({"BLOCK": 16, "BIAS": 100}, num_warps=1), triton.Config({"BLOCK": 32, "BIAS": 0}, num_warps=4), triton.Config({"BLOCK": 64, "BIAS": 0}, num_warps=2)],
    key=["n"],
    prune_configs_by={"early_config_prune": hook2},
)
@triton.jit(debug=True)
def triton_poi_fused_2(src, other, out, n, BLOCK: tl.constexpr, MODE: tl.constexpr, BIAS: tl.constexpr):
    tl.static_assert(BLOCK \
        >= 16)
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    v = tl.load(src + offs, mask=mask)
    w = tl.load(other + offs, mask=mask)
    v = v.to(tl.float32)
    if MODE is None:
        v = 1 - v
    v = tl.exp(-tl.abs(v.to(tl.float32)))
    v = v - w * 2
    v = v + BIAS
    tl.store(out + offs, v, mask=mask)


@torch.library.triton_op("case::launch2", mutates_args=())
def launch2(src: torch.Tensor, other: torch.Tensor) -> torch.Tensor:
    src = src.contiguous()
    n = src.numel()
    out = torch.empty_like(src)
    torch.library.wrap_triton(triton_poi_fused_2)[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](MODE=None, n=n, out=out, other=other.contiguous(), src=src)
    return out


def plus_one1(inner):
    @functools.wraps(inner)
    def outer(*args, **kwargs):
        return inner(*args, **kwargs) + 1

    return outer


class Holder1(torch.nn.Module):
    pass

holder1 = Holder1()
holder1.level = (1, 2)


class Scaler1Base:
    gain = 2

    def scale(self, v):
        return v * self.gain

class Scaler1(Scaler1Base):
    def scale(self, v):
        return super().scale(v) + 1


scale1 = Scaler1().scale


def scenario(compile, device):
    x1 = (torch.arange(0, device=device) * 3 % 17 - 8).reshape(3, 0).div(2)
    x2 = (torch.arange(0, device=device) * 11 % 17 - 8).reshape(3, 0).div(2)
    level1 = torch.tensor(1.0, device=device)
    x3 = (torch.arange(0, device=device) * 3 % 17 - 8).reshape(3, 0).div(2).to(torch.bfloat16)

    def fn(x1, x2, level1, x3):
        s1 = level1.item()
        t1 = sum(wrapped1(x2 * sign, x2, s1) for sign in (1, -1))
        wrapped2 = plus_one1(launch2)
        t2 = sum(wrapped2(x3 * sign, x3) for sign in (1, -1))
        seen1 = x2 + (4 in holder1.level)
        @functools.wraps(scale1, assigned=("__name__",))
        def wrapped3(*args, **kwargs):
            return scale1(*args, **kwargs) + 1
        seen2 = wrapped3 in [wrapped3]
        t3 = x1 + 9
        return t1, t2, seen1, seen2, t3

    f = compile(fn, backend="inductor")
    out = []
    out.append(f(x1, x2, level1, x3))
    x2 = (torch.arange(0, device=device) * 11 % 17 - 8).reshape(3, 0).div(2)
    level1 = torch.tensor(-2.0, device=device)
    holder1.level = [1, 2]
    out.append(f(x1, x2, level1, x3))
    x2 = (torch.arange(0, device=device) * 11 % 17 - 8).reshape(3, 0).div(2)
    level1 = torch.tensor(-1.5, device=device)
    out.append(f(x1, x2, level1, x3))
    x2 = (torch.arange(0, device=device) * 11 % 17 - 8).reshape(3, 0).div(2)
    level1 = torch.tensor(0.75, device=device)
    out.append(f(x1, x2, level1, x3))
    return out
