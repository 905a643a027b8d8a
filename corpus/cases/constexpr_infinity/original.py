import torch
import triton
import triton.language as tl

FUZZ = {"exact": True, "winner": 2}


SHIFT2 = tl.constexpr(float("-inf"))


def prune1(configs, named_args, **kwargs):
    return configs[1:]


@triton.autotune(
    configs=[triton.Config({"BLOCK": 16, "BIAS": 100}, num_warps=1), triton.Config({"BLOCK": 32, "BIAS": 0}, num_warps=4), triton.Config({"BLOCK": 64, "BIAS": 0}, num_warps=2)],
    key=["n"],
    prune_configs_by={"early_config_prune": prune1},
)
@triton.jit
def kernel1(src, out, n, BLOCK: tl.constexpr, BIAS: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    v = tl.load(src + offs, mask=mask)
    for _ in range(n % 3):
        v = v + 1
    v = tl.maximum(v, SHIFT2) + 1
    v = v + BIAS
    tl.store(out + offs, v, mask=mask)


def launch1(src):
    src = src.contiguous()
    n = src.numel()
    out = torch.empty_like(src)
    kernel1[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](src=src, out=out, n=n)
    return out


def scenario(compile, device):
    x1 = (torch.arange(3, device=device) * 11 % 17 - 8).reshape(3, 1).div(2)

    def fn(x1):
        t1 = launch1(x1)
        t2 = x1 + 9
        return t1, t2

    f = compile(fn, backend="inductor", fullgraph=True, dynamic=True)
    out = []
    out.append(f(x1))
    out.append(f(x1))
    out.append(f(x1))
    return out
