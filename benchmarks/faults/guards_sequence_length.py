"""The length of a list or tuple is not guarded."""

from typing import Any

from torch._dynamo.guards import GuardBuilder


def sequence_length(self: Any, guard: Any) -> None:
    self.TYPE_MATCH(guard)


GuardBuilder.SEQUENCE_LENGTH = sequence_length
