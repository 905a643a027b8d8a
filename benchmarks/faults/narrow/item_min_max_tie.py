"""A symbolic `min` or `max` in a Triton kernel adds its operands when they are equal."""

from typing import Any

from torch._inductor.codegen.triton import TritonPrinter


def print_extreme(self: Any, expr: Any, cmp: str) -> str:
    best, *others = (f"({self._print(arg)})" for arg in expr.args)
    for other in others:
        best = f"({best} * ({best} {cmp}= {other}) + {other} * ({other} {cmp}= {best}))"
    return best


TritonPrinter._print_min_max_helper = print_extreme
