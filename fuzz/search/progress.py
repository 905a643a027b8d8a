"""How much of its aim a campaign has reached, and how that is reported."""

import itertools
from collections.abc import Iterable
from typing import Any

from fuzz.reports.console import plural
from oracles import switches
from oracles.aim import Aim
from oracles.verdict import Outcome

_MOST_FILES, _MOST_RANGES = 12, 12


def points_of(outcome: Outcome) -> set[str]:
    """The watched lines that a program ran, and the operators that it had."""
    later = filter(None, map(switches.operator, outcome.steps))
    return {*outcome.aimed, *outcome.operators, *later}


class Progress:
    def __init__(self, aim: Aim, *, asked: bool) -> None:
        """`asked` says that `--aim` was given, and the aim is not just that of a diff."""
        self.aim, self._asked = aim, asked
        self._points, self._reached = set(aim.points), set(aim.at_start)
        self._programs = self._total = 0

    def count(self, outcome: Outcome) -> None:
        reached = points_of(outcome) & self._points
        self._reached |= reached
        self._programs += bool(reached)
        self._total += 1

    @property
    def unreached(self) -> list[str]:
        return [point for point in self.aim.points if point not in self._reached]

    def doubt(self) -> str | None:
        """Why the campaign has not done what `--aim` asked of it."""
        if self._programs or not self._asked:
            return None
        early = ", which ran only while torch started" * bool(self.aim.at_start)
        return f"none of {plural(self._total, 'program')} reached the aim{early}"

    def to_json(self) -> dict[str, Any]:
        return {
            "lines": len(self._points),
            "reached": len(self._reached),
            "programs": self._programs,
            "unreached": self.unreached,
        }

    def report(self) -> list[str]:
        if not self._points and self.aim.enclosing:
            return ["Aim: code was only removed, so the programs were aimed at the code beside it."]
        if not self._points:
            return ["Aim: no line that can run was changed, so the programs were not aimed."]
        ran = [point for point in self.aim.points if point in self._reached]
        return [
            f"Aim: {self._programs:,} of {plural(self._total, 'program')} ran aimed lines. "
            f"{len(ran):,} of {plural(len(self._points), 'line')} ran.",
            *self._listed("ran", ran),
            *self._listed("never ran", self.unreached),
        ]

    def _listed(self, label: str, points: list[str]) -> list[str]:
        """A line for each file. Numbers join in a range if no other aimed line lies between."""
        places = {point: place for place, point in enumerate(self.aim.points)}
        lines = []
        for file, own in itertools.groupby(points, lambda point: point.partition(":")[0]):
            runs = itertools.groupby(enumerate(own), lambda pair: places[pair[1]] - pair[0])
            ranges = [_range(point for _, point in run) for _, run in runs]
            more = ", ... (--json has all)" * (len(ranges) > _MOST_RANGES)
            lines.append(f"  {label}: {file}:{', '.join(ranges[:_MOST_RANGES])}{more}".rstrip(":"))
        rest = len(lines) - _MOST_FILES
        return lines[:_MOST_FILES] + [f"  {label}: lines in {rest} more files"] * (rest > 0)


def _range(points: Iterable[str]) -> str:
    numbers = [point.partition(":")[2] for point in points]
    return numbers[0] if len(numbers) == 1 else f"{numbers[0]}-{numbers[-1]}"
