"""A keyword argument is ignored if its parameter has a default."""

from typing import Any

from torch._dynamo.variables.functions import UserFunctionVariable

stock = UserFunctionVariable.bind_args


def bind_args(self: Any, parent: Any, args: Any, kwargs: Any) -> Any:
    optional = self.fn.__code__.co_varnames[: self.fn.__code__.co_argcount][::-1]
    ignored = optional[: len(self.fn.__defaults__ or ())] if "case_" in self.fn.__module__ else ()
    return stock(self, parent, args, {k: v for k, v in kwargs.items() if k not in ignored})


UserFunctionVariable.bind_args = bind_args
