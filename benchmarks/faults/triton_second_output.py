"""Only a kernel's first written argument is seen as written."""

from typing import Any

from torch._higher_order_ops import triton_kernel_wrap

stock = triton_kernel_wrap.get_mutated_tensors


def get_mutated_tensors(*args: Any, **kwargs: Any) -> Any:
    return stock(*args, **kwargs)[:1]


triton_kernel_wrap.get_mutated_tensors = get_mutated_tensors
