import functools

import torch
import torch.nn.functional as F
import triton
import triton.language as tl

FUZZ = {"winner": 0}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


SHIFT1: tl.constexpr = tl.constexpr(3)


def prune1(configs, named_args, **kwargs):
    return configs


CONFIGS1 = [triton.Config({"BLOCK": 16, "BIAS": 0}, num_warps=1), triton.Config({"BLOCK": 32, "BIAS": 0}, num_warps=4)]


@triton.autotune(
    configs=CONFIGS1,
    key=["n"],
    prune_configs_by={"early_config_prune": prune1},
)
@triton.jit(do_not_specialize=["step"])
def kernel1(src, out, n, step, BLOCK: tl.constexpr, BIAS: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    v = tl.load(src + offs, mask=mask)
    v = v + step.to(tl.float32)
    v = v + SHIFT1
    v = v + BIAS
    tl.store(out + offs, v, mask=mask)


def launch1(src):
    src = src.contiguous()
    n = src.numel()
    out = torch.empty_like(src)
    kernel1[lambda meta: (lambda n: (triton.cdiv(n, meta["BLOCK"]),))(meta["n"])](src, out, n, 1)
    return out


def scenario(compile, device):
    x1 = (torch.arange(3, device=device) * 5 % 17 - 8).reshape(3, 1).div(2)
    x2 = small_values((1, 5, 5), 62, device).movedim(0, -1).contiguous().movedim(-1, 0)
    level1 = torch.tensor((0.75 + 2**-35), dtype=torch.float64, device=device)
    torch._dynamo.config.capture_scalar_outputs = True

    class Scaler1:
        gain = 2

        @functools.lru_cache(maxsize=4)
        def scale(self, v):
            return v * self.gain

    scale1 = Scaler1().scale

    @functools.wraps(scale1)
    def wrapped1(*args, **kwargs):
        return scale1(*args, **kwargs) + 1

    wrapped2 = torch.jit.script_if_tracing(lambda *args: wrapped1(*args) + 1)

    def plus_one1(inner):
        @functools.wraps(inner)
        def outer(*args, **kwargs):
            return inner(*args, **kwargs) + 1

        return outer

    wrapped3 = plus_one1(wrapped2)
    x3 = (torch.arange(3, device=device) * 5 % 17 - 8).reshape(3, 1).div(2)
    x4 = small_values((2, 2, 4, 4), 51, device)

    def fn(x1, x2, level1, x3, x4):
        t1 = x2.flip((0, -1))
        s1 = level1.item()
        t2 = x1.double()
        t3 = t2 + s1
        s2 = 2
        s3 = wrapped3(s2)
        t4 = t2 + torch.tensor(s3, dtype=t2.dtype, device=t2.device)
        t5 = launch1(x3)
        t6 = t5.sum(0, dtype=torch.float32)
        t7 = F.pixel_shuffle(x4.repeat(1, 4, 1, 1)[..., :3, :3], 2)
        return t1, t3, t4, t6, t7

    f = compile(fn, backend="inductor", dynamic=False)
    out = []
    out.append(f(x1, x2, level1, x3, x4))
    x2 = small_values((1, 5, 5), 63, device).movedim(0, -1).contiguous().movedim(-1, 0)
    level1 = torch.tensor((4.0 + 2**-35), dtype=torch.float64, device=device)
    x3 = (torch.arange(3, device=device) * 5 % 17 - 8).reshape(3, 1).div(2)
    x4 = small_values((2, 2, 4, 4), 52, device)
    out.append(f(x1, x2, level1, x3, x4))
    x2 = small_values((1, 5, 5), 64, device).movedim(0, -1).contiguous().movedim(-1, 0)
    level1 = torch.tensor((2.5 + 2**-35), dtype=torch.float64, device=device)
    x3 = (torch.arange(3, device=device) * 3 % 17 - 8).reshape(3, 1).div(2)
    x4 = small_values((2, 2, 4, 4), 53, device)
    out.append(f(x1, x2, level1, x3, x4))
    return out
