"""The options of Inductor that programs are given, and where each of them can act.

The conditions hold for torch 2.9 to 2.16. They are necessary ones: a program that meets them may
still compile to the same code.
"""

import enum
import functools
import importlib
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass


class Device(enum.Flag):
    """Where a program runs. The values of `--device` are these names in lower case."""

    CUDA = enum.auto()
    EMULATED = enum.auto()
    CPU = enum.auto()
    """Inductor writes C++ there, and Triton on the others."""


_TRITON = Device.CUDA | Device.EMULATED
_REAL = Device.CUDA | Device.CPU
"""The emulator runs no C++ wrapper."""


class Has(enum.Flag):
    """What a program must have for some option to matter."""

    NOTHING = 0
    REDUCTION = enum.auto()
    SOFTMAX = enum.auto()
    CAT = enum.auto()
    PRODUCT = enum.auto()
    CONVOLUTION = enum.auto()
    HALF = enum.auto()
    """A 16-bit float."""
    MATRIX = enum.auto()
    """A tensor with two or more dimensions that are longer than 1."""
    LONG = enum.auto()
    """A tensor with enough elements for a reduction over it to be split."""
    HUGE = enum.auto()
    """A tensor with enough elements for a cooperative reduction."""
    NO_GRADIENTS = enum.auto()


_SOFTMAX = r"[sS]oftm(ax|in)|cross_entropy|CrossEntropy|[aA]ttention|Transformer|\.exp\("
_IN_CODE = {
    Has.REDUCTION: rf"{_SOFTMAX}|[nN]orm|[lL]oss|[pP]ool|logsumexp|count_nonzero|vecdot"
    r"|\b(nan|a|arg)?(sum|mean|prod|max|min|minmax|var|std|any|all)(_mean)?\(",
    Has.SOFTMAX: _SOFTMAX,
    Has.CAT: r"\b(cat|concat|concatenate|\w*stack)\(",
    Has.PRODUCT: r" @ |mm\(|matmul|[lL]inear\(|einsum|tensordot|Attention|Transformer",
    Has.CONVOLUTION: r"[cC]onv(_transpose|Transpose)?[123]d",
    Has.HALF: r"float16|\.half\(|autocast",
}
_LONG, _HUGE = 129, 32768


def contents(code: str, tensors: Iterable[tuple[Sequence[int], str, bool]]) -> Has:
    """What a program has, by its code and each tensor's shape, dtype and `requires_grad`."""
    found, gradients = Has.NOTHING, False
    for shape, dtype, grad in tensors:
        code += f" {dtype}" * dtype.endswith("float16")
        gradients |= grad
        if sum(size > 1 for size in shape) > 1:
            found |= Has.MATRIX
        if math.prod(shape) >= _LONG:
            found |= Has.LONG
        if math.prod(shape) >= _HUGE:
            found |= Has.HUGE
    for what, pattern in _IN_CODE.items():
        if re.search(pattern, code):
            found |= what
    # The backward pass of a broadcast is a reduction.
    return found | (Has.REDUCTION if gradients else Has.NO_GRADIENTS)


@dataclass(frozen=True)
class Option:
    """Settings that go together, as entries of the `options` of `compile`."""

    share: float
    """Of the programs with a tensor graph in which it can act."""
    settings: Mapping[str, object]
    devices: Device = _TRITON | _REAL
    needs: Has = Has.NOTHING
    is_supported: Callable[[], bool] = lambda: True
    """Whether the installed Triton has what it takes."""

    @property
    def lowers_a_threshold(self) -> bool:
        """Whether it sends small tensors down a path of large ones."""
        return any(re.search("threshold|persistent", name) for name in self.settings)

    def can_act(self, device: Device, has: Has) -> bool:
        return device in self.devices and self.needs in has and self.is_supported()


@functools.cache
def _triton_has(*names: str) -> bool:
    try:
        language = importlib.import_module("triton.language")
    except ImportError:
        return False
    return all(hasattr(language, name) for name in names)


