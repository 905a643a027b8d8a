"""Turns what a watcher found into a small case, with its cause and the bundled bug that it is."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from corpus import Corpus
from fuzz.explain.explanation import with_workaround
from fuzz.explain.site import last_site
from fuzz.reduce.excerpt import Excerpt, writable
from fuzz.reduce.graph import GraphReduction, reduced
from fuzz.reports import console, stored
from fuzz.runner import Runner, Setup
from fuzz.triage.confirm import examine
from fuzz.triage.known import recognized
from fuzz.values.judgement import Judgement
from oracles.case import Case, Hints
from oracles.cause import Cause, Site
from oracles.graph import Graph
from oracles.target import Device, SetupError, Target
from oracles.verdict import Outcome, Stage, Verdict
from oracles.watch.report import GraphReport, ProcessReport

PIECES = "case.inputs"
"""The name for the watchers' folder of pieces. A saved case looks for its inputs under it."""
BLIND_SPOT = "Dynamo's own faults, such as a stale guard, do not show in a graph"

_NO_CASE = Case("", Hints(), False)


@dataclass(frozen=True)
class Diagnosis:
    """All that is known of one graph of a job."""

    process: ProcessReport
    graph: GraphReport
    small: Judgement | None = None
    """A few of its calls, which fail in a fresh process too."""
    path: Path | None = None
    """Where those are saved, even if they do not."""

    @property
    def site(self) -> Site:
        return last_site(self.graph.culprits) if self.graph.culprits else Site()

    @property
    def judgement(self) -> Judgement:
        """With the job's own difference, and the place in the job's own model."""
        graph, site = self.graph, self.site
        outcome = graph.failure or Outcome(Verdict.PASS if graph.checked else Verdict.SKIPPED)
        outcome = replace(outcome, compiled=True, unjudged=tuple(graph.unjudged))
        if graph.failure is None:
            return Judgement(_NO_CASE, replace(outcome, message="; ".join(graph.unjudged)))
        small = self.small or Judgement(_NO_CASE, outcome)
        cause = replace(small.cause or Cause(), module=site.module, module_type=site.module_type)
        operator = (None if cause.ambiguous else cause.operator) or site.operator
        return replace(small, outcome=outcome, cause=replace(cause, operator=operator, line=None))

    def to_json(self) -> dict[str, Any]:
        counted: tuple[str, ...] = (
            "number",
            "place",
            "calls",
            "checked",
            "checked_backward",
            "replays",
            "seconds",
        )
        counted += ("source",)
        graph = {name: getattr(self.graph, name) for name in counted}
        graph |= {"pid": self.process.pid, "rank": self.process.rank}
        said = self.judgement.to_json() | {"graph": graph}
        signature = {"signature": self.small.signature} if self.small else {}
        return {"path": self.path and str(self.path), **said, **signature}

    def headline(self) -> str:
        """What differs, and the module and the operator."""
        failure, site, rank = self.graph.failure, self.site, self.process.rank
        assert failure is not None
        operators = dict.fromkeys(site.operator for site in self.graph.culprits if site.operator)
        module = f"{site.module or ''} ({site.module_type})".lstrip() if site.module_type else None
        facts = {"module": module, "operator": ", ".join(operators), "source": self.graph.source}
        lines = [f"{name + ':':12}{fact}" for name, fact in facts.items() if fact]
        where = "" if rank is None else f"rank {rank}, "
        return "\n".join([f"wrong: {where}{failure.message}", *(f"    {line}" for line in lines)])

    def findings(self, arguments: Sequence[str] = ()) -> str:
        """What the small case has shown. `arguments` are the options that it needs."""
        return textwrap.indent("\n".join(self._findings(arguments)), "    ")

    def _findings(self, arguments: Sequence[str]) -> Iterator[str]:
        if self.small is None:
            if not self.graph.piece:
                yield "small case: none, since no part of the graph is wrong by itself"
            elif self.path:
                yield f"small case: {self.path}, which needs the job's own back end or settings"
            return
        bug, cause = self.small.bundled, self.small.cause or Cause()
        yield f"subsystem:  {cause.subsystem}"
        yield f"known as:   {f'{bug.id}: {bug.title}' if bug else 'no bundled bug'}"
        if bug:
            yield f"upstream:   {bug.upstream or 'no public report found'}"
        if bug and self.small.fixed_by:
            yield f"fix:        {console.command('show', bug.id, '--format', 'fix')}"
        yield f"workaround: {cause.workaround or 'none of those tried makes it pass'}"
        if self.path:
            yield f"small case: {console.command('explain', self.path, *arguments)}"


def diagnosed(
    reports: Sequence[ProcessReport], patches: Sequence[Path], corpus: Corpus | None
) -> list[Diagnosis]:
    """One for each graph. Where ranks or graphs have the same fault, it is looked into once."""
    done: dict[object, Diagnosis] = {}
    every = [Diagnosis(report, graph) for report in reports for graph in report.graphs]
    for number, each in enumerate(every):
        if each.graph.piece:
            kind = tuple(site.operator for site in each.graph.culprits)
            done[kind] = done.get(kind) or _looked_into(each, tuple(patches), corpus)
            every[number] = replace(each, small=done[kind].small, path=done[kind].path)
    return every


def setup_for(diagnosis: Diagnosis, patches: Sequence[Path]) -> Setup:
    """The job's own interpreter and device."""
    return Setup(Target(diagnosis.process.python, Device(diagnosis.graph.device), tuple(patches)))


def _looked_into(
    diagnosis: Diagnosis, patches: tuple[Path, ...], corpus: Corpus | None
) -> Diagnosis:
    file, failure = Path(diagnosis.graph.piece), diagnosis.graph.failure
    assert failure is not None
    graph = Graph.load(file)
    if failure.stage is Stage.BACKEND:  # which only the job has
        return replace(diagnosis, path=_saved_as_it_is(graph, file.parent, corpus))
    try:
        with Runner(setup_for(diagnosis, patches)) as runner:
            found = reduced(runner, Judgement(_NO_CASE, failure), [graph], file.parent, math.inf)
            if found is not None:
                small = examine(runner, found.judgement)
                small = recognized(runner, replace(small, cause=with_workaround(runner, small)))
                path = corpus.case_path(stored.save(runner, corpus, small)) if corpus else None
                if path:
                    found.save_inputs(path)
                return replace(diagnosis, small=small, path=path)
    except SetupError as error:
        console.warn(f"the calls that are wrong cannot be tried in a fresh process: {error}")
    return replace(diagnosis, path=_saved_as_it_is(graph, file.parent, corpus))


def _saved_as_it_is(graph: Graph, pieces: Path, corpus: Corpus | None) -> Path | None:
    if not (corpus and (calls := writable(graph))):
        return None
    excerpt, path = Excerpt(graph, tuple(calls), pieces.name), corpus.folder / f"{graph.name}.py"
    console.write_text(path, excerpt.source)
    GraphReduction.copy([pieces / name for name in excerpt.files], path)
    return path
