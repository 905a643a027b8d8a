"""All that can be found out about one failure: its site, subsystem, functions and workaround."""

import itertools
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from fuzz.explain import suspects
from fuzz.explain.cure import Experiments, find_cause
from fuzz.explain.site import first_site
from fuzz.explain.variants import variants
from fuzz.runner import Runner
from fuzz.triage.judgement import Judgement, same_failure
from oracles import switches
from oracles.case import Case
from oracles.cause import Cause
from oracles.verdict import Outcome, Stage, Verdict

_MOST_FUNCTIONS = 10
_COMPILED_VARIANTS, _TRIED_VARIANTS = 16, 80
"""Many variants fail eagerly, which costs next to nothing."""


def explain(runner: Runner, failure: Judgement, deadline: float = float("inf")) -> Cause:
    """No variant of the case is started after `deadline`, a time of `time.monotonic`."""
    if failure.outcome.verdict is Verdict.TIMEOUT:
        return find_cause(runner, failure)
    experiments = Experiments(runner, failure)
    searches: list[Callable[[], Any]] = [
        lambda: find_cause(runner, failure),
        lambda: first_site(experiments),
    ]
    found, (site, passes_before) = runner.map(lambda search: search(), searches)
    cause: Cause = replace(
        found,
        line=site.line,
        module=site.module,
        module_type=site.module_type,
        operator=(site.operator if found.ambiguous else None) or found.operator or site.operator,
    )
    workaround = cause.workaround or _workaround(experiments, cause, passes_before)
    functions = suspects.rank(spectrum(experiments, cause, deadline), failure.outcome, cause)
    return replace(cause, workaround=workaround, functions=tuple(functions[:_MOST_FUNCTIONS]))


def _workaround(experiments: Experiments, cause: Cause, passes_before: bool) -> str | None:
    """The narrowest way round that makes the case pass."""
    runner, case = experiments.runner, experiments.failure.case
    for switch in cause.cure:
        for number, snippet in enumerate(switches.snippets(switch)):
            tried = runner.run(case, None, [f"{switches.SNIPPET}{number}:{switch}"], fresh=True)
            if tried.verdict is Verdict.PASS:
                return snippet
    earlier = _earlier_stage(experiments.failure.outcome)
    if earlier and runner.run(case, earlier).verdict is Verdict.PASS:
        return f'compile with backend="{earlier.backend}"'
    if passes_before and cause.line:
        return f"end the compiled region before line {cause.line}"
    return None


def _earlier_stage(outcome: Outcome) -> Stage | None:
    stages = [None, *Stage]
    return stages[stages.index(outcome.stage or Stage.DYNAMO) - 1]


def spectrum(experiments: Experiments, cause: Cause, deadline: float) -> suspects.Spectrum:
    """Run the case, and cases close to it, and see which lines of the compiler each executes."""
    runner, failure = experiments.runner, experiments.failure
    case, stage, earlier = failure.case, failure.outcome.stage, _earlier_stage(failure.outcome)

    def watch(case: Case, limit: Stage | None = stage, *names: str) -> Outcome:
        return runner.run(case, limit, [*names, switches.COVERAGE])

    same_case: list[Callable[[], Outcome | None]] = [
        lambda: watch(case),
        lambda: watch(case, stage, *cause.cure) if cause.cure else None,
        lambda: watch(case, earlier) if earlier else None,
    ]
    original, cured, before = (o.executed if o else () for o in runner.map(_call, same_case))
    failing: list[tuple[str, ...]] = []
    passing: list[tuple[str, ...]] = []
    compiled = list(failure.outcome.traced_lines)
    waiting: Iterator[Case] = itertools.islice(variants(case, compiled), _TRIED_VARIANTS)
    while len(failing) + len(passing) < _COMPILED_VARIANTS and time.monotonic() < deadline:
        if not (batch := list(itertools.islice(waiting, max(runner.jobs, 4)))):
            break
        for variant, outcome in zip(batch, runner.map(watch, batch), strict=True):
            if same_failure(case, failure.outcome, variant, outcome):
                failing.append(outcome.executed)
            elif outcome.verdict is Verdict.PASS and outcome.compiled:
                passing.append(outcome.executed)
    return suspects.Spectrum(original, failing, passing, cured, before)


def _call(work: Callable[[], Outcome | None]) -> Outcome | None:
    return work()
