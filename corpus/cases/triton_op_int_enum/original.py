import enum
import functools

import torch
import triton
import triton.language as tl

FUZZ = {"exact": True, "winner": 2}


class Scaler1Base:
    gain = 2

    def scale(self, v):
        return v * self.gain

class Scaler1(Scaler1Base):
    def scale(self, v):
        return super().scale(v) + 1


scale1 = Scaler1().scale


def wrapped1(*args, **kwargs):
    return scale1(*args, **kwargs) + 1

functools.update_wrapper(wrapped1, scale1)


class Mode1(enum.IntEnum):
    KEEP = 0
    FLIP = 2


def prune1(configs, named_args, **kwargs):
    return [c for c in configs if c.kwargs["BIAS"] == 0]


@triton.autotune(
    configs=[triton.Config({"BLOCK": 16, "BIAS": 100}, num_warps=1), triton.Config({"BLOCK": 32, "BIAS": 0}, num_warps=4), triton.Config({"BLOCK": 64, "BIAS": 0}, num_warps=2)],
    key=["n"],
    prune_configs_by={"early_config_prune": prune1},
)
@triton.jit
def _kernel1(src, out, n, BLOCK: tl.constexpr, MODE: tl.constexpr, BIAS: tl.constexpr):
    tl.static_assert(BLOCK >= 16, "too small\nuse 16 or more")
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    v = tl.load(src + offs, mask=mask)
    if MODE == 2:
        v = 1 - v
    v = v + 1
    v = v + BIAS
    tl.store(out + offs, v, mask=mask)


@torch.library.triton_op("case::launch1", mutates_args=())
def launch1(src: torch.Tensor) -> torch.Tensor:
    src = src.contiguous()
    n = src.numel()
    out = torch.empty_like(src)
    torch.library.wrap_triton(_kernel1)[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](src, out, n, MODE=Mode1.FLIP)
    return out


def scenario(compile, device):
    x1 = (torch.arange(24, device=device) * 11 % 17 - 8).reshape(3, 8).div(2)
    level1 = torch.tensor(-0.0, dtype=torch.float64)
    torch._dynamo.config.capture_scalar_outputs = True

    def fn(x1, level1):
        s1 = level1.item()
        t1 = torch.full_like(x1, s1) + x1
        s2 = getattr(wrapped1, "__wrapped__", wrapped1)(s1)
        t2 = (t1 >= s2).to(t1.dtype)
        t3 = launch1(t1)
        t4 = x1 + 9
        return t2, t3, t4

    f = compile(fn, backend="inductor")
    out = []
    out.append(f(x1, level1))
    level1 = torch.tensor(-1.5, dtype=torch.float64)
    out.append(f(x1, level1))
    level1 = torch.tensor(0.0, dtype=torch.float64)
    out.append(f(x1, level1))
    return out
