"""A symbolic `%` in a Triton kernel takes the sign of the dividend."""

from typing import Any

from torch._inductor.codegen.triton import TritonPrinter


def print_mod(self: Any, expr: Any) -> str:
    left, right = map(self._print, expr.args)
    return f"(({left}) % ({right}))"


TritonPrinter._print_PythonMod = print_mod
