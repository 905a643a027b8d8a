"""What the calls of one operation have shown so far, and what that teaches the next ones."""

import collections
import re
from dataclasses import dataclass, field, replace
from typing import Any

from fuzz.kernels.overflow import Overflow
from fuzz.kernels.subject import Fault, Subject
from generators.kernel_cases.call import Call
from generators.kernel_cases.draws import FIRST_REACH, LAST_REACH, Knowledge, open_sizes
from oracles.verdict import UNLOADABLE, Outcome, Verdict

_QUICK, _SLOW = 0.3, 1.5
"""Seconds for a case. A size may grow while it is quick, and has to shrink once it is slow."""
_LEAST_REACH = 16
_HOPELESS = 40
"""If none of so many calls can be judged, no later one will be."""


@dataclass
class Record:
    subject: Subject
    known: Knowledge = field(default_factory=Knowledge)
    started: int = 0
    passed: int = 0
    differentiated: int = 0
    seconds: float = 0.0
    configs: set[int] = field(default_factory=set)
    """Those that have passed."""
    largest: dict[str, int] = field(default_factory=dict)
    """For each open size, the largest that has passed."""
    unjudged: dict[str, list[str]] = field(default_factory=lambda: collections.defaultdict(list))
    """The reasons for which calls were not judged, by their text without numbers."""
    notes: dict[str, None] = field(default_factory=dict)
    fault: Fault | None = None
    overflow: Overflow | None = None
    """None until it is looked for."""
    is_over: bool = False

    def count(self, call: Call, outcome: Outcome) -> None:
        """Count a call that did not fail."""
        self.notes.update(dict.fromkeys(outcome.notes))
        self.known = replace(
            self.known,
            blocks=self.known.blocks.union(outcome.blocks),
            configs=max(self.known.configs, outcome.configs),
            reach={**self.known.reach, **self._reach(call, outcome)},
        )
        if outcome.verdict is Verdict.PASS and not outcome.judged_nothing:
            self.passed += 1
            self.differentiated += outcome.differentiated
            self.configs.add(call.config)
            for name in open_sizes(self.subject.operation):
                self.largest[name] = max(self.largest.get(name, 0), call.sizes[name])
            return
        reason = outcome.message or "every result is NaN, or left to ties or to chance"
        self.unjudged[re.sub(r"\d+", "", reason)].append(reason)
        hopeless = not self.passed and sum(map(len, self.unjudged.values())) >= _HOPELESS
        self.is_over |= hopeless or outcome.kind == UNLOADABLE

    def _reach(self, call: Call, outcome: Outcome) -> dict[str, int]:
        """The time is put down to the longest open size."""
        if not (names := open_sizes(self.subject.operation)):
            return {}
        name = max(names, key=call.sizes.__getitem__)
        size, reach = call.sizes[name], self.known.reach.get(name, FIRST_REACH)
        seconds = sum(outcome.seconds.values())
        too_large = outcome.kind == "timeout" or outcome.message.startswith("too large")
        if too_large or seconds > _SLOW:
            return {
                name: max(_LEAST_REACH, min(reach, 1 << size.bit_length() - 2 if size > 1 else 1))
            }
        if outcome.verdict is Verdict.PASS and seconds < _QUICK and size >= reach // 2:
            return {name: min(reach * (4 if seconds < _QUICK / 2 else 2), LAST_REACH)}
        return {}

    def faults(self, strict: bool) -> list[Fault]:
        """Unless it is `strict`, an overflow counts only if the registration promises its sizes."""
        overflow = self.overflow or Overflow()
        counted = overflow.fault if strict or overflow.is_promised else None
        return [fault for fault in (self.fault, counted) if fault]

    @property
    def doubt(self) -> str | None:
        """Why it has neither passed nor failed."""
        if self.passed or self.fault:
            return None
        reasons = max(self.unjudged.values(), key=len, default=["the time ran out before a case"])
        return f"{self.subject.name} could not be judged: {reasons[0]}"

    def to_json(self) -> dict[str, Any]:
        overflow = self.overflow and self.overflow.fault
        return {
            "launcher": self.subject.name,
            "reference": self.subject.operation.reference or None,
            "cases": self.passed,
            "with_gradients": self.differentiated,
            "configs": self.known.configs,
            "configs_passed": len(self.configs),
            "blocks": sorted(self.known.blocks),
            "largest": self.largest,
            "unjudged": {reasons[0]: len(reasons) for reasons in self.unjudged.values()},
            "overflow": overflow.judgement.outcome.message if overflow else None,
            "notes": list(self.notes),
        }
