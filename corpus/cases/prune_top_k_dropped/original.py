import functools

import torch
import torch.nn.functional as F
import triton
import triton.language as tl

FUZZ = {"winner": 2}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


@triton.jit
def fetch1(pointer, offs, mask):
    return tl.load(pointer + offs, mask=mask)


def estimate1(BIAS, num_warps, **kwargs):
    return BIAS + num_warps


def prune1(configs, named_args, **kwargs):
    return configs[1:]


@triton.autotune(
    configs=[triton.Config({"BLOCK": 16, "BIAS": -100}, num_warps=1, num_stages=2), triton.Config({"BLOCK": 32, "BIAS": 100}, num_warps=4, num_stages=2), triton.Config({"BLOCK": 64, "BIAS": 0}, num_warps=2, num_stages=2), triton.Config({"BLOCK": 16, "BIAS": 0}, num_warps=4, num_stages=2)],
    key=["n"],
    restore_value=["out"],
    prune_configs_by={"perf_model": estimate1, "top_k": 2, "early_config_prune": prune1},
)
@triton.heuristics({"SCALE": lambda args: 2 if args["n"] % 2 else 1})
@triton.jit
def kernel1(src, out, n, BLOCK: tl.constexpr, BIAS: tl.constexpr, SCALE: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    v = fetch1(src, offs, mask)
    v = v + 1
    v = v + BIAS
    v = v * SCALE
    tl.store(out + offs, v, mask=mask)


def launch1(src):
    src = src.contiguous()
    n = src.numel()
    out = src
    kernel1[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](src, out, n)
    return out + 1


def scale2(v: int, gain: int = 3, *, bias=1) -> int:
    return v * gain + bias


def scenario(compile, device):
    x2 = small_values((2, 6, 8), 2, device, torch.bfloat16)
    x3 = small_values((8, 8), 73, device, torch.int64).gt(0)
    x4 = small_values((6, 8), 75, device, torch.bfloat16)
    x5 = small_values((4, 3), 34, device, torch.bfloat16)
    level1 = torch.tensor(0.75, dtype=torch.float16, device=device)
    torch._dynamo.config.capture_scalar_outputs = True
    x7 = (torch.arange(24, device=device) * 5 % 17 - 8).reshape(4, 6).div(2)
    x8 = small_values((2, 5, 8), 72, device, torch.bfloat16).repeat_interleave(2, 0)[1::2]
    x9 = small_values((3, 2, 9), 18, device)
    x10 = small_values((5, 8), 94, device, torch.bfloat16)

    def fn(x2, x3, x4, x5, level1, x7, x8, x9, x10):
        t1 = (x2.abs() + 1).sqrt()
        t2 = x3 * 1.5
        t3 = x4.as_strided_scatter(x5, (4, 3), (2, 9))
        t4, t5 = t2.split([3, 5], -1)
        s1 = level1.item()
        t6 = torch.add(t1, s1, alpha=-3)
        def scale1(v):
            """Multiply by 3."""
            return v * 3
        def wrapped1(*args, **kwargs):
            return scale1(*args, **kwargs) + 1

        functools.update_wrapper(wrapped1, scale1)
        t7 = list(map(wrapped1, [t3]))[0]
        @functools.wraps(launch1)
        def wrapped2(*args, **kwargs):
            return launch1(*args, **kwargs) + 1
        t8 = wrapped2(x7)
        t9 = F.lp_pool2d((x8.abs() + 0.25), 2, 2, ceil_mode=True)
        t10 = torch.nansum(t9, 0, keepdim=True)
        t11 = (x8 > 2.5).any(1, keepdim=True)
        t12 = (x9 * 4 + -200).log_softmax(-1)
        t13 = t12.view((9, -1))
        t14 = F.max_pool2d(t12, (2, 2), padding=(0, 1), ceil_mode=True)
        t15 = torch.where(x8 <= 0, x8, x10)
        t16 = t15.clamp(max=2)
        seen1 = getattr(scale2, "__wrapped__", None) is scale2
        return t2, t4, t5, t6, t7, t8, t9, t10, t11, t13, t14, t16, seen1

    f = compile(fn, backend="inductor")
    out = []
    out.append(f(x2, x3, x4, x5, level1, x7, x8, x9, x10))
    x2 = small_values((2, 6, 8), 3, device, torch.bfloat16)
    x3 = small_values((8, 8), 74, device, torch.int64).gt(0)
    x4 = small_values((6, 8), 76, device, torch.bfloat16)
    level1 = torch.tensor(-2.0, dtype=torch.float16, device=device)
    x8 = small_values((2, 5, 8), 73, device, torch.bfloat16).repeat_interleave(2, 0)[1::2]
    x9 = small_values((3, 2, 9), 19, device)
    out.append(f(x2, x3, x4, x5, level1, x7, x8, x9, x10))
    x2 = small_values((2, 6, 8), 4, device, torch.bfloat16)
    x3 = small_values((8, 8), 75, device, torch.int64).gt(0)
    x4 = small_values((6, 8), 77, device, torch.bfloat16)
    level1 = torch.tensor(0.5, dtype=torch.float16, device=device)
    x8 = small_values((2, 5, 8), 74, device, torch.bfloat16).repeat_interleave(2, 0)[1::2]
    x9 = small_values((3, 2, 9), 20, device)
    out.append(f(x2, x3, x4, x5, level1, x7, x8, x9, x10))
    x2 = small_values((2, 6, 8), 5, device, torch.bfloat16)
    x3 = small_values((8, 8), 76, device, torch.int64).gt(0)
    x4 = small_values((6, 8), 78, device, torch.bfloat16)
    level1 = torch.tensor(1.0, dtype=torch.float16, device=device)
    x8 = small_values((2, 5, 8), 75, device, torch.bfloat16).repeat_interleave(2, 0)[1::2]
    x9 = small_values((3, 2, 9), 21, device)
    out.append(f(x2, x3, x4, x5, level1, x7, x8, x9, x10))
    return out, x7
