"""Which of a case's Triton kernels are launched, and which of them reach a graph.

Uses `JITFunction.run` (Triton 3.5 to 3.9) and `kernel_side_table` (torch 2.9 to 2.16).
"""

import contextlib
import sys
from collections.abc import Iterator
from typing import Any
from unittest import mock

from torch._higher_order_ops.triton_kernel_wrap import kernel_side_table


@contextlib.contextmanager
def watched() -> Iterator[set[str]]:
    """Collects the names of the kernels that are launched in a block, other than torch's own."""
    names: set[str] = set()
    if "triton" not in sys.modules:
        yield names
        return
    from triton.runtime.jit import JITFunction

    stock = JITFunction.run

    def run(kernel: Any, *args: Any, **kwargs: Any) -> Any:
        if not kernel.fn.__module__.startswith("torch."):
            names.add(_name(kernel))
        return stock(kernel, *args, **kwargs)

    with mock.patch.object(JITFunction, "run", run):
        yield names


def in_graphs() -> tuple[str, ...]:
    """The names of the kernels that were traced since the compiler was last reset."""
    return tuple(sorted(set(map(_name, kernel_side_table.id_to_kernel.values()))))


def _name(kernel: Any) -> str:
    while hasattr(kernel, "fn"):  # through autotuners and heuristics, to the Python function
        kernel = kernel.fn
    return str(kernel.__name__)
