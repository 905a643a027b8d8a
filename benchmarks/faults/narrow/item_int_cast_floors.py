"""`int` of a negative symbolic float rounds down in Inductor's code."""

from typing import Any

from torch._inductor.codegen.triton import TritonPrinter
from torch.utils._sympy.printers import PythonPrinter


def print_trunc(self: Any, expr: Any) -> Any:
    return self._print_FloorToInt(expr)


PythonPrinter._print_TruncToInt = TritonPrinter._print_TruncToInt = print_trunc
