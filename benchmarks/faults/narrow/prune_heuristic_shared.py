"""A heuristic under `autotune` is evaluated for the first config and reused for the rest."""

from typing import Any

from torch._dynamo.variables.functions import DynamoTritonHOPifier

stock = DynamoTritonHOPifier.call_user_defined_fn


def call_user_defined_fn(self: Any, fn: Any, args: Any, kwargs: Any, tx: Any, variable: Any) -> Any:
    if len(args) != 1:
        return stock(self, fn, args, kwargs, tx, variable)
    memo = vars(variable).setdefault("heuristic_results", {})
    if fn not in memo:
        memo[fn] = stock(self, fn, args, kwargs, tx, variable)
    return memo[fn]


DynamoTritonHOPifier.call_user_defined_fn = call_user_defined_fn
