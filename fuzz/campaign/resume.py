"""Finishes what campaigns left in a corpus: waiting failures, and unminimized findings."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace

from corpus import Corpus, Entry
from fuzz.campaign.pipeline import Pipeline
from fuzz.campaign.priorities import Step
from fuzz.reports import stored
from fuzz.runner import Runner
from fuzz.search.programs import generate
from fuzz.triage.confirm import check_file
from fuzz.values import severity
from fuzz.values.failure import Failure
from fuzz.values.judgement import Judgement
from generators import Recipe
from oracles.case import Case, InvalidCase
from oracles.verdict import Verdict

Note = Callable[[Entry, str], None]
"""Is told why an entry was left as it is."""


async def resume(
    pipeline: Pipeline,
    runner: Runner,
    corpus: Corpus,
    unminimized: Sequence[Entry],
    waiting: Sequence[Entry],
    note: Note,
) -> None:
    """Start a task for each of these. The most severe get their turn first."""

    async def minimize(entry: Entry) -> None:
        step = Step.MINIMIZE_KNOWN if entry.known_as else Step.MINIMIZE_NEW
        async with pipeline.scheduler.turn(step.priority(severity.order(entry.severity))):
            if pipeline.findings.get(entry.id):  # a waiting failure has brought it up
                return
            failure = await asyncio.to_thread(_reopened, runner, corpus, entry)
            if (verdict := failure.judgement.verdict) != entry.verdict:
                note(entry, f"its verdict here is {verdict.value}")
                return
            finding = pipeline.findings.adopt(entry, failure)
            await pipeline.minimize_now(finding, max(1, runner.jobs // len(unminimized)))

    async def examine(entry: Entry) -> None:
        async with pipeline.scheduler.turn(
            Step.RERUN_WAITING.priority(severity.order(entry.severity))
        ):
            failure = await asyncio.to_thread(_rerun, runner, corpus.waiting, entry)
        if failure is None:
            note(entry, "it does not fail on this target")
            return
        if failure.judgement.verdict is not Verdict.PASS:
            await pipeline.examine(failure)
        corpus.waiting.remove(entry.id)

    pipeline.minimizes_early = True
    for entry in sorted(unminimized, key=lambda entry: entry.hits):  # the last to queue goes first
        pipeline.start(minimize(entry))
    for entry in waiting:
        pipeline.start(examine(entry))


def _reopened(runner: Runner, corpus: Corpus, entry: Entry) -> Failure:
    judgement = check_file(runner.with_fixes(entry.behind), corpus.case_path(entry))
    original = corpus.files(entry).get("original.py", judgement.case.source)
    failure = Failure(replace(judgement, cause=stored.cause_of(entry)), original)
    return _generated(runner, failure, entry)


def _rerun(runner: Runner, waiting: Corpus, entry: Entry) -> Failure | None:
    """A waiting failure, or None if only another target has it. A slow program may now pass."""
    try:
        case = Case.parse(waiting.case_path(entry).read_text(encoding="utf-8"))
    except (InvalidCase, UnicodeError, OSError):
        return None
    outcome = runner.run(case)
    if not outcome.verdict.differs:
        here = runner.record(outcome.verdict, "").build
        if outcome.verdict is not Verdict.PASS or all(r.build != here for r in entry.records):
            return None
        if entry.verdict != Verdict.TIMEOUT:
            outcome = stored.outcome_of(entry)  # it failed on this very build, so it is flaky
    failure = _generated(runner, Failure(Judgement(case, outcome), case.source), entry)
    changed = failure.recipe and generate(runner, failure.recipe).source != case.source
    return Failure(failure.judgement, case.source) if changed else failure


def _generated(runner: Runner, failure: Failure, entry: Entry) -> Failure:
    """The failure with the entry's recipe, unless it has none that these generators can follow."""
    try:
        recipe = Recipe.from_json(entry.recipe or {})
        features = generate(runner, recipe).feature_names
    except (KeyError, TypeError, IndexError, ValueError):
        return failure
    muted = sorted(features) in entry.triggers
    return replace(failure, recipe=recipe, features=features, is_trigger=muted)
