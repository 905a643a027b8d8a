import functools

import torch
import triton
import triton.language as tl

FUZZ = {"winner": 2}


class Scaler1:
    gain = 3

    def __call__(self, v):
        return v * self.gain


scale1 = Scaler1()


def plus_one1(inner):
    @functools.wraps(inner)
    def outer(*args, **kwargs):
        return inner(*args, **kwargs) + 1

    return outer


wrapped1 = plus_one1(scale1)


@functools.wraps(wrapped1)
def wrapped2(*args, **kwargs):
    return wrapped1(*args, **kwargs) + 1


def prune1(configs, named_args, **kwargs):
    return [c for c in configs if c.kwargs["BIAS"] == 0]


class Tuner:
    def __call__(self, *args, **kwargs):
        return prune1(*args, **kwargs)


hook1 = Tuner()


@triton.autotune(
    configs=[triton.Config({"BLOCK": 16, "BIAS": 100}, num_warps=1), triton.Config({"BLOCK": 32, "BIAS": 0}, num_warps=4), triton.Config({"BLOCK": 16, "BIAS": 0}, num_warps=2)],
    key=["n"],
    prune_configs_by={"early_config_prune": hook1},
)
@triton.jit(debug=True)
def kernel1(src, out, n, row_stride, col_stride, rows, amount, BLOCK: tl.constexpr, BIAS: tl.constexpr):
    r = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None]
    c = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)[None, :]
    offs = r * n + c
    mask = (r < rows) & (c < n)
    v = tl.load(src + r * row_stride + c * col_stride, mask=mask)
    v = v + amount
    v = v + BIAS
    tl.store(out + offs, v, mask=mask)


def launch1(src, amount):
    rows, n = src.shape
    out = src.new_empty(rows, n)
    kernel1[lambda meta: (triton.cdiv(rows, meta["BLOCK"]), triton.cdiv(n, meta["BLOCK"]))](src, out, n, src.stride(0), src.stride(1), rows, amount)
    return out


def scenario(compile, device):
    x1 = (torch.arange(10, device=device) * 11 % 17 - 8).reshape(2, 5).div(2)
    level1 = torch.tensor(0.75, device=device)
    torch._dynamo.config.capture_scalar_outputs = True
    x2 = (torch.arange(10, device=device) * 5 % 17 - 8).reshape(2, 5).div(2).to(torch.float64)
    level2 = torch.tensor([[2.5]], dtype=torch.float16, device=device)

    def fn(x1, level1, x2, level2):
        s1 = float(level1)
        t1 = x1.clamp(max=s1)
        t2 = wrapped2(t1)
        t3 = sum(launch1(x2 * sign, s1) for sign in (1, -1))
        s2 = level2.item()
        s3 = s2 != s2
        s4 = float(s3)
        t4 = x2 + torch.tensor(s4, dtype=x2.dtype, device=x2.device)
        t5 = (t4.sigmoid() + 1) ** (s4 / 16)
        t6 = t4 - 1 if s3 else t4 + 1
        t7 = t6 * s3
        t8 = x1 + 9
        return t2, t3, t5, t7, t8

    inner = compile(fn, backend="inductor")
    entry1 = functools.partial(inner)
    f = compile(entry1, backend="inductor")
    out = []
    out.append(f(x1, level1, x2, level2))
    level1 = torch.tensor(4.0, device=device)
    level2 = torch.tensor([[-1.5]], dtype=torch.float16, device=device)
    out.append(f(x1, level1, x2, level2))
    level1 = torch.tensor(0.5, device=device)
    level2 = torch.tensor([[0.5]], dtype=torch.float16, device=device)
    out.append(f(x1, level1, x2, level2))
    level1 = torch.tensor(-2.0, device=device)
    level2 = torch.tensor([[0.75]], dtype=torch.float16, device=device)
    out.append(f(x1, level1, x2, level2))
    return out
