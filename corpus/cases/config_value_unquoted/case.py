import torch
import triton
import triton.language as tl


@triton.autotune(
    configs=[triton.Config({"BLOCK": 16, "TUNED": "on"}), triton.Config({"BLOCK": 32, "TUNED": "on"})],
    key=["n"],
)
@triton.jit
def kernel(n, BLOCK: tl.constexpr, TUNED: tl.constexpr):
    pass


def launch(src):
    kernel[(1,)](src.numel())


def scenario(compile, device):
    x = torch.ones(2, device=device)

    def fn(x):
        t = launch(x)

    compile(fn, backend="eager")(x)
