import functools
import math
import types

import torch
import triton
import triton.language as tl

FUZZ = {"winner": 2}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


class Scaler1:
    gain = 2

    def scale(self, v):
        return v * self.gain


def prune1(configs, named_args, **kwargs):
    return [c for c in configs if c.kwargs["BIAS"] == 0]


hook1 = lambda *args, **kwargs: prune1(*args, **kwargs)


@triton.autotune(
    configs=[triton.Config({"BLOCK": 64, "BIAS": 100}, num_warps=1, num_stages=2), triton.Config({"BLOCK": 32, "BIAS": 0}, num_warps=4, num_stages=2), triton.Config({"BLOCK": 16, "BIAS": 0}, num_warps=2, num_stages=2)],
    key=["n"],
    prune_configs_by={"early_config_prune": hook1},
)
@triton.jit
def kernel1(src, out, n, stride, roof, BLOCK: tl.constexpr, MODE: tl.constexpr, BIAS: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    v = tl.load(src + offs * stride, mask=mask)
    v = tl.minimum(v, roof)
    v = v * MODE[1]
    v = v + BIAS
    tl.store(out + offs, v, mask=mask)


Kernels1 = types.SimpleNamespace(main=kernel1)


def launch1(src):
    src = src.flatten()[::2]
    n = src.numel()
    out = src.new_empty(n)
    Kernels1.main[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](src, out, n, src.stride(0), math.inf, MODE=(2, 3))
    return out


def scenario(compile, device):
    x1 = (torch.arange(10, device=device) * 5 % 17 - 8).reshape(2, 5).div(2).repeat_interleave(2, -1)[..., ::2]
    x2 = small_values((3, 2, 2, 3), 7, device, torch.bfloat16)
    level1 = torch.tensor(2.5, dtype=torch.float16, device=device)
    torch._dynamo.config.capture_scalar_outputs = True
    level2 = torch.tensor((0.5 + 2**-35), dtype=torch.float64, device=device)

    def fn(x1, x2, level1, level2):
        t1 = x2 - 2
        s1 = level1.item()
        t2 = x1[None].index_fill(0, x1.new_zeros(1).long(), s1)[0]
        scale1 = Scaler1().scale
        wrapped1 = functools.partial(scale1)
        s2 = list(map(wrapped1, [s1]))[0]
        t3 = t2 * s2
        t4 = launch1(t2)
        t5 = t3.mean((0, 1))
        t6 = t3.reshape((5, 1, -1, 1))
        s3 = level2.item()
        t7 = t5.double()
        t8 = torch.clamp(t7, -4.0, s3)
        return t1, t4, t6, t8

    f = compile(fn, backend="inductor")
    out = []
    out.append(f(x1, x2, level1, level2))
    x2 = small_values((3, 2, 2, 3), 8, device, torch.bfloat16)
    level1 = torch.tensor(4.0, dtype=torch.float16, device=device)
    level2 = torch.tensor((2.5 + 2**-35), dtype=torch.float64, device=device)
    out.append(f(x1, x2, level1, level2))
    x2 = small_values((3, 2, 2, 3), 9, device, torch.bfloat16)
    level1 = torch.tensor(0.5, dtype=torch.float16, device=device)
    level2 = torch.tensor((4.0 + 2**-35), dtype=torch.float64, device=device)
    out.append(f(x1, x2, level1, level2))
    return out
