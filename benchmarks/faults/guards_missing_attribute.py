"""The absence of an attribute is not guarded."""

from typing import Any

from torch._dynamo.guards import GuardBuilder


def unguarded(self: Any, guard: Any, *args: Any, **kwargs: Any) -> None:
    """Adds no guard."""


GuardBuilder.HASATTR = GuardBuilder.NOT_PRESENT_IN_GENERIC_DICT = unguarded
