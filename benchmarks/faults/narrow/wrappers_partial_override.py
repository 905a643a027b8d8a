"""A partial's keyword wins over the same keyword given at the call."""

from typing import Any

from torch._dynamo.variables.functions import FunctoolsPartialVariable

stock = FunctoolsPartialVariable.call_function


def call_function(self: Any, tx: Any, args: Any, kwargs: Any) -> Any:
    return stock(self, tx, args, {k: v for k, v in kwargs.items() if k not in self.keywords})


FunctoolsPartialVariable.call_function = call_function
