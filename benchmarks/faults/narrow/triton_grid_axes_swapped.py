"""The second and third axes of a three-dimensional grid are swapped."""

from typing import Any

from torch._dynamo.variables.functions import DynamoTritonHOPifier

stock = DynamoTritonHOPifier.check_grid


def check_grid(self: Any, grid: Any) -> Any:
    axes = stock(self, grid)
    return (axes[0], axes[2], axes[1]) if isinstance(axes, tuple) and len(axes) == 3 else axes


DynamoTritonHOPifier.check_grid = check_grid
