import functools

import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

FUZZ = {"winner": 0}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


@triton.jit
def helper1(v):
    return v * 2


def prune1(configs, named_args, **kwargs):
    return configs[1:] + configs[1:2]


@triton.autotune(
    configs=[triton.Config({"BLOCK": 16, "BIAS": 100}, num_warps=1), triton.Config({"BLOCK": 32, "BIAS": 0}, num_warps=4), triton.Config({"BLOCK": 64, "BIAS": 0}, num_warps=2)],
    key=["n"],
    prune_configs_by={"early_config_prune": prune1},
)
@triton.jit(do_not_specialize=["step"])
def kernel1(src, out, n, step, amount, BLOCK: tl.constexpr, BIAS: tl.constexpr):
    i = tl.arange(0, 16)
    v = tl.load(src + i[:, None] * 16 + i[None, :])
    v = helper1(v)
    v = v + step.to(tl.float32)
    v = v + amount
    v = v + BIAS
    out.store([0, 0], v.to(tl.float32))


Kernels1 = {"main": kernel1}


def launch1(src, amount):
    n = 256
    src = F.pad(src.flatten(), (0, n))[:n].reshape(16, 16) + 1
    out = torch.zeros_like(src)
    Kernels1["main"][lambda meta, n=n: (1,)](src, TensorDescriptor.from_tensor(out, [16, 16]), n, 1, amount)
    return out


def scenario(compile, device):
    x1 = (torch.arange(24, device=device) * 3 % 17 - 8).reshape(4, 6).div(2)
    x2 = small_values((2, 3, 5, 2), 33, device)
    level1 = torch.tensor([4.0], device=device)
    torch._dynamo.config.capture_scalar_outputs = True
    x3 = small_values((3, 3, 2, 9), 18, device).contiguous(memory_format=torch.channels_last)

    def fn(x1, x2, level1, x3):
        t1 = torch.pow(x2, 1)
        s1 = level1.item()
        t2 = x1.clamp(max=s1)
        def scale1(v):
            """Multiply by 2."""
            return v * 2
        def plus_one1(inner):
            @functools.wraps(inner)
            def outer(*args, **kwargs):
                return inner(*args, **kwargs) + 1

            return outer
        wrapped1 = plus_one1(scale1)
        t3 = {"go": wrapped1}["go"](t2)
        seen1 = getattr(wrapped1, "__name__", None)
        t4 = launch1(t3, s1) - launch1(t3, -s1)
        t5 = F.logsigmoid(x3)
        t6 = t5.sum(-2, dtype=torch.float64)
        return t1, seen1, t4, t5, t6

    f = compile(fn, backend="inductor")
    out = []
    out.append(f(x1, x2, level1, x3))
    x1 = (torch.arange(36, device=device) * 11 % 17 - 8).reshape(4, 9).div(2)
    x2 = small_values((2, 3, 5, 2), 34, device)
    level1 = torch.tensor([1.0], device=device)
    x3 = small_values((3, 3, 2, 9), 19, device).contiguous(memory_format=torch.channels_last)
    out.append(f(x1, x2, level1, x3))
    x1 = (torch.arange(24, device=device) * 3 % 17 - 8).reshape(4, 6).div(2)
    x2 = small_values((2, 3, 5, 2), 35, device)
    level1 = torch.tensor([-1.5], device=device)
    x3 = small_values((3, 3, 2, 9), 20, device).contiguous(memory_format=torch.channels_last)
    out.append(f(x1, x2, level1, x3))
    return out
