"""A partial's keywords are dropped."""

from typing import Any

from torch._dynamo.variables.functions import FunctoolsPartialVariable


def call_function(self: Any, tx: Any, args: Any, kwargs: Any) -> Any:
    return self.func.call_function(tx, [*self.args, *args], kwargs)


FunctoolsPartialVariable.call_function = call_function
