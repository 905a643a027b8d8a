import contextlib

import torch
import triton
import triton.language as tl

FUZZ = {"exact": True, "winner": 0}


def scale1(v: int, gain: int = 3, *, bias=1) -> int:
    return v * gain + bias


@contextlib.contextmanager
def scope1():
    yield


wrapped1 = scope1()(scale1)


@contextlib.contextmanager
def scope2():
    yield


wrapped2 = scope2()(wrapped1)
from triton.language import maximum as SHIFT1


@triton.jit
def helper1_impl(v):
    return v * 2


helper1 = helper1_impl


def prune1(configs, named_args, **kwargs):
    return [configs[-1]]


@triton.autotune(
    configs=[triton.Config({"BLOCK": 16, "BIAS": 100}, num_warps=1), triton.Config({"BLOCK": 32, "BIAS": 0}, num_warps=4), triton.Config({"BLOCK": 64, "BIAS": 0}, num_warps=2)],
    key=["n"],
    prune_configs_by={"early_config_prune": prune1},
)
@triton.jit(do_not_specialize=["step"])
def kernel1(src, out, n, step, BLOCK: tl.constexpr, BIAS: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    v = tl.load(src + offs, mask=mask)
    v = v + step.to(tl.float32)
    v = SHIFT1(v, 0)
    v = helper1(v)
    v = v + BIAS
    tl.store(out + offs, v, mask=mask)


@torch.library.triton_op("case::launch1", mutates_args=())
def launch1(src: torch.Tensor) -> torch.Tensor:
    src = src.contiguous()
    n = src.numel()
    out = torch.empty_like(src)
    torch.library.wrap_triton(kernel1)[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](src, out, n, 1)
    return out


def scenario(compile, device):
    x1 = (torch.arange(18, device=device) * 3 % 17 - 8).reshape(3, 6).div(2).t().contiguous().t()
    level1 = torch.tensor([(0.5 + 2**-35), (0.5 + 2**-35)], dtype=torch.float64, device=device)
    torch._dynamo.config.capture_scalar_outputs = True
    log1 = []

    class Scope1:
        def __init__(self, v):
            self.v = v

        def __enter__(self):
            log1.append("enter")
            return self.v + 1

        def __exit__(self, kind, error, trace):
            log1.append(kind and kind.__name__)
            return False

    def fn(x1, level1, log1):
        s1 = level1.tolist()[0]
        t1 = x1.double()
        t2 = t1 + s1
        s2 = wrapped2(s1)
        t3 = t1.new_full(t1.shape, s2)
        t4 = launch1(t3)
        try:
            with torch.no_grad():
                with Scope1(t4):
                    seen1 = t4 * 2
                    raise KeyError
        except Exception as error:
            seen1 = len(error.args)
        t5 = x1 + 9
        return t2, seen1, t5

    f = compile(fn, backend="inductor")
    out = []
    out.append(f(x1, level1, log1))
    level1 = torch.tensor([(2.5 + 2**-35), (2.5 + 2**-35)], dtype=torch.float64, device=device)
    out.append(f(x1, level1, log1))
    level1 = torch.tensor([(1.0 + 2**-35), (1.0 + 2**-35)], dtype=torch.float64, device=device)
    out.append(f(x1, level1, log1))
    level1 = torch.tensor([(4.0 + 2**-35), (4.0 + 2**-35)], dtype=torch.float64, device=device)
    out.append(f(x1, level1, log1))
    return out, log1
