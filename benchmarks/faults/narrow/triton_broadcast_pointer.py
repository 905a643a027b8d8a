"""A write is missed if its block of pointers was broadcast, as in a two-dimensional tile."""

from typing import Any

from torch._higher_order_ops import triton_kernel_wrap

stock = triton_kernel_wrap.ttir_to_functions


def ttir_to_functions(module: Any) -> Any:
    functions = stock(module)
    for ops in functions.values():
        for producers in ops.values():
            producers[:] = [op for op in producers if op.name != "tt.broadcast"]
    return functions


triton_kernel_wrap.ttir_to_functions = ttir_to_functions
