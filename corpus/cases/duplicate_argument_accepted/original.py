import functools

import torch
import torch.nn.functional as F
import triton
import triton.language as tl

FUZZ = {"exact": True, "winner": 0}


def scale1(v):
    """Multiply by 2."""
    return v * 2


class Shifted1:
    def __init__(self, inner):
        self.inner = inner

    def __call__(self, *args, **kwargs):
        return self.inner(*args, **kwargs) + 1


@triton.jit
def helper1(v):
    return v * 2


def prune1(configs, named_args, **kwargs):
    return list(reversed(configs))[:2]


@functools.wraps(prune1)
def hook1(*args, **kwargs):
    return prune1(*args, **kwargs)


CONFIGS1 = [triton.Config({"BLOCK": 16, "BIAS": 100}, num_warps=1), triton.Config({"BLOCK": 32, "BIAS": 0}, num_warps=4), triton.Config({"BLOCK": 16, "BIAS": 0}, num_warps=2)]


@triton.autotune(
    configs=CONFIGS1,
    key=["n"],
    prune_configs_by={"early_config_prune": hook1},
)
@triton.jit
def kernel1(src, out, n, row_stride, col_stride, rows, BLOCK: tl.constexpr, BIAS: tl.constexpr):
    r = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None]
    c = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)[None, :]
    offs = r * n + c
    mask = (r < rows) & (c < n)
    v = tl.load(src + r * row_stride + c * col_stride, mask=mask)
    v = helper1(v)
    v = v + BIAS
    tl.store(out + offs, v, mask=mask)


def launch1(src):
    rows, n = src.shape
    out = src.new_empty(rows, n)
    kernel1[lambda meta: (triton.cdiv(rows, meta["BLOCK"]), triton.cdiv(n, meta["BLOCK"]))](src, out, n, src.stride(0), src.stride(1), rows)
    return out


def plus_one1(inner):
    @functools.wraps(inner)
    def outer(*args, **kwargs):
        return inner(*args, **kwargs) + 1

    return outer


def bind1(a, b, *rest, **extra):
    return a, b, rest, list(extra.items())


def scenario(compile, device):
    x1 = (torch.arange(7, device=device) * 11 % 17 - 8).reshape(1, 7).div(2).repeat_interleave(2, -1)[..., ::2]
    level1 = torch.tensor(3.25, device=device)
    torch._dynamo.config.capture_scalar_outputs = True

    def fn(x1, level1):
        s1 = level1.item()
        t1 = F.pad(x1[None], (1, -1), value=s1)[0]
        wrapped1 = Shifted1(scale1)
        @functools.wraps(wrapped1)
        def wrapped2(*args, **kwargs):
            return wrapped1(*args, **kwargs) + 1
        t2 = wrapped2(t1)
        wrapped3 = plus_one1(launch1)
        t3 = wrapped3(t2)
        t4 = t3 * 2
        try:
            seen1 = bind1(*[t4, 5, 6], z=7, b=9)
        except TypeError as error:
            seen1 = type(error).__name__
        t5 = x1 + 9
        return seen1, t5

    class Runner:
        def step(self, *args):
            return fn(*args)

    entry1 = Runner().step

    f = compile(entry1, backend="inductor")
    out = []
    out.append(f(x1, level1))
    level1 = torch.tensor(-1.5, device=device)
    out.append(f(x1, level1))
    return out
