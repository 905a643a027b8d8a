import torch
import triton
import triton.language as tl

FUZZ = {"winner": 0}


def prune1(configs, named_args, **kwargs):
    return [c for c in configs if c.kwargs["BIAS"] == 0]


CONFIGS1 = [triton.Config({"BLOCK": 16, "BIAS": 100, "TUNED": True}, num_warps=1), triton.Config({"BLOCK": 32, "BIAS": 0, "TUNED": True}, num_warps=4), triton.Config({"BLOCK": 64, "BIAS": 0, "TUNED": True}, num_warps=2)]


@triton.autotune(
    configs=CONFIGS1,
    key=["n"],
    prune_configs_by={"early_config_prune": prune1},
)
@triton.jit
def kernel1(src, out, n, BLOCK: tl.constexpr, MODE: tl.constexpr, TUNED: tl.constexpr, BIAS: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    v = tl.load(src + offs, mask=mask)
    v = v.to(tl.float32)
    if MODE == "it's":
        v = 1 - v
    if TUNED:
        v = v + 1
    v = v + BIAS
    tl.store(out + offs, v, mask=mask)


def launch1(src):
    src = src.contiguous()
    n = src.numel()
    out = torch.empty_like(src)
    kernel1.run(src, out, n, MODE="it's", grid=lambda meta: (triton.cdiv(n, meta["BLOCK"]),), warmup=False)
    return out


def scenario(compile, device):
    x1 = (torch.arange(32, device=device) * 7 % 17 - 8).reshape(4, 8).div(2)
    x2 = (torch.arange(32, device=device) * 7 % 17 - 8).reshape(4, 8).div(2).to(torch.bfloat16)

    def fn(x1, x2):
        t1 = sum(launch1(x2 * sign) for sign in (1, -1))
        t2 = x1 + 9
        return t1, t2

    f = compile(fn, backend="inductor", fullgraph=True)
    out = []
    out.append(f(x1, x2))
    x2 = (torch.arange(32, device=device) * 11 % 17 - 8).reshape(4, 8).div(2).to(torch.bfloat16)
    out.append(f(x1, x2))
    x2 = (torch.arange(32, device=device) * 7 % 17 - 8).reshape(4, 8).div(2).to(torch.bfloat16)
    out.append(f(x1, x2))
    x2 = (torch.arange(32, device=device) * 11 % 17 - 8).reshape(4, 8).div(2).to(torch.bfloat16)
    out.append(f(x1, x2))
    return out
