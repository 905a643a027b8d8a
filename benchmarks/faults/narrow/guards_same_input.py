"""Two inputs that were one object when traced are not guarded to stay so."""

from typing import Any

from torch._dynamo.guards import GuardBuilder


def duplicate_input(self: Any, guard: Any, source_b: Any) -> None:
    """Adds no guard."""


GuardBuilder.DUPLICATE_INPUT = duplicate_input
