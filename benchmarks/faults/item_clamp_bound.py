"""An upper bound of `clamp` that is symbolic is dropped."""

from typing import Any

from torch._dynamo.variables.tensor import SymNodeVariable, TensorVariable

stock = TensorVariable.call_method


def call_method(self: Any, tx: Any, name: str, args: Any, kwargs: Any) -> Any:
    if name == "clamp" and isinstance(kwargs.get("max"), SymNodeVariable):
        name, kwargs = "clone", {}
    return stock(self, tx, name, args, kwargs)


TensorVariable.call_method = call_method
