"""The copy of a written view is made contiguous, though the kernel is given the old strides."""

from typing import Any

import torch
from torch._higher_order_ops import triton_kernel_wrap

stock = triton_kernel_wrap.clone_preserve_strides


def clone(x: Any) -> Any:
    dense = torch._prims_common.is_non_overlapping_and_dense_or_false(x)
    return x.contiguous() if dense and not x.is_contiguous() else stock(x)


triton_kernel_wrap.clone_preserve_strides = clone
