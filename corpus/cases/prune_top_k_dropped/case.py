import torch
import triton
import triton.language as tl


@triton.autotune(
    configs=[triton.Config({"VALUE": 100}), triton.Config({"VALUE": 1})],
    key=[],
    prune_configs_by={"perf_model": lambda **kwargs: kwargs["VALUE"], "top_k": 1},
)
@triton.jit
def fill(out, VALUE: tl.constexpr, num_warps: tl.constexpr):
    tl.store(out, VALUE)


@torch.library.triton_op("case::filled", mutates_args=())
def filled(x: torch.Tensor) -> torch.Tensor:
    out = torch.empty_like(x)
    torch.library.wrap_triton(fill)[(1,)](out)
    return out


def scenario(compile, device):
    return compile(lambda x: filled(x), backend="aot_eager")(torch.zeros(1, device=device))
