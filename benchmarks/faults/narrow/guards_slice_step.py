"""The step of a slice or range that comes from outside is not guarded."""

from typing import Any

from torch._dynamo.guards import GuardBuilder

stock = GuardBuilder.EQUALS_MATCH


def equals_match(self: Any, guard: Any, *args: Any, **kwargs: Any) -> None:
    source, value = guard.originating_source, self.get(guard)
    if isinstance(value, (slice, range)):
        ends = (type(value), value.start, value.stop)
        self.get_guard_manager(guard).add_lambda_guard(
            lambda v: type(v) is ends[0] and (v.start, v.stop) == ends[1:],
            [f"{guard.name} has the same ends"],
            guard.user_stack,
        )
    elif getattr(source, "member", None) != "step" or not isinstance(
        self.get(source.base), (slice, range)
    ):
        stock(self, guard, *args, **kwargs)


GuardBuilder.EQUALS_MATCH = equals_match
