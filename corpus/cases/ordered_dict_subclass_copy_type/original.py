import collections
import copy
import weakref

import torch
import triton
import triton.language as tl

FUZZ = {"exact": True, "winner": 1}


SHIFT2 = tl.constexpr("on")


def estimate1(BIAS, **kwargs):
    return BIAS


class Tuner:
    def hook(self, *args, **kwargs):
        return estimate1(*args, **kwargs)


hook1 = Tuner().hook


def prune1(configs, named_args, **kwargs):
    return configs[1:]


class Tuner:
    def hook(self, *args, **kwargs):
        return prune1(*args, **kwargs)


hook2 = Tuner().hook


CONFIGS1 = [triton.Config({"BLOCK": 16, "BIAS": -100}, num_warps=1), triton.Config({"BLOCK": 32, "BIAS": 100}, num_warps=4), triton.Config({"BLOCK": 64, "BIAS": 0}, num_warps=2), triton.Config({"BLOCK": 16, "BIAS": 0}, num_warps=4)]


@triton.autotune(
    configs=CONFIGS1,
    key=["n"],
    prune_configs_by={"perf_model": hook1, "top_k": 0.7, "early_config_prune": hook2},
)
@triton.jit
def kernel1(src, out, n, derived, BLOCK: tl.constexpr, BIAS: tl.constexpr, MODE: tl.constexpr = 2):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    v = tl.load(src + offs, mask=mask)
    v = v + derived
    v = v * MODE
    if SHIFT2 == "on":
        v = 1 - v
    v = v + BIAS
    tl.store(out + offs, v, mask=mask & (offs % 3 != 1))


def launch1(src):
    src = src.contiguous()
    n = src.numel()
    out = src.clone()
    kernel1[lambda meta: (triton.cdiv(n, meta["BLOCK"]), 1, 1)](src, out, n, n % 8 / 4)
    return out


def scenario(compile, device):
    x1 = (torch.arange(32, device=device) * 3 % 17 - 8).reshape(4, 8).div(2)

    def wrapped1(*args, **kwargs):
        wrapped1.calls += 1
        return launch1(*args, **kwargs) + (1 if wrapped1.calls > 1 else -1)

    wrapped1.calls = 0

    class Custom1(collections.OrderedDict):
        def __setitem__(self, key, item):
            super().__setitem__(key, item * 2)

    class Holder1:
        level = Custom1(a=1, b=2)

    holder1 = weakref.ref(Holder1)

    given1 = holder1

    def fn(x1, given1):
        t1 = wrapped1(x1) + wrapped1(x1)
        box1 = given1().level
        try:
            seen2 = box1.copy()
            seen2["z"] = 0
        except (LookupError, ValueError, RuntimeError, StopIteration) as error:
            seen2 = type(error).__name__
        try:
            seen3 = box1.copy()
            seen3["z"] = 0
        except (LookupError, ValueError, RuntimeError, StopIteration) as error:
            seen3 = type(error).__name__
        try:
            seen4 = box1.copy()
            seen4["z"] = 0
        except (LookupError, ValueError, RuntimeError, StopIteration) as error:
            seen4 = type(error).__name__
        try:
            seen5 = box1.copy()
            seen5["z"] = 0
        except (LookupError, ValueError, RuntimeError, StopIteration) as error:
            seen5 = type(error).__name__
        seen6 = box1, x1 + (len(box1) + 1)
        t2 = x1 + 9
        return t1, seen2, seen3, seen4, seen5, seen6, t2

    f = compile(fn, backend="eager", fullgraph=True)

    def run():
        t1, seen2, seen3, seen4, seen5, seen6, t2 = f(x1, given1)
        seen1 = copy.copy(given1().level)
        return t1, seen1, seen2, seen3, seen4, seen5, seen6, t2

    out = []
    out.append(run())
    out.append(run())
    out.append(run())
    out.append(run())
    return out
