"""A function that is inlined is not guarded by its code."""

from typing import Any

from torch._dynamo.guards import GuardBuilder


def closure_match(self: Any, guard: Any) -> None:
    self.TYPE_MATCH(guard)


GuardBuilder.CLOSURE_MATCH = closure_match
