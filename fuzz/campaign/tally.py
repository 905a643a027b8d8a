"""What the programs of a campaign came to, and whether that is enough to pass a gate."""

import collections
import hashlib
import os
from dataclasses import dataclass, field
from typing import Any

from generators import Program
from oracles.verdict import DECLINED, Outcome, Verdict

_COUNTED = (
    *("intended", "uncompiled", "unplanned_graph_breaks", "mixed", "unjudged", "rewritten"),
    *("skipped_cuda_graphs", "cuda_graph_replays"),
)
_SCREENED = "programs", "calls", "confirmed", "refuted"
_KERNELS = "kernels", "kernels_in_graphs"
_DISABLING = "TORCHDYNAMO_DISABLE", "TORCH_COMPILE_DISABLE"
_MOST_REASONS = 20


@dataclass
class Tally:
    """Counts of outcomes."""

    verdicts: collections.Counter[str] = field(default_factory=collections.Counter)
    counts: collections.Counter[str] = field(default_factory=collections.Counter)
    break_reasons: collections.Counter[str] = field(default_factory=collections.Counter)
    """For each reason, the number of programs in which it broke a graph."""
    declined: collections.Counter[str] = field(default_factory=collections.Counter)
    """Likewise for each reason that a user's back end gave for declining a program."""
    rewrites: collections.Counter[str] = field(default_factory=collections.Counter)
    screened: collections.Counter[str] = field(default_factory=collections.Counter)
    digests: dict[int, str] = field(default_factory=dict)
    """For a fixed list, a hash of each program by its index."""
    reached: set[str] = field(default_factory=set)
    seconds: dict[str, float] = field(default_factory=lambda: collections.defaultdict(float))
    """Worker time by the part of a program's run."""
    first_verdict_seconds: float | None = None
    first_invalid: dict[str, str] | None = None
    """The `message` and the `source` of the first program whose eager side failed."""
    first_messages: dict[str, str] = field(default_factory=dict)
    """By verdict."""
    timeline: list[tuple[float, int, int, int]] = field(default_factory=list)
    """Seconds, programs, findings and coverage points."""
    failing_timeline: list[int] = field(default_factory=list)
    """At each of those times, how many programs had crashed or been wrong, with no label."""

    @property
    def programs(self) -> int:
        return sum(self.verdicts.values())

    def count(self, outcome: Outcome, program: Program | None = None, source: str = "") -> None:
        verdict = outcome.verdict
        self.verdicts[verdict.value] += 1
        self.first_messages.setdefault(verdict.value, outcome.message)
        self.reached.update(outcome.reached)
        self.break_reasons.update(set(outcome.break_reasons))
        self.declined.update([outcome.message] * (outcome.kind == DECLINED))
        self.counts.update({name: len(getattr(outcome, name)) for name in _KERNELS})
        self.counts["cuda_graph_replays"] += outcome.cuda_graph_replays or 0
        for part, seconds in outcome.seconds.items():
            self.seconds[part] += seconds
        if (
            (source := program.source if program else source)
            and verdict is Verdict.INVALID
            and not self.first_invalid
        ):
            self.first_invalid = {"message": outcome.message, "source": source}
        broke = outcome.graph_breaks > 0 or verdict is Verdict.GRAPH_BREAK
        facts = {
            "intended": outcome.intended,
            "uncompiled": verdict is Verdict.PASS and not outcome.compiled,
            "compared": outcome.compiled and not outcome.untested,
            "skipped_cuda_graphs": outcome.cuda_graph_replays == 0 and not verdict.differs,
            "failing": verdict.fails and not outcome.intended,
            "unjudged": outcome.unjudged,
            "unplanned_graph_breaks": program and broke and not program.plans_break,
            "mixed": program and program.mixes_all,
        }
        self.counts.update(name for name, holds in facts.items() if holds)

    def doubt(self, *, replayed: bool = False) -> str | None:
        """Why these outcomes cannot vouch for the compiler, in one line. None if they can.

        Entries that were `replayed` are expected to fail, however many they are.
        """
        if self.counts["compared"]:
            return None
        if not (total := self.programs):
            return "no program was run"
        if disabled := compiler_disabled():
            return f"no program was compiled, since {disabled}"
        if replayed and any(self.verdicts[v.value] for v in Verdict if v.differs):
            return None
        verdict, count = self.verdicts.most_common(1)[0]
        if verdict == Verdict.PASS and not self.counts["uncompiled"]:
            return f"nothing was compared: {count} of {total} have no result that can be judged"
        if verdict == Verdict.PASS:
            return f"no program was compiled: {count} of {total} ran in eager mode on both sides"
        first = " ".join(self.first_messages[verdict].split())[:200]
        return f"no program was compiled and compared: {count} of {total} are {verdict} ({first})"

    def to_json(self) -> dict[str, Any]:
        return {
            "programs": self.programs,
            "invalid": self.verdicts["invalid"],
            "screened": {name: self.screened[name] for name in _SCREENED},
            "verdicts": dict(self.verdicts),
            **{name: self.counts[name] for name in (*_COUNTED, *_KERNELS)},
            "break_reasons": dict(self.break_reasons.most_common(_MOST_REASONS)),
            "declined": dict(self.declined.most_common()),
            "rewrites": dict(self.rewrites.most_common()),
            "first_invalid": self.first_invalid,
            "first_verdict_seconds": self.first_verdict_seconds,
            "search_seconds": {part: round(spent, 1) for part, spent in self.seconds.items()},
            "coverage": len(self.reached),
            "timeline": self.timeline,
            "failing_timeline": self.failing_timeline,
            "program_digests": dict(sorted(self.digests.items())),
        }


def compiler_disabled() -> str | None:
    """Says so if the environment, which workers inherit, turns `torch.compile` off."""
    given = (name for name in _DISABLING if os.environ.get(name) == "1")
    return next((f"{name}=1 turns the compiler off" for name in given), None)


def digest(source: str) -> str:
    return hashlib.sha256(source.encode()).hexdigest()[:12]
