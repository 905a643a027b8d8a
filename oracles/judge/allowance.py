"""How far each result of a case may move in a correct compilation, measured by eager runs."""

from collections.abc import Callable
from typing import Any

import torch

from oracles.difference import Difference
from oracles.judge import compare
from oracles.judge.facts import Facts
from oracles.judge.regions import RegionMode
from oracles.judge.rounding import Rounding
from oracles.judge.unspecified import OtherChoices

_SPREAD_FACTOR = 3
_FEW_RUNS, _USUAL_RUNS, _MOST_RUNS = 4, 12, 36
_LUCKY_IN_ATTENTION = 0.02
"""It rounds twice to half precision, and in a few runs the second may undo the first."""


class Allowance:
    """Makes only the runs that a comparison needs, and remembers them for the next."""

    def __init__(
        self,
        eager: Facts,
        exact: bool,
        rerun: Callable[[RegionMode], Facts],
        rounding: Callable[[int], Rounding] = Rounding,
        lucky_share: float = 0.0,
    ) -> None:
        """`rerun` runs the eager side under a mode, and gives no facts if that fails.

        If a few runs may leave a `lucky_share` of the elements in place, that gets all the runs.
        """
        self._lucky_share = lucky_share
        self._eager, self._exact, self._rerun, self._rounding = eager, exact, rerun, rounding
        self._slack: Facts = {}
        self._open: set[str] = set()
        """Paths that hold something, other than elements, that a correct run may change."""
        self._rounded_runs = 0
        self._is_random: bool | None = None
        self.drops_attention = False
        """Whether a fused attention kernel draws some of the numbers, once `is_random` is known."""
        self.attends = False
        """Whether the case calls flex attention, likewise."""

    @property
    def is_random(self) -> bool:
        """Whether the case draws random numbers in what it compiles."""
        self._try_choices()
        return bool(self._is_random)

    def allow(self, path: str, slack: torch.Tensor) -> None:
        """Let each element there move so far, whatever the runs show."""
        self._slack[path, "values"] = slack

    def allow_errors_like(self, correct: Facts) -> None:
        """Let each element move as far as it has in a run that counts as correct."""
        self._widen(correct, 1)

    def differences(self, other: Facts, zero_signs: bool) -> list[Difference]:
        """Those that neither rounding nor an open choice accounts for."""
        found = self._beyond(other, zero_signs)
        if found and self._is_random is None:
            self._try_choices()
            found = self._beyond(other, zero_signs)
        while any(d.kind == "values" for d in found) and self._is_worth_rounding(other):
            self._round_twice()
            found = self._beyond(other, zero_signs)
        return found

    def excused(self, other: Facts) -> list[str]:
        """The paths at which the sides differ beyond the tolerance, and within the allowance."""
        if not (self._slack or self._open):
            return []
        return [d.path for d in compare.differences(self._eager, other, self._exact, False, {})]

    def unjudged(self, other: Facts) -> list[str]:
        """Those of them at which zeros would pass too, or any value of some element."""
        paths = []
        for path in self.excused(other):
            if self.accepts_anything(path):
                paths.append(path)
                continue
            values, slack = self._eager[path, "values"], self._slack[path, "values"]
            zeros = torch.zeros_like(values)
            loose = not compare.mismatches(values, zeros, self._exact, slack).any()
            noise = not compare.mismatches(values, zeros, self._exact, 0.0).any()
            paths += [path] * bool(slack.isinf().any() or (loose and not noise))
        return paths

    def accepts_anything(self, path: str) -> bool:
        """Whether no value at all of an excused result would count as a difference."""
        slack = self._slack.get((path, "values"))
        return slack is None or bool(slack.isinf().all())

    def largest_slack(self, path: str) -> float:
        """How far any element there may move, by the runs so far."""
        slack = self._slack.get((path, "values"))
        return 0.0 if slack is None or not slack.numel() else float(slack.max())

    def _beyond(self, other: Facts, zero_signs: bool) -> list[Difference]:
        found = compare.differences(self._eager, other, self._exact, zero_signs, self._slack)
        return [d for d in found if d.kind == "values" or d.path not in self._open]

    def _is_worth_rounding(self, other: Facts) -> bool:
        """Whether more runs may yet account for the differences.

        A rounding that flips a `relu` is rare and has a large effect, so a near miss gets more.
        """
        if not _FEW_RUNS <= self._rounded_runs < _MOST_RUNS:
            return self._rounded_runs < _FEW_RUNS
        if lucky_share := max(self._lucky_share, _LUCKY_IN_ATTENTION * self.attends):
            left = self._beyond(other, False)
            if all(d.count <= max(8, d.total * lucky_share) for d in left):
                return True
        factor, tolerated = (32, 8) if self._rounded_runs < _USUAL_RUNS else (4, 0)
        wide = {key: slack * factor for key, slack in self._slack.items()}
        found = compare.differences(self._eager, other, self._exact, False, wide)
        return all(d.count <= tolerated for d in found if d.kind == "values")

    def _try_choices(self) -> None:
        for run in range(OtherChoices.RUNS if self._is_random is None else 0):
            facts = self._rerun(mode := OtherChoices(run))
            self._is_random, self.drops_attention = mode.is_random, mode.drops_attention
            self.attends = mode.attended
            if not mode.chose:
                return
            self._widen(facts, torch.inf)

    def _round_twice(self) -> None:
        for _ in range(2):
            facts = self._rerun(mode := self._rounding(self._rounded_runs))
            if not mode.moved:
                self._rounded_runs = _MOST_RUNS
                return
            self._widen(facts, _SPREAD_FACTOR)
            self._rounded_runs += 1
            del facts  # a large model's take gigabytes

    def _widen(self, facts: Facts, factor: float) -> None:
        """Allow each element to move `factor` times as far as it did in this run."""
        for key, values in self._eager.items():
            moved: Any = facts.get(key, values)
            if moved is values:
                continue
            if key[1] == "values" and moved.shape == values.shape:
                slack = _evened(_distance(values, moved, factor))
                self._slack[key] = torch.maximum(slack, self._slack.get(key, slack))
            elif key[1] in ("value", "shape") and moved != values:
                self._open.add(key[0])


def _distance(one: torch.Tensor, other: torch.Tensor, factor: float) -> torch.Tensor:
    def between(at: Any) -> torch.Tensor:
        a, b = compare.widen(one[at]), compare.widen(other[at])
        distance = ((a - b).abs() * factor).nan_to_num(torch.inf, torch.inf)
        distance = torch.where((a == b) | (a.isnan() & b.isnan()), 0.0, distance)
        return distance.float() if one.dtype is torch.float32 else distance

    return compare.piecewise(between, one)


def _evened(slack: torch.Tensor) -> torch.Tensor:
    """An element that moved far less than most in its tensor may have been lucky."""
    if slack.numel() < 2:
        return slack
    most = compare.sample(slack).median()
    for at in compare.pieces(slack):
        slack[at] = torch.maximum(slack[at], torch.minimum(most, slack[at] * 8))
    return slack
