import functools

import torch
import triton
import triton.language as tl

FUZZ = {"exact": True, "winner": 2}


def make_scale1(gain):
    def scale(v):
        return v * gain

    return scale


scale1 = make_scale1(3)


def prune1(configs, named_args, **kwargs):
    return [min(configs, key=lambda c: c.kwargs["BIAS"])]


CONFIGS1 = [triton.Config({"BLOCK": 16, "BIAS": 100}, num_warps=1), triton.Config({"BLOCK": 32, "BIAS": 0}, num_warps=4), triton.Config({"BLOCK": 64, "BIAS": 0}, num_warps=2)]


@triton.autotune(
    configs=CONFIGS1,
    key=["n"],
    prune_configs_by={"early_config_prune": prune1},
)
@triton.jit(noinline=False)
def kernel1(src, out, n, wide: tl.int64, BLOCK: tl.constexpr, MODE: tl.constexpr, BIAS: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    v = tl.load(src + offs, mask=mask)
    v = v * MODE
    v = v + ((wide << 31) >> 31)
    v = v + BIAS
    tl.store(out + offs, v, mask=mask)


def launch1(src):
    src = src.contiguous()
    n = src.numel()
    out = torch.empty_like(src)
    kernel1[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](src, out, n, 3, MODE=0.5)
    return out


def scenario(compile, device):
    x1 = (torch.arange(24, device=device) * 11 % 17 - 8).reshape(3, 8).div(2)
    level1 = torch.tensor([[-1.5]], device=device)
    torch._dynamo.config.capture_scalar_outputs = True
    wrapped1 = functools.partial(lambda inner, *args, **kwargs: inner(*args, **kwargs) + 1, scale1)
    k1 = -1.5

    def fn(x1, level1, k1):
        s1 = level1.item()
        t1 = x1.clone().mul_(s1).add_(s1)
        t2 = wrapped1(t1)
        t3 = launch1(t1)
        s2 = k1 > 1
        t4 = x1 + s2
        t5 = t4 + s2
        t6 = x1 + 9
        return t2, t3, t5, t6

    f = compile(fn, backend="inductor")
    out = []
    torch._dynamo.maybe_mark_dynamic(x1, 1)
    out.append(f(x1, level1, k1))
    level1 = torch.tensor([[1.0]], device=device)
    k1 = 0.75
    out.append(f(x1, level1, k1))
    level1 = torch.tensor([[0.75]], device=device)
    k1 = 0.5
    out.append(f(x1, level1, k1))
    return out
