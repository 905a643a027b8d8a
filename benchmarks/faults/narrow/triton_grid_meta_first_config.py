"""A grid function is evaluated with the first autotune config for all of them."""

from typing import Any

from torch._dynamo.variables.functions import DynamoTritonHOPifier

stock = DynamoTritonHOPifier.call_HOP


def call_hop(self: Any, variable: Any, grids: Any, *rest: Any) -> Any:
    return stock(self, variable, [grids[0]] * len(grids), *rest)


DynamoTritonHOPifier.call_HOP = call_hop
