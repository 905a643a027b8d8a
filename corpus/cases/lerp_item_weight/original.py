import functools

import torch
import torch.nn.functional as F
import triton
import triton.language as tl

FUZZ = {"exact": True, "winner": 2}


class Scaler1:
    gain = 3

    def scale(self, v):
        return v * self.gain


def prune1(configs, named_args, **kwargs):
    return configs


CONFIGS1 = [triton.Config({"BLOCK": 16, "BIAS": 0}, num_warps=1), triton.Config({"BLOCK": 32, "BIAS": 0}, num_warps=4)]


@triton.autotune(
    configs=CONFIGS1,
    key=["n"],
    prune_configs_by={"early_config_prune": prune1},
)
@triton.jit
def kernel1(src_base, out_base, n, bias, BLOCK: tl.constexpr, MODE: tl.constexpr, BIAS: tl.constexpr):
    src = tl.make_tensor_descriptor(src_base, [16, 16], [16, 1], [16, 16])
    out = tl.make_tensor_descriptor(out_base, [16, 16], [16, 1], [16, 16])
    v = src.load([0, 0])
    v = v.to(MODE) + 1
    if bias is None:
        v = v + 1
    v = v + BIAS
    out.store([0, 0], v.to(tl.float32))


def launch1(src):
    n = 256
    src = F.pad(src.flatten(), (0, n))[:n].reshape(16, 16) + 1
    out = torch.zeros_like(src)
    kernel1[(1,)](src, out, n, None, MODE=tl.float32)
    return out


def scenario(compile, device):
    x1 = (torch.arange(32, device=device) * 11 % 17 - 8).reshape(4, 8).div(2)
    level1 = torch.tensor(2.5, device=device)
    torch._dynamo.config.capture_scalar_outputs = True
    allocator1 = lambda size, align, stream: torch.empty(size, dtype=torch.int8, device=device)
    triton.set_allocator(allocator1)
    level2 = torch.tensor(4.0, dtype=torch.float64, device=device)
    level3 = torch.tensor(0.75, device=device)

    def fn(x1, level1, level2, level3):
        s1 = float(level1)
        t1 = torch.lerp(x1, x1 * 2, s1)
        scale1 = Scaler1().scale
        @functools.wraps(scale1, updated=())
        def wrapped1(*args, **kwargs):
            return scale1(*args, **kwargs) + 1
        t2 = [g(t1) for g in (wrapped1, wrapped1)][1]
        triton.set_allocator(allocator1)
        t3 = launch1(t1) + launch1(t1)
        s2 = level2.item()
        s3 = s2 * 0
        t4 = x1.masked_fill(x1 > 0, s3)
        t5 = t4.clamp_min(s3)
        s4 = float(level3)
        t6 = t5.clamp(max=s4)
        t7 = x1 + 9
        return t2, t3, t6, t7

    f = compile(fn, backend="inductor")
    out = []
    torch._dynamo.maybe_mark_dynamic(x1, 1)
    out.append(f(x1, level1, level2, level3))
    level1 = torch.tensor(-2.0, device=device)
    level2 = torch.tensor(0.5, dtype=torch.float64, device=device)
    level3 = torch.tensor(3.25, device=device)
    out.append(f(x1, level1, level2, level3))
    level1 = torch.tensor(0.0, device=device)
    level2 = torch.tensor(-2.0, dtype=torch.float64, device=device)
    level3 = torch.tensor(2.5, device=device)
    out.append(f(x1, level1, level2, level3))
    return out
