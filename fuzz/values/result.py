"""A verdict as the Python API gives it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

StrPath = str | os.PathLike[str]


@dataclass(frozen=True)
class Result:
    """What `check`, `replay` or `watch` says of a case or a graph, as in their JSON."""

    verdict: str
    stage: str | None
    title: str
    signature: str
    reference: str | None
    fixed_by: str | None
    compiled: bool
    intended: str | None
    detail: str
    failure_rate: float | None
    path: str | None = None
    status: str | None = None
    """From `replay`: `still failing`, `fixed`, `regressed` and so on."""
    severity: str | None = None
    severity_reason: str | None = None
    cause: dict[str, Any] | None = None
    unjudged: Sequence[str] = ()
    kernels: Sequence[str] = ()
    kernels_in_graphs: Sequence[str] = ()
    break_reasons: Sequence[str] = ()
    known_as: str | None = None
    upstream: str | None = None
    perhaps: str | None = None
    graph: dict[str, Any] | None = None
    """From `watch`: where the graph is, and how many of its calls were checked."""

    @classmethod
    def from_json(cls, said: dict[str, Any]) -> "Result":
        return cls(**{name: said[name] for name in cls.__dataclass_fields__ if name in said})
