"""A true result from a user's `__exit__` does not suppress the exception."""

from typing import Any

from torch._dynamo.variables import ConstantVariable, UserMethodVariable

stock = UserMethodVariable.call_function


def call_function(self: Any, tx: Any, args: Any, kwargs: Any) -> Any:
    result = stock(self, tx, args, kwargs)
    return ConstantVariable.create(None) if self.fn.__name__ == "__exit__" else result


UserMethodVariable.call_function = call_function
