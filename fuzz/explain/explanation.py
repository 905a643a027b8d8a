"""All that can be found out about one failure: its site, subsystem, functions and workaround."""

import itertools
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from fuzz.explain import suspects
from fuzz.explain.cure import Experiments, cause_from, find_cause
from fuzz.explain.site import first_site, last_site
from fuzz.explain.variants import variants
from fuzz.reduce.graph import is_model, reduced_graph
from fuzz.runner import Runner
from fuzz.values.judgement import Judgement, same_failure
from oracles import switches
from oracles.case import Case
from oracles.cause import Cause, Site
from oracles.run import Probes
from oracles.verdict import Outcome, Stage, Verdict

_MOST_FUNCTIONS = 10
_FEW_CALLS = 8
_COMPILED_VARIANTS, _TRIED_VARIANTS = 16, 80
"""Many variants fail eagerly, which costs next to nothing."""
_PLAIN = """\
import torch

def scenario(compile, device):
    f = compile(lambda x, y: (x + y).sum(0))
    return [f(torch.ones(9, 9, device=device), torch.ones(9, device=device)) for _ in range(2)]
"""


def explain(runner: Runner, failure: Judgement, deadline: float = float("inf")) -> Cause:
    """No variant of the case is started after `deadline`, a time of `time.monotonic`.

    A model is first reduced to a few calls of its graph, on which each experiment is quick.
    """
    if failure.case.judges_kernel:
        return Cause(subsystem=failure.outcome.part, functions=failure.outcome.kernels)
    if failure.outcome.verdict is Verdict.TIMEOUT:
        return find_cause(runner, failure)
    whole = Experiments(runner, failure)
    if is_model(failure) and len(failure.outcome.sites) not in range(1, _FEW_CALLS + 1):
        with reduced_graph(runner, failure, deadline) as reduction:
            if reduction is not None:
                cause = find_cause(runner, reduction.judgement)
                cause = _at(cause, last_site(reduction.sites))
                return _finished(cause, whole, Experiments(runner, reduction.judgement), deadline)
    searches: list[Callable[[], Any]] = [
        lambda: cause_from(whole),
        lambda: first_site(whole),
    ]
    cause, (site, passes_before) = runner.map(_call, searches)
    cause = _finished(_at(cause, site), whole, whole, deadline)
    if passes_before and cause.line and not cause.workaround:
        return replace(cause, workaround=f"end the compiled region before line {cause.line}")
    return cause


def with_workaround(runner: Runner, failure: Judgement) -> Cause:
    """The subsystem and a way round, without the search for the line and for suspects."""
    cause = cause_from(experiments := Experiments(runner, failure))
    return replace(cause, workaround=_workaround(experiments, cause))


def _at(cause: Cause, site: Site) -> Cause:
    """The operator whose lowering or decomposition is at fault may lie within the site's."""
    operator = (site.operator if cause.ambiguous else None) or cause.operator or site.operator
    return replace(
        cause, line=site.line, module=site.module, module_type=site.module_type, operator=operator
    )


def _finished(cause: Cause, whole: Experiments, small: Experiments, deadline: float) -> Cause:
    """The cause with a workaround for the whole case, and with the suspects of the small one."""
    searches: list[Callable[[], Any]] = [
        lambda: _workaround(whole, cause),
        lambda: _spectrum(small, cause, deadline),
    ]
    workaround, spectrum = whole.runner.map(_call, searches)
    functions = suspects.rank(spectrum, small.failure, cause)[:_MOST_FUNCTIONS]
    return replace(cause, workaround=workaround, functions=tuple(functions))


def _workaround(experiments: Experiments, cause: Cause) -> str | None:
    """The narrowest way round that makes the case pass."""
    runner, case = experiments.runner, experiments.failure.case
    if cause.workaround and experiments.works_round(cause.cure):
        return cause.workaround
    for switch in cause.cure:
        for snippet in switches.snippets(switch):
            tried = runner.run(case, probes=Probes(snippet=snippet), fresh=True)
            if tried.verdict is Verdict.PASS:
                return snippet
    earlier = _earlier_stage(experiments.failure.outcome)
    if earlier and runner.run(case, earlier).verdict is Verdict.PASS:
        if case.is_exported:
            return f"go no further than {earlier.export_step}"
        return f'compile with backend="{earlier.backend}"'
    return None


def _earlier_stage(outcome: Outcome) -> Stage | None:
    stages = [None, *Stage]
    return stages[stages.index(outcome.stage or Stage.DYNAMO) - 1]


def _spectrum(experiments: Experiments, cause: Cause, deadline: float) -> suspects.Spectrum:
    """Run the case, and cases close to it, and see which lines of the compiler each executes."""
    runner, failure = experiments.runner, experiments.failure
    case, stage, earlier = failure.case, failure.outcome.stage, _earlier_stage(failure.outcome)

    def watch(case: Case, limit: Stage | None = stage, *names: str) -> Outcome:
        return runner.run(case, limit, names, Probes(lines=True))

    same_case: list[Callable[[], Outcome | None]] = [
        lambda: watch(case),
        lambda: watch(case, stage, *cause.cure) if cause.cure else None,
        lambda: watch(case, earlier) if earlier else None,
        lambda: watch(Case.parse(_PLAIN)),
    ]
    original, cured, before, plain = (o.executed if o else () for o in runner.map(_call, same_case))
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
    return suspects.Spectrum(original, failing, passing, cured, before, plain)


def _call(work: Callable[[], Any]) -> Any:
    return work()
