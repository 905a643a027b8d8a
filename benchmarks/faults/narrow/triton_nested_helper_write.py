"""A write is missed if it is made by a helper that another helper calls."""

from typing import Any

from torch._higher_order_ops import triton_kernel_wrap

stock = triton_kernel_wrap.ttir_to_functions


def ttir_to_functions(module: Any) -> Any:
    functions = stock(module)
    for ops in list(functions.values())[1:]:
        for producers in ops.values():
            producers[:] = [op for op in producers if op.name != "tt.call"]
    return functions


triton_kernel_wrap.ttir_to_functions = ttir_to_functions