_ND_TILING = {"triton.prefer_nd_tiling": True}
_TUNED = {"max_autotune": True}
OPTIONS = {
    # Triton 3.9 keeps `make_block_ptr` only to raise, so Inductor too looks for `advance`.
    "block-pointers": Option(
        0.03,
        {"triton.use_block_ptr": True},
        _TRITON,
        is_supported=lambda: _triton_has("make_block_ptr", "advance"),
    ),
    # On a GPU they also need compute capability 9, which generation cannot ask for.
    "tensor-descriptors": Option(
        0.03,
        {"triton.use_tensor_descriptor": True, "assume_aligned_inputs": True},
        _TRITON,
        is_supported=lambda: _triton_has("make_tensor_descriptor"),
    ),
    "nd-tiling": Option(0.025, _ND_TILING, _TRITON, Has.MATRIX),
    "tiled-reductions": Option(
        0.02, {"triton.tile_reductions": True} | _ND_TILING, _TRITON, Has.MATRIX | Has.REDUCTION
    ),
    "combo-kernels": Option(0.03, {"combo_kernels": True}, _TRITON),
    "looped-reductions": Option(
        0.05, {"triton.persistent_reductions": False}, _TRITON, Has.REDUCTION
    ),
    "no-unrolling": Option(0.04, {"unroll_reductions_threshold": 1}, needs=Has.REDUCTION),
    "early-buffers": Option(0.03, {"realize_opcount_threshold": 2, "realize_reads_threshold": 1}),
    "no-split-reductions": Option(
        0.01, {"split_reductions": False}, _TRITON, Has.REDUCTION | Has.LONG
    ),
    "cooperative-reductions": Option(
        0.25, {"triton.cooperative_reductions": True}, _TRITON, Has.REDUCTION | Has.HUGE
    ),
    # With 1, timing chooses between a looped and a persistent kernel. 2 and 3 each take one.
    "multi-kernel": Option(0.01, {"triton.multi_kernel": 1}, Device.CUDA, Has.REDUCTION),
    "multi-kernel-looped": Option(0.005, {"triton.multi_kernel": 2}, _TRITON, Has.REDUCTION),
    "multi-kernel-persistent": Option(0.01, {"triton.multi_kernel": 3}, _TRITON, Has.REDUCTION),
    "no-online-softmax": Option(0.03, {"online_softmax": False}, _TRITON, Has.SOFTMAX),
    # The default threshold refuses the very fusions that the switch allows.
    "aggressive-fusion": Option(
        0.015, {"aggressive_fusion": True, "score_fusion_memory_threshold": 0}
    ),
    "small-fusions": Option(0.01, {"max_fusion_size": 3}),
    "memory-planning": Option(0.025, {"memory_planning": True}, needs=Has.NO_GRADIENTS),
    "no-buffer-reuse": Option(0.005, {"allow_buffer_reuse": False, "inplace_buffers": False}),
    "padded-strides": Option(0.02, {"padding_stride_threshold": 4}, _TRITON, Has.MATRIX),
    "channels-last-convolutions": Option(
        0.12, {"force_layout_optimization": True}, needs=Has.CONVOLUTION
    ),
    "pointwise-cat": Option(0.04, {"force_pointwise_cat": True}, needs=Has.CAT),
    "emulated-casts": Option(0.04, {"emulate_precision_casts": True}, needs=Has.HALF),
    "tuned-pointwise": Option(0.01, {"max_autotune_pointwise": True}, _TRITON),
    "coordinate-descent": Option(0.01, {"coordinate_descent_tuning": True}, _TRITON),
    "max-autotune": Option(0.05, _TUNED, needs=Has.PRODUCT),
    "no-epilogues": Option(0.015, _TUNED | {"epilogue_fusion": False}, needs=Has.PRODUCT),
    "tuned-convolutions": Option(0.1, _TUNED, _TRITON, Has.CONVOLUTION),
    "padded-products": Option(0.12, {"force_shape_pad": True}, _TRITON, Has.PRODUCT),
    "cpp-wrapper": Option(0.01, {"cpp_wrapper": True}, _REAL),
}


def usable_options(device: Device, has: Has) -> dict[str, Option]:
    return {name: option for name, option in OPTIONS.items() if option.can_act(device, has)}
