"""The guard on a user object's class also accepts its subclasses."""

from typing import Any

from torch._dynamo.guards import GuardBuilder

stock = GuardBuilder.TYPE_MATCH


def type_match(self: Any, guard: Any) -> None:
    kind = type(self.get(guard))
    if kind.__module__.split(".")[0] in ("builtins", "collections", "functools", "torch"):
        stock(self, guard)
        return
    self.get_guard_manager(guard).add_lambda_guard(
        lambda value: isinstance(value, kind), [f"isinstance({guard.name}, ...)"], guard.user_stack
    )


GuardBuilder.TYPE_MATCH = type_match
