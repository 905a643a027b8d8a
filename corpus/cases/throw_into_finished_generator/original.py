import torch
import triton
import triton.language as tl

FUZZ = {"exact": True, "winner": 2}


def prune1(configs, named_args, **kwargs):
    wide = {**named_args, **kwargs}["src"].element_size() > 2
    return [c for c in configs if (c.kwargs["BIAS"] == 0) == wide]


CONFIGS1 = [triton.Config({"BLOCK": 16, "BIAS": 100}, num_warps=1), triton.Config({"BLOCK": 32, "BIAS": 0}, num_warps=4), triton.Config({"BLOCK": 64, "BIAS": 0}, num_warps=2)]


@triton.autotune(
    configs=CONFIGS1,
    key=["n"],
    prune_configs_by={"early_config_prune": prune1},
)
@triton.jit(noinline=False)
def kernel1(src, out, n, flag, BLOCK: tl.constexpr, BIAS: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    v = tl.load(src + offs, mask=mask)
    if flag:
        v = v + 1
    v = v + BIAS
    left = n * 0 + 1
    while left > 0:
        tl.store(out + offs, v, mask=mask)
        left -= 1


def launch1(src):
    src = src.contiguous()
    n = src.numel()
    out = torch.empty_like(src)
    kernel1[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](src=src, out=out, n=n, flag=True)
    return out


log1 = []


def scenario(compile, device):
    x1 = (torch.arange(24, device=device) * 7 % 17 - 8).reshape(3, 8).div(2)
    level1 = torch.tensor((4.0 + 2**-35), dtype=torch.float64, device=device)
    torch._dynamo.config.capture_scalar_outputs = True

    def scale1(v):
        """Multiply by 2."""
        return v * 2

    wrapped1 = compile(scale1, backend="inductor")

    def wrapped2(*args, **kwargs):
        return wrapped1(*args, **kwargs) + 1

    x2 = (torch.arange(24, device=device) * 5 % 17 - 8).reshape(3, 8).div(2)

    def fn(x1, level1, x2):
        s1 = level1.item()
        t1 = x1.double()
        t2 = (t1 >= s1).to(t1.dtype)
        t3 = wrapped2(t1)
        t4 = launch1(x2)
        def steps1(v):
            log1.append("started")
            got = yield v + 1
            yield v * (got or 2)
            return v * 10
        gen1 = steps1(x2)
        try:
            seen1 = list(zip(gen1, range(1)))
        except (StopIteration, ValueError, KeyError, TypeError) as error:
            seen1 = type(error).__name__, getattr(error, "value", None)
        try:
            seen2 = next(gen1, "done")
        except (StopIteration, ValueError, KeyError, TypeError) as error:
            seen2 = type(error).__name__, getattr(error, "value", None)
        try:
            seen3 = gen1.throw(ValueError("stop"))
        except (StopIteration, ValueError, KeyError, TypeError) as error:
            seen3 = type(error).__name__
        try:
            seen4 = next(gen1)
        except (StopIteration, ValueError, KeyError, TypeError) as error:
            seen4 = type(error).__name__, getattr(error, "value", None)
        def bind1(a, /, b, *rest, c=3):
            return a, b, rest, c
        t5 = t4 * 2
        try:
            seen5 = bind1(*[t5, 5, 6])
        except TypeError as error:
            seen5 = type(error).__name__
        t6 = x1 + 9
        return t2, t3, seen1, seen2, seen3, seen4, seen5, t6

    f = compile(fn, backend="inductor", fullgraph=True, dynamic=True)
    out = []
    out.append(f(x1, level1, x2))
    level1 = torch.tensor((-2.0 + 2**-35), dtype=torch.float64, device=device)
    out.append(f(x1, level1, x2))
    return out, log1
