import collections
import copy
import dataclasses
import functools

import torch
import triton
import triton.language as tl

FUZZ = {"exact": True, "winner": 0}


def scale1(v):
    """Multiply by 3."""
    return v * 3


def plus_one1(inner):
    @functools.wraps(inner)
    def outer(*args, **kwargs):
        return inner(*args, **kwargs) + 1

    return outer


def prune1(configs, named_args, **kwargs):
    return [c for c in configs if c.num_warps > 1]


hook1 = lambda *args, **kwargs: prune1(*args, **kwargs)
CONFIGS1 = [triton.Config({"BLOCK": 16, "BIAS": 100}, num_warps=1), triton.Config({"BLOCK": 32, "BIAS": 0}, num_warps=4), triton.Config({"BLOCK": 64, "BIAS": 0}, num_warps=2)]


@triton.autotune(
    configs=CONFIGS1,
    key=["n"],
    prune_configs_by={"early_config_prune": hook1},
)
@triton.jit
def kernel1(src, other, out, n, gain, BLOCK: tl.constexpr, MODE: tl.constexpr, BIAS: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    v = tl.load(src + offs, mask=mask)
    w = tl.load(other + offs, mask=mask)
    v = v * MODE
    v = v - w * 2
    v = v * gain
    v = v + BIAS
    tl.store(out + offs, v, mask=mask)


def launch1(src, other):
    src = src.contiguous()
    n = src.numel()
    out = torch.empty_like(src)
    kernel1[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](src, other.contiguous(), out, n, 1.5, MODE=3)
    return out


def prune2(configs, named_args, **kwargs):
    return sorted(configs, key=lambda c: c.kwargs["BIAS"])[:2]


hook2 = lambda *args, **kwargs: prune2(*args, **kwargs)


@triton.autotune(
    configs=CONFIGS1,
    key=["n"],
    prune_configs_by={"early_config_prune": hook2},
)
@triton.jit
def kernel2(src, out, n, gain: tl.float32, BLOCK: tl.constexpr, BIAS: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    v = tl.load(src + offs, mask=mask)
    v = v * gain
    v = v + BIAS
    tl.store(out + offs, v, mask=mask)


def launch2(src):
    src = src.contiguous()
    n = src.numel()
    out = torch.empty_like(src)
    kernel2[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](src, out, n, 1.5)
    return out


def scenario(compile, device):
    x1 = (torch.arange(20, device=device) * 3 % 17 - 8).reshape(4, 5).div(2).repeat_interleave(2, -1)[..., ::2]
    level1 = torch.tensor(0.5, device=device)
    torch._dynamo.config.capture_scalar_outputs = True
    wrapped1 = functools.partial(functools.partial(lambda *args, bias: scale1(*args) + bias, bias=5), bias=1)
    wrapped2 = compile(wrapped1, backend="inductor")
    wrapped3 = plus_one1(wrapped2)
    x2 = (torch.arange(20, device=device) * 11 % 17 - 8).reshape(4, 5).div(2)

    @dataclasses.dataclass
    class Holder1:
        level: object

    holder1 = Holder1(collections.defaultdict(list))

    def fn(x1, level1, x2):
        s1 = level1.item()
        t1 = x1.new_full(x1.shape, s1)
        s2 = {"go": wrapped3}["go"](s1)
        t2 = x1 * torch.scalar_tensor(s2, dtype=x1.dtype)
        t3 = sum(launch1(x2 * sign, x2) for sign in (1, -1))
        seen1 = holder1.level.__getitem__("a").append(1), len(holder1.level)
        t4 = sum(launch2(t1 * sign) for sign in (1, -1))
        t5 = x1 + 9
        return t2, t3, seen1, t4, t5

    f = compile(fn, backend="inductor", fullgraph=True, dynamic=False)

    def run():
        t2, t3, seen1, t4, t5 = f(x1, level1, x2)
        seen2 = copy.deepcopy(holder1.level)
        return t2, t3, seen1, seen2, t4, t5

    out = []
    out.append(run())
    level1 = torch.tensor(-1.5, device=device)
    out.append(run())
    return out
