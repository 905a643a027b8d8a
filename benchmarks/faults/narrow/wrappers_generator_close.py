"""Closing a suspended generator does not run its `finally` blocks."""

from typing import Any

from torch._dynamo.variables.constant import ConstantVariable
from torch._dynamo.variables.functions import LocalGeneratorObjectVariable

stock = LocalGeneratorObjectVariable.call_method


def call_method(self: Any, tx: Any, name: str, args: Any, kwargs: Any) -> Any:
    if name != "close":
        return stock(self, tx, name, args, kwargs)
    self.inline_tracer.generator_exhausted = True
    return ConstantVariable.create(None)


LocalGeneratorObjectVariable.call_method = call_method
