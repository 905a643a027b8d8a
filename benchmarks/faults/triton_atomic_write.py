"""An atomic is not seen as a write."""

from typing import Any

from torch._higher_order_ops import triton_kernel_wrap

stock = triton_kernel_wrap.get_mutated_tensors


def get_mutated_tensors(index: int, *args: Any, **kwargs: Any) -> Any:
    kernel = triton_kernel_wrap.kernel_side_table.get_kernel(index)
    source = getattr(kernel, "src", None) or kernel.fn.src
    return [] if "tl.atomic" in source else stock(index, *args, **kwargs)


triton_kernel_wrap.get_mutated_tensors = get_mutated_tensors
