import functools

import torch
import triton
import triton.language as tl

FUZZ = {"exact": True, "winner": 0}


def prune1(configs, named_args, **kwargs):
    wide = {**named_args, **kwargs}["src"].element_size() > 2
    return [c for c in configs if (c.kwargs["BIAS"] == 0) == wide]


CONFIGS1 = [triton.Config({"BLOCK": 16, "BIAS": 100, "TUNED": tl.float32}, num_warps=1), triton.Config({"BLOCK": 32, "BIAS": 0, "TUNED": tl.float32}, num_warps=4), triton.Config({"BLOCK": 64, "BIAS": 0, "TUNED": tl.float32}, num_warps=2)]


@triton.autotune(
    configs=CONFIGS1,
    key=["n"],
    prune_configs_by={"early_config_prune": prune1},
)
@triton.jit
def kernel1(src, out, n, BLOCK: tl.constexpr, TUNED: tl.constexpr, BIAS: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    v = tl.load(src + offs, mask=mask)
    v = v + 1
    v = v.to(TUNED) + 1
    v = v + BIAS
    tl.store(out + offs, v, mask=mask & (offs % 3 != 1))


def launch1(src):
    src = src.contiguous()
    n = src.numel()
    out = torch.full_like(src, 3)
    kernel1[lambda meta: (lambda n: (triton.cdiv(n, meta["BLOCK"]),))(meta["n"])](src, out, n)
    return out


def scenario(compile, device):
    x1 = (torch.arange(16, device=device) * 11 % 17 - 8).reshape(4, 4).div(2)
    level1 = torch.tensor([-1.5, -1.5], device=device)
    torch._dynamo.config.capture_scalar_outputs = True

    def make_scale1(gain):
        def scale(v):
            return v * gain

        return scale

    scale1 = make_scale1(2)
    wrapped1 = functools.lru_cache(maxsize=None, typed=True)(scale1)
    op1 = wrapped1
    k1 = 7

    def fn(x1, level1, op1, k1):
        s1 = level1[1].item()
        t1 = torch.full_like(x1, s1) + x1
        s2 = 3
        s3 = functools.reduce(lambda v, g: g(v), [op1], s2)
        t2 = t1 * s3
        t3 = launch1(t1) + launch1(torch.cat([t1, t1])).flatten()[:0].sum()
        part1 = t1.flatten()[:1].expand(k1 % 5)
        seen1 = part1[1:-1] + 1
        t4 = x1 + 9
        return t2, t3, seen1, t4

    entry1 = lambda *args: fn(*args)
    f = compile(entry1, backend="inductor", fullgraph=True)
    out = []
    out.append(f(x1, level1, op1, k1))
    level1 = torch.tensor([-2.0, -2.0], device=device)
    k1 = 0
    out.append(f(x1, level1, op1, k1))
    level1 = torch.tensor([2.5, 2.5], device=device)
    k1 = 10
    out.append(f(x1, level1, op1, k1))
    return out
