"""A second `.item()` of a tensor reuses the first, though the tensor was written in between."""

from typing import Any

from torch._dynamo.variables.tensor import TensorVariable

stock = TensorVariable.call_method


def call_method(self: Any, tx: Any, name: str, args: Any, kwargs: Any) -> Any:
    if name != "item":
        return stock(self, tx, name, args, kwargs)
    memo = vars(tx.output).setdefault("item_results", {})
    node = self.as_proxy().node
    if node not in memo:
        memo[node] = stock(self, tx, name, args, kwargs)
    return memo[node]


TensorVariable.call_method = call_method
