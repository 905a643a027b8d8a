"""`__wrapped__` of a function with stacked decorators skips to the innermost function."""

from typing import Any

from torch._dynamo.variables.functions import UserFunctionVariable

stock = UserFunctionVariable.var_getattr


def var_getattr(self: Any, tx: Any, name: str) -> Any:
    result = stock(self, tx, name)
    if name == "__wrapped__":
        inner = result.realize()
        if isinstance(inner, UserFunctionVariable) and hasattr(inner.fn, name):
            return inner.var_getattr(tx, name)
    return result


UserFunctionVariable.var_getattr = var_getattr
