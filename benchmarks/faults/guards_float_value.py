"""A float is guarded by its type alone."""

from typing import Any

from torch._dynamo.guards import GuardBuilder

stock = GuardBuilder.EQUALS_MATCH


def equals_match(self: Any, guard: Any, *args: Any, **kwargs: Any) -> Any:
    try:
        value = self.get(guard)
    except (AttributeError, TypeError):  # before torch 2.11, a name is expected
        value = self.get(guard.name)
    return self.TYPE_MATCH(guard) if type(value) is float else stock(self, guard, *args, **kwargs)


GuardBuilder.EQUALS_MATCH = equals_match
