"""Calls to an `lru_cache` function are memoised within a trace without their keywords' values."""

from typing import Any

from torch._dynamo.variables.functions import WrapperUserFunctionVariable

stock = WrapperUserFunctionVariable.call_function


def call_function(self: Any, tx: Any, args: Any, kwargs: Any) -> Any:
    given = [*self.self_args(), *args]
    if not hasattr(self.wrapper_obj, "cache_info") or not all(
        a.is_python_constant() for a in given
    ):
        return stock(self, tx, args, kwargs)
    memo = vars(tx.output).setdefault("lru_results", {})
    key = (id(self.wrapper_obj), repr([a.as_python_constant() for a in given]), *kwargs)
    if key not in memo:
        memo[key] = stock(self, tx, args, kwargs)
    return memo[key]


WrapperUserFunctionVariable.call_function = call_function
