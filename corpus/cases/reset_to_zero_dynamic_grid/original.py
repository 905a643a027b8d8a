import torch
import triton
import triton.language as tl

FUZZ = {"exact": True, "winner": 0}


import triton.language as SHIFT1
CONFIGS1 = [triton.Config({"BLOCK": 16}, num_warps=1, maxnreg=128), triton.Config({"BLOCK": 32}, num_warps=4, maxnreg=128)]


class Kernels1:
    @triton.autotune(
        configs=CONFIGS1,
        key=["n"],
        reset_to_zero=["count"],
    )
    @triton.jit
    def kernel1(src, out, count, n, BLOCK: tl.constexpr):
        offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        mask = offs < n
        v = tl.load(src + offs, mask=mask)
        v = v.to(tl.float32)
        v = SHIFT1.abs(v)
        tl.store(out + offs, v, mask=mask)
        tl.atomic_xor(count + offs * 0, offs % 7 + 1, mask=mask)


@torch.library.triton_op("case::launch1", mutates_args=())
def launch1(src: torch.Tensor) -> torch.Tensor:
    src = src.contiguous()
    n = src.numel()
    out = torch.empty_like(src)
    count = torch.zeros((), dtype=torch.int32, device=src.device)
    torch.library.wrap_triton(Kernels1.kernel1).run(src, out, count=count, n=n, grid=lambda meta: (triton.cdiv(n, meta["BLOCK"]),), warmup=False)
    return out + count % 8


def scenario(compile, device):
    x1 = (torch.arange(24, device=device) * 3 % 17 - 8).reshape(4, 6).div(2)
    x2 = (torch.arange(24, device=device) * 7 % 17 - 8).reshape(4, 6).div(2).to(torch.float16)

    def fn(x1, x2):
        t1 = sum(launch1(x2 * sign) for sign in (1, -1))
        t2 = x1 + 9
        return t1, t2

    f = compile(fn, backend="inductor", fullgraph=True)
    out = []
    out.append(f(x1, x2))
    x1 = (torch.arange(35, device=device) * 7 % 17 - 8).reshape(5, 7).div(2)
    x2 = (torch.arange(35, device=device) * 11 % 17 - 8).reshape(5, 7).div(2).to(torch.float16)
    out.append(f(x1, x2))
    x1 = (torch.arange(24, device=device) * 3 % 17 - 8).reshape(4, 6).div(2)
    x2 = (torch.arange(24, device=device) * 3 % 17 - 8).reshape(4, 6).div(2).to(torch.float16)
    out.append(f(x1, x2))
    x1 = (torch.arange(50, device=device) * 5 % 17 - 8).reshape(5, 10).div(2)
    x2 = (torch.arange(50, device=device) * 3 % 17 - 8).reshape(5, 10).div(2).to(torch.float16)
    out.append(f(x1, x2))
    return out
