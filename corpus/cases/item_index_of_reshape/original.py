import torch
import triton
import triton.language as tl

FUZZ = {"exact": True, "winner": 0}


@triton.jit
def fetch1(pointer, offs, mask):
    return tl.load(pointer + offs, mask=mask)


SHIFT1 = tl.constexpr(3)


def prune1(configs, named_args, **kwargs):
    kept = configs.copy()
    kept.remove(configs[0])
    return kept


CONFIGS1 = [triton.Config({"BLOCK": 16, "BIAS": 100}, num_warps=1, num_stages=2), triton.Config({"BLOCK": 32, "BIAS": 0}, num_warps=4, num_stages=2), triton.Config({"BLOCK": 64, "BIAS": 0}, num_warps=2, num_stages=2)]


@triton.autotune(
    configs=CONFIGS1,
    key=["n"],
    prune_configs_by={"early_config_prune": prune1},
)
@triton.jit
def kernel1(src, out, n, BLOCK: tl.constexpr, BIAS: tl.constexpr):
    # größe: ≥ 16
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    v = fetch1(src, offs, mask)
    v = v + SHIFT1
    v = v + BIAS
    tl.store(out + offs, v, mask=mask)


def launch1(src):
    src = src.contiguous()
    n = src.numel()
    out = torch.empty_like(src)
    kernel1[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](src, out, n)
    return out


def scenario(compile, device):
    x1 = (torch.arange(16, device=device) * 3 % 17 - 8).reshape(4, 4).div(2)
    level1 = torch.tensor(3.25)
    torch._dynamo.config.capture_scalar_outputs = True
    level2 = torch.tensor(3)

    def fn(x1, level1, level2):
        s1 = level1.item()
        t1 = s1 - x1
        t2 = launch1(t1)
        s2 = level2.item()
        part1 = t1.flatten()[s2 % t1.numel()][None]
        seen1 = part1.sum()
        t3 = t1 * s2
        t4 = torch.add(t1, t1, alpha=s2)
        t5 = x1 + 9
        return t2, seen1, t3, t4, t5

    f = compile(fn, backend="inductor")
    out = []
    out.append(f(x1, level1, level2))
    level1 = torch.tensor(1.0)
    level2 = torch.tensor(-5)
    out.append(f(x1, level1, level2))
    return out
