"""A constant in the closure of a function that is itself in a closure is not guarded."""

from typing import Any

from torch._dynamo.guards import GuardBuilder

stock = GuardBuilder.EQUALS_MATCH


def equals_match(self: Any, guard: Any, *args: Any, **kwargs: Any) -> None:
    if guard.name.count("__closure__") < 2 or not guard.name.endswith("cell_contents"):
        stock(self, guard, *args, **kwargs)


GuardBuilder.EQUALS_MATCH = equals_match
