"""`/` between two symbolic ints drops the fraction in Inductor's code."""

from typing import Any

from torch._inductor.codegen.triton import TritonPrinter
from torch.utils._sympy.printers import PythonPrinter


def patch(printer: Any) -> None:
    stock = printer._print_IntTrueDiv

    def print_division(self: Any, expr: Any) -> Any:
        if any(arg.is_number for arg in expr.args):
            return stock(self, expr)
        top, bottom = (self._print(arg) for arg in expr.args)
        return f"((({top}) // ({bottom})) * 1.0)"

    printer._print_IntTrueDiv = print_division


patch(PythonPrinter)
patch(TritonPrinter)
