"""How much of its aim a campaign has reached, and how that is reported."""

import itertools
import re
from collections.abc import Iterable
from typing import Any

from fuzz.reports.console import plural
from oracles import switches
from oracles.aim import Aim
from oracles.target import Device
from oracles.verdict import Outcome, Verdict

_MOST_FILES, _MOST_RANGES = 12, 12
_NEEDS_A_DEVICE = (
    (
        r"codegen/cpp(?!_wrapper_gpu)|mkldnn|cpu_vec_isa|cpp_builder",
        [Device.CPU],
        "the C++ back end",
    ),
    (
        r"cudagraph|/cuda|_gpu|cutlass|select_algorithm|/kernel/|template_heuristics|autotune",
        [Device.CUDA],
        "code that only a GPU runs",
    ),
    (r"triton|simd", [Device.EMULATED, Device.CUDA], "the Triton back end"),
)


def points_of(outcome: Outcome) -> set[str]:
    """The watched lines that a program ran, and the operators that it had."""
    later = filter(None, map(switches.operator, outcome.steps))
    return {*outcome.aimed, *outcome.operators, *later}


class Progress:
    def __init__(self, aim: Aim, device: Device, *, asked: bool) -> None:
        """`asked` says that `--aim` was given, and the aim is not just that of a diff."""
        self.aim, self._device, self._asked = aim, device, asked
        self._compared = False
        self._points, self._reached = set(aim.points), set(aim.at_start)
        self._programs = self._total = 0

    def count(self, outcome: Outcome) -> None:
        self._total += 1
        if outcome.verdict in (Verdict.INVALID, Verdict.SKIPPED):
            return
        reached = points_of(outcome) & self._points
        self._reached |= reached
        self._programs += bool(reached)
        near = points_of(outcome).intersection(self._points or self.aim.enclosing)
        self._compared |= bool(near) and outcome.verdict in (Verdict.PASS, Verdict.WRONG)

    @property
    def unreached(self) -> list[str]:
        return [point for point in self.aim.points if point not in self._reached]

    def doubt(self) -> str | None:
        """Why the programs have not tested the aim, and what would help."""
        # A diff may change only comments, or only lines that run while torch is imported.
        needless = not self.unreached and (self.aim.at_start or not self.aim.enclosing)
        if self._compared or (needless and not self._asked):
            return None
        what = "reached the aim" if self._asked else "ran a changed line"
        what += " and got to a comparison" * bool(self._programs)
        early = ", which ran only while torch started" * bool(self._asked and self.aim.at_start)
        return f"none of {plural(self._total, 'program')} {what}{early}; {self._advice()}"

    def _advice(self) -> str:
        files = " ".join(self.aim.files)
        for pattern, devices, code in _NEEDS_A_DEVICE:
            if re.search(pattern, files) and self._device not in devices:
                return f"for {code}, use --device {devices[0].value}"
        return (
            "that takes a case which gets there: give one to check or --from, or search for longer"
        )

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
