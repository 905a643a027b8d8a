"""`round` of a symbolic float rounds halves up instead of to even in Inductor's code."""

from typing import Any

from torch._inductor.codegen.triton import TritonPrinter
from torch.utils._sympy.functions import FloorToInt
from torch.utils._sympy.printers import PythonPrinter


def print_round(self: Any, expr: Any) -> Any:
    return self._print(FloorToInt(expr.args[0] + 0.5, evaluate=False))


PythonPrinter._print_RoundToInt = TritonPrinter._print_RoundToInt = print_round
