"""`ceil` of a symbolic float is one too large in Inductor's code if the float is whole."""

from typing import Any

from torch._inductor.codegen.triton import TritonPrinter
from torch.utils._sympy.printers import PythonPrinter


def print_ceil(self: Any, expr: Any) -> str:
    return f"({self._print_FloorToInt(expr)} + 1)"


PythonPrinter._print_CeilToInt = TritonPrinter._print_CeilToInt = print_ceil
