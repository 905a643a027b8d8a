import enum

import torch
import triton
import triton.language as tl


class Mode(enum.IntEnum):
    FLIP = 2


@triton.jit
def kernel(MODE: tl.constexpr):
    pass


@torch.library.triton_op("case::launch", mutates_args=())
def launch() -> torch.Tensor:
    torch.library.wrap_triton(kernel)[(1,)](MODE=Mode.FLIP)


def scenario(compile, device):
    def fn():
        t = launch()

    compile(fn, backend="aot_eager")()
