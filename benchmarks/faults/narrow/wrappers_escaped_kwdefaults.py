"""A function made in the trace loses its keyword-only defaults when it leaves the graph."""

from typing import Any

from torch._dynamo.variables.functions import NestedUserFunctionVariable

stock = NestedUserFunctionVariable.reconstruct


def reconstruct(self: Any, codegen: Any) -> None:
    kept, self.kwdefaults = self.kwdefaults, None
    try:
        stock(self, codegen)
    finally:
        self.kwdefaults = kept


NestedUserFunctionVariable.reconstruct = reconstruct
