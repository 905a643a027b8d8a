import functools

import torch
import triton
import triton.language as tl

FUZZ = {"exact": True, "winner": 1}


def prune1(configs, named_args, **kwargs):
    return [c for c in configs if not c.all_kwargs()["BIAS"]]


@triton.autotune(
    configs=[triton.Config({"BLOCK": 16, "BIAS": 100, "TUNED": None}, num_warps=1), triton.Config({"BLOCK": 32, "BIAS": 0, "TUNED": None}, num_warps=4), triton.Config({"BLOCK": 64, "BIAS": 0, "TUNED": None}, num_warps=2)],
    key=["n"],
    prune_configs_by={"early_config_prune": prune1},
)
@triton.jit
def kernel1(src, out, n, side, BLOCK: tl.constexpr, MODE: tl.constexpr, TUNED: tl.constexpr, BIAS: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    v = tl.load(src + offs, mask=mask)
    v = v + tl.load(side).to(tl.float32)
    if MODE == True:
        v = 1 - v
    if TUNED is None:
        v = v + 1
    v = v + BIAS
    tl.store(out + offs, v, mask=mask)


def launch1(src):
    src = src.contiguous()
    n = src.numel()
    whole = src.new_ones(2, n)
    out = whole[1]
    kernel1[lambda meta: (triton.cdiv(n, meta["BLOCK"]), 1, 1)](src, out, n, (src > 0).sum() % 5, MODE=True)
    return (whole[0] + whole[1]).reshape(src.shape)


def scenario(compile, device):
    x1 = (torch.arange(32, device=device) * 3 % 17 - 8).reshape(4, 8).div(2)
    level1 = torch.tensor(4.0, dtype=torch.bfloat16, device=device)
    torch._dynamo.config.capture_scalar_outputs = True

    def scale1(v: int, gain: int = 2, *, bias=1) -> int:
        return v * gain + bias

    def wrapped1(*args, **kwargs):
        wrapped1.calls += 1
        return scale1(*args, **kwargs) + (1 if wrapped1.calls > 1 else -1)

    wrapped1.calls = 0

    def plus_one1(inner):
        @functools.wraps(inner)
        def outer(*args, **kwargs):
            return inner(*args, **kwargs) + 1

        return outer

    class Proxy1:
        def __init__(self, target):
            self.target = target

        def __getattr__(self, name):
            return getattr(self.target, name)

        def __call__(self, *args, **kwargs):
            return self.target(*args, **kwargs) + 1

    def fn(x1, level1):
        s1 = level1.item()
        t1 = x1.clamp_min(s1)
        s2 = functools.reduce(lambda v, g: g(v), [wrapped1], s1)
        t2 = torch.add(t1, s2, alpha=-3)
        t3 = launch1(t2) + launch1(t2)
        def scale2(v, depth=2):
            return v if depth == 1 else v + scale2(v, depth - 1)
        wrapped2 = plus_one1(scale2)
        wrapped3 = Proxy1(wrapped2)
        made1 = wrapped3
        t4 = x1 + 9
        return t3, made1, t4

    f = compile(fn, backend="inductor")

    def run():
        t3, made1, t4 = f(x1, level1)
        seen1 = getattr(made1, "__annotations__", None)
        return t3, seen1, t4

    out = []
    out.append(run())
    level1 = torch.tensor(0.5, dtype=torch.bfloat16, device=device)
    out.append(run())
    level1 = torch.tensor(-2.0, dtype=torch.bfloat16, device=device)
    out.append(run())
    level1 = torch.tensor(2.5, dtype=torch.bfloat16, device=device)
    out.append(run())
    return out
