"""Judges the results that depend on random numbers, which compiled code may draw in its own way."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch

from oracles.difference import DISTRIBUTION, Difference
from oracles.judge import compare
from oracles.judge.baseline import Baseline
from oracles.judge.calls import watching
from oracles.judge.distribution import MODEL_DRAWS, Distribution
from oracles.judge.facts import Facts
from oracles.judge.subject import CompiledSide
from oracles.routes.compilation import Compiled

_OTHER_SEEDS = 2
_FEW_DRAWS, _MANY_DRAWS = MODEL_DRAWS + 8, MODEL_DRAWS + 48
_MORE_COMPILED_DRAWS = 3
"""Four compiled results all lie beyond 48 of eager's, by chance, in under 1 of 250,000 tries."""

Samples = dict[str, torch.Tensor]
"""Some elements of each result, by its path."""


class Chance:
    """Eager runs of a subject that get the same first inputs, and other random numbers."""

    def __init__(self, baseline: Baseline) -> None:
        self.paths: set[str] = set()
        """Those whose values depend on which numbers are drawn."""
        self._baseline = baseline
        self._draws: list[Samples] = []
        self._seeds = 0
        self._draw_until(_FEW_DRAWS)

    def certain_differences(self, compiled: CompiledSide) -> list[Difference]:
        """Those in results that do not depend on the numbers."""
        found = self._baseline.differences(self.left_out_of(compiled))
        certain = {difference.path for difference in found} - self.paths
        for seed in range(1, _OTHER_SEEDS + 1):  # a rare event may only seem certain
            certain = certain and certain & self._differing_paths(seed)
        return [difference for difference in found if difference.path in certain]

    def left_out_of(self, compiled: CompiledSide) -> CompiledSide:
        """The side with eager's random results, beside which a near miss gets no further runs."""
        eager = self._baseline.eager.facts
        return replace(
            compiled, facts=compiled.facts | {k: eager[k] for k in eager if k[0] in self.paths}
        )

    def _differing_paths(self, seed: int) -> set[str]:
        """Where the sides differ when both start from another seed."""
        subject = self._baseline.subject
        subject.seed = seed
        try:
            other = Baseline(subject)
            compiled = other.compile()
            if other.eager.failure or compiled.failure:
                return set()
            return {difference.path for difference in other.differences(compiled)}
        finally:
            subject.seed = 0

    def wrong_distributions(self, compiled: CompiledSide) -> list[Difference]:
        """The results whose numbers lie far from eager's, in the same way for four seeds."""
        if not self._outliers(compiled):
            return []
        self._draw_until(_MANY_DRAWS)
        found = self._outliers(compiled)
        for seed in range(_MANY_DRAWS + 1, _MANY_DRAWS + 1 + _MORE_COMPILED_DRAWS):
            if found:
                around = functools.partial(_preceded_by, _reseeding(seed))
                again = self._outliers(self._baseline.subject.compiled(around=around))
                found = {key: difference for key, difference in found.items() if key in again}
        return list(
            {difference.path: difference for difference in reversed(found.values())}.values()
        )

    def _outliers(self, compiled: CompiledSide) -> dict[Any, Difference]:
        found, unchanged = {}, self._sampled(self._baseline.eager.facts)
        for path, values in self._sampled(compiled.facts).items():
            # Until a path was seen to change, it held what it holds in the baseline.
            alike = [draw.get(path, unchanged.get(path)) for draw in self._draws]
            if len(alike) >= _FEW_DRAWS and all(_fits(draw, values) for draw in alike):
                tolerance = compare.tolerance_of(compiled.facts[path, "values"])
                slack = self._baseline.allowance.largest_slack(path)
                for measure, said in Distribution(alike, tolerance, slack).outliers(values).items():
                    found[path, measure] = Difference(path, DISTRIBUTION, *said)
        return found

    def _draw_until(self, count: int) -> None:
        baseline = self._baseline
        for seed in range(self._seeds + 1, count + 1):
            if facts := baseline.facts_of(baseline.run(compile=watching(_reseeding(seed)))):
                found = compare.differences(baseline.eager.facts, facts, True, False, {})
                self.paths.update(difference.path for difference in found)
                self._draws.append(self._sampled(facts))
        self._seeds = count

    def _sampled(self, facts: Facts) -> Samples:
        return {
            path: compare.widen(compare.sample(values)).flatten()
            for (path, aspect), values in facts.items()
            if aspect == "values" and values.numel() and path in self.paths
        }


def _fits(draw: torch.Tensor | None, values: torch.Tensor) -> bool:
    return draw is not None and draw.shape == values.shape


def _reseeding(seed: int) -> Callable[[], None]:
    """Acts before the first call, not the first draw: a checkpoint has by then saved its state."""
    waiting = [seed]

    def reseed() -> None:
        if waiting:
            torch.manual_seed(waiting.pop())

    return reseed


def _preceded_by(action: Callable[[], None], graph: Compiled) -> Compiled:
    @functools.wraps(graph)
    def run(*inputs: Any) -> Any:
        action()
        return graph(*inputs)

    return run
