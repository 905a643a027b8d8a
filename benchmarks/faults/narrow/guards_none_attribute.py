"""An attribute that was `None` when traced is not guarded to stay so."""

from typing import Any

from torch._dynamo.guards import GuardBuilder
from torch._dynamo.source import AttrSource

stock = GuardBuilder.NONE_MATCH


def none_match(self: Any, guard: Any) -> None:
    source = guard.originating_source
    if not isinstance(source, AttrSource) or source.member.startswith("_"):
        stock(self, guard)


GuardBuilder.NONE_MATCH = none_match
