"""A pointer chosen by a run-time `if` is followed into the first branch only."""

from typing import Any

from torch._higher_order_ops import triton_kernel_wrap

stock = triton_kernel_wrap.ttir_to_functions


def ttir_to_functions(module: Any) -> Any:
    functions = stock(module)
    for ops in functions.values():
        for producers in ops.values():
            if all(op.name == "scf.yield" and op.sub_idx is not None for op in producers):
                del producers[1:]
    return functions


triton_kernel_wrap.ttir_to_functions = ttir_to_functions
