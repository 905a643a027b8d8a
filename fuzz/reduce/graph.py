"""Reduces a model's failure to a few calls of the graph that Dynamo captured from it."""

import contextlib
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from fuzz.reduce.excerpt import Excerpt, completed, shrunk, writable
from fuzz.runner import Runner
from fuzz.values.judgement import Judgement, same_failure
from oracles.case import Case
from oracles.cause import Site
from oracles.graph import Graph
from oracles.run import Probes
from oracles.verdict import Outcome, Stage, Verdict

_FIRST_WINDOW = 16
"""Compiling takes time in proportion to the calls, and most bugs need only a few."""


@dataclass(frozen=True)
class GraphReduction:
    """An ordinary case with the model's failure. Its files last as long as the reduction."""

    judgement: Judgement
    sites: tuple[Site, ...]
    """Where each of its calls stands in the model."""
    files: tuple[Path, ...]
    """The saved inputs that it loads, if random ones do not show the failure."""

    def save_inputs(self, beside: Path) -> None:
        self.copy(self.files, beside)

    @staticmethod
    def copy(files: Iterable[Path], beside: Path) -> None:
        for file in files:
            (folder := beside.parent / file.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copy(file, folder)


def is_model(failure: Judgement) -> bool:
    """Whether the failure lies in a graph, and editing the source would hardly shrink that."""
    outcome = failure.outcome
    opaque = failure.case.is_script or any(site.module_type for site in outcome.sites)
    return opaque and outcome.verdict.fails and outcome.stage is not Stage.DYNAMO


@contextlib.contextmanager
def reduced_graph(
    runner: Runner, failure: Judgement, deadline: float, name: str = "case"
) -> Iterator[GraphReduction | None]:
    """None if no part of a graph fails alone. The case's inputs go into a folder `NAME.inputs`."""
    with tempfile.TemporaryDirectory(prefix="compile-fuzz-") as parent:
        (folder := Path(parent, f"{name}.inputs")).mkdir()
        # A script's watcher narrows a graph where it runs, which spares saving all of its values.
        runs = [(failure.outcome.stage, Probes(pieces_in=str(folder)))] * _is_watched(failure)
        found = None
        for stage, probes in [*runs, (Stage.DYNAMO, Probes(capture_in=str(folder)))]:
            earlier = set(folder.glob("*.json"))
            if found is None and time.monotonic() < deadline:
                runner.with_fixes(failure.fixes).run(failure.case, stage, probes=probes)
                graphs = list(map(Graph.load, sorted(set(folder.glob("*.json")) - earlier)))
                found = reduced(runner, failure, graphs, folder, deadline)
        yield found


def reduced(
    runner: Runner, failure: Judgement, graphs: list[Graph], folder: Path, deadline: float
) -> GraphReduction | None:
    """The same for graphs that have been captured into this folder."""
    return _Search(runner, failure, folder, deadline).run(graphs)


def _is_watched(failure: Judgement) -> bool:
    return failure.case.is_script and failure.outcome.verdict is Verdict.WRONG


class _Search:
    """Tries excerpts, as many at a time as there are jobs."""

    def __init__(self, runner: Runner, failure: Judgement, folder: Path, deadline: float) -> None:
        self._runner, self._failure = runner.with_fixes(failure.fixes), failure
        self._folder, self._deadline = folder, deadline
        self._outcomes: dict[str, Outcome] = {}

    def run(self, graphs: list[Graph]) -> GraphReduction | None:
        whole = (Excerpt(graph, tuple(writable(graph)), self._folder.name) for graph in graphs)
        few = (excerpt for excerpt in whole if 0 < len(excerpt.calls) <= _FIRST_WINDOW)
        best = self._first(filter(None, map(shrunk, few))) or self._first(self._windows(graphs))
        if best is None:
            return None
        best = self._first([replace(best, backward=False)]) or best
        size = len(best.calls) // 2
        while size:
            smaller = self._first(_without_a_run(best, size))
            best, size = (
                smaller or best,
                min(size, len(smaller.calls) // 2) if smaller else size // 2,
            )
        best = self._first([replace(best, seeded=True)]) or best
        judgement = Judgement(
            self._case(best), self._outcomes[best.source], fixes=self._failure.fixes
        )
        sites = tuple(best.graph.nodes[call].site for call in best.calls)
        return GraphReduction(judgement, sites, tuple(self._folder / file for file in best.files))

    def _windows(self, graphs: list[Graph]) -> Iterator[Excerpt]:
        """Each graph in short stretches, then in longer ones, and at last whole."""
        waiting, size = [(graph, writable(graph)) for graph in graphs], _FIRST_WINDOW
        while waiting:
            for graph, calls in waiting:
                for start in range(0, len(calls), size):
                    stretch = completed(graph, tuple(calls[start : start + size]))
                    yield Excerpt(graph, stretch, self._folder.name)
            waiting = [(graph, calls) for graph, calls in waiting if len(calls) > size]
            size = size * 5 // 2  # so that a stretch spans what the last round cut apart

    def _case(self, excerpt: Excerpt) -> Case:
        return Case.parse(excerpt.source, self._folder.with_name("case.py"))

    def _first(self, excerpts: Iterable[Excerpt]) -> Excerpt | None:
        """The first that has the failure, unless the time runs out."""
        waiting = iter(excerpts)
        while time.monotonic() < self._deadline:
            batch = [excerpt for _, excerpt in zip(range(self._runner.jobs), waiting, strict=False)]
            fails = list(self._runner.map(self._fails, batch))
            if any(fails) or not batch:
                return batch[fails.index(True)] if batch else None
        return None

    def _fails(self, excerpt: Excerpt) -> bool:
        case, failure = self._case(excerpt), self._failure
        if case.source not in self._outcomes:
            self._outcomes[case.source] = self._runner.run(case, failure.outcome.stage)
        outcome = self._outcomes[case.source]
        as_gross = outcome.beyond_default_tolerance >= failure.outcome.beyond_default_tolerance
        return same_failure(failure.case, failure.outcome, case, outcome) and as_gross


def _without_a_run(excerpt: Excerpt, size: int) -> Iterator[Excerpt]:
    """Later calls go first, so that what stays is the earliest place with the failure."""
    calls = excerpt.calls
    for end in range(len(calls), 0, -size):
        kept = completed(excerpt.graph, calls[: max(end - size, 0)] + calls[end:])
        if 0 < len(kept) < len(calls):
            yield replace(excerpt, calls=kept)
