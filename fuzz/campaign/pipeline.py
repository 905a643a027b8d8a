"""The way of one failure through the stages: compare, identify, confirm, reduce, explain, store.

Each failure is a task on one event loop, which alone touches the findings and the steering. A task
waits for its turn from the scheduler, and runs each stage on a thread with frozen arguments.
"""

import asyncio
import collections
import contextlib
import math
import time
from asyncio import to_thread as run_stage
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from corpus import Corpus
from fuzz.campaign import stages
from fuzz.campaign.escalate import escalated, is_worth_escalating
from fuzz.campaign.findings import Announce, Findings
from fuzz.campaign.policy import Policy
from fuzz.campaign.priorities import Step
from fuzz.campaign.scheduler import Scheduler
from fuzz.campaign.waiting import Waiting
from fuzz.reduce.problem import STEADY_WIDTH
from fuzz.reduce.reduce import mute, reduce, verify
from fuzz.runner import OutOfTime, Runner
from fuzz.search.steering import Steering
from fuzz.triage.fixing import next_known_bug, with_fixes_tried
from fuzz.triage.hardware import real_record
from fuzz.triage.known import bundled_bugs
from fuzz.values.failure import Failure, Features
from fuzz.values.finding import Finding
from fuzz.values.judgement import Judgement
from fuzz.values.severity import Severity
from oracles.target import Device
from oracles.verdict import Outcome, Stage, Verdict
from oracles.worker.limits import Cancelled

_TICK_SECONDS = 0.1
_LEARN_AT = 3, 9, 27, 81
"""A crash that gets past the steering so often is searched for one more trigger."""


class Pipeline:
    """Takes failures to findings, in the order and within the time that a policy gives."""

    def __init__(
        self, runner: Runner, corpus: Corpus, policy: Policy, seed: int | None, announce: Announce
    ) -> None:
        self.findings = Findings(runner, corpus, seed, policy.adaptive, announce)
        self.waiting = Waiting(runner, corpus)
        self.steering = Steering()
        self.scheduler = Scheduler(runner.jobs, policy.share(runner.jobs), runner.slots.spent)
        self.minimizes_early = False
        """Whether a finding is queued for minimizing as soon as it is found."""
        self.slowest_examination = 0.0
        """In seconds, of those that a gate had to wait for."""
        self._runner, self._policy = runner, policy
        self._tasks: set[asyncio.Task[None]] = set()
        self._errors: list[BaseException] = []
        self._minimizing = 0
        self._unsteered: collections.Counter[str] = collections.Counter()
        self._waiting_crashes: collections.Counter[str] = collections.Counter()
        self._followed: set[str] = set()

    def run(
        self, work: Coroutine[Any, Any, object], on_tick: Callable[[], None] = lambda: None
    ) -> None:
        """Do the work and all that it starts, or as much as there is until the runner stops."""

        async def main() -> None:
            asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(self._runner.jobs))
            self.start(work)
            try:
                while self._tasks:
                    await asyncio.wait([next(iter(self._tasks))], timeout=_TICK_SECONDS)
                    on_tick()
                    if self._runner.cancel.is_set():
                        self.scheduler.stop()
            except BaseException:
                self._runner.cancel.set()
                raise

        asyncio.run(main())
        if self._errors:
            raise self._errors.pop(0)
        self.findings.save_hits()

    def start(self, work: Coroutine[Any, Any, object]) -> asyncio.Task[None]:
        """Run this beside the other tasks. An error in it stops them all."""

        async def guarded() -> None:
            try:
                await work
            except Cancelled:
                pass
            except Exception as error:
                self._errors.append(error)
                self._runner.cancel.set()

        task = asyncio.create_task(guarded())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def take_from_search(self, failure: Failure, patience: float) -> None:
        """Examine a failure. A program that the search has cut short first gets its full time."""
        impatient = patience < self._runner.setup.limits.seconds
        if impatient and failure.judgement.verdict is Verdict.TIMEOUT:
            outcome = await self._finish_slow_program(failure, patience)
            if outcome is None or not outcome.verdict.differs:
                return
            failure = replace(failure, judgement=replace(failure.judgement, outcome=outcome))
        await self.examine(failure)

    async def _finish_slow_program(self, cut: Failure, patience: float) -> Outcome | None:
        """None if only regressions matter and the reference is slow too. It then stays waiting."""
        case, step = cut.judgement.case, Step.FINISH_SLOW_PROGRAM
        self.waiting.add(cut)
        if self._policy.seeks_regressions:
            reference, step = self._runner.impatient(patience / 2).run_reference, Step.DECIDE_GATE
            async with self.scheduler.turn(step.priority()):
                if (await run_stage(reference, case)).verdict is Verdict.TIMEOUT:
                    self.waiting.clear_for_gate(cut)
                    return None
        async with self.scheduler.turn(step.priority()):
            outcome = await run_stage(self._runner.with_fixes(cut.judgement.fixes).run, case)
        self.waiting.remove(cut)
        return outcome

    async def examine(self, failure: Failure) -> list[Finding]:
        """The findings that a failure is or hits: a known bug, the bug behind it, both or neither.

        Until that is settled the failure is saved as waiting, so that nothing can lose it.
        """
        self.waiting.add(failure)
        is_gate = self._policy.gate or self._policy.seeks_regressions
        async with self.scheduler.turn(
            (Step.DECIDE_GATE if is_gate else Step.TRY_FIXES).priority()
        ):
            compared = await run_stage(stages.compare, self._runner, failure)
            waits = self._is_excused(compared) or self._is_old(compared)
            found, unknown = ([], compared) if waits else await self._try_fixes(compared)
        if unknown and not self._is_excused(unknown):
            found += await self._examine_unknown(unknown)
        self.waiting.remove(failure)
        return found

    def _is_excused(self, failure: Failure) -> bool:
        """A graph break or a labelled failure is a bug only if the reference does without it."""
        return not failure.judgement.counts

    def _is_old(self, failure: Failure) -> bool:
        """Whether only regressions are sought, and this is none. Its fix can then wait."""
        return self._policy.gate == "regression" and not self._policy.is_decisive(failure)

    async def _try_fixes(self, failure: Failure) -> tuple[list[Finding], Failure | None]:
        """The findings of the known bugs that it has, and what then remains of it."""
        proven = self.findings.fixes if self._policy.adaptive else ()
        tried, rest = await run_stage(with_fixes_tried, self._runner, failure.judgement, proven)
        failure = replace(failure, judgement=tried)
        if not tried.fixed_by or tried.is_introduced:
            return [], failure
        if self._policy.searches_with_fixes:
            self.steering.fixes.add(tried.fixed_by)
        if not (finding := self.findings.count(failure)):
            located = await run_stage(stages.locate, self._runner, failure)
            finding = await self._confirm(located, located)
        found = [finding]
        if self._policy.searches_with_fixes:
            known = self.steering.fixes_on
            if hidden := await run_stage(next_known_bug, self._runner, tried, known):
                found += (await self._try_fixes(replace(failure, judgement=hidden)))[0]
        if rest is None:
            return found, None
        return found, await run_stage(
            stages.compare, self._runner, replace(failure, judgement=rest)
        )

    async def _examine_unknown(self, failure: Failure) -> list[Finding]:
        judgement = failure.judgement
        self._steer_round(failure)
        if finding := self._count_by_symptom(failure):
            return [finding]
        if not self._policy.is_decisive(failure):
            self.waiting.clear_for_gate(failure)
        self._waiting_crashes[judgement.symptom] += judgement.verdict is Verdict.CRASH
        priority = self._policy.to_examine(
            failure,
            familiar=judgement.is_vague and self.steering.avoids(failure.features),
            same_crashes=self._waiting_crashes[judgement.symptom],
        )
        try:
            async with self.scheduler.turn(priority):
                started, found, unknown = time.monotonic(), list[Finding](), failure
                if finding := self._count_by_symptom(failure):  # it was found while this waited
                    return [finding]
                if self._is_old(failure):
                    found, rest = await self._try_fixes(failure)
                    if rest is None or self._is_excused(rest):
                        return found
                    unknown = rest
                found.append(self._count_by_symptom(unknown) or await self._identify(unknown))
                if priority == Step.DECIDE_GATE.priority():
                    seconds = time.monotonic() - started
                    self.slowest_examination = max(self.slowest_examination, seconds)
                return found
        except Cancelled:
            if finding := self._count_by_symptom(failure):
                return [finding]
            raise

    def _count_by_symptom(self, failure: Failure) -> Finding | None:
        """A crash with a telling message needs no experiment to be known as a repeat."""
        return None if failure.judgement.is_vague else self.findings.count(failure)

    async def _identify(self, failure: Failure) -> Finding:
        runner = self._runner
        failure = whole = await run_stage(stages.locate, runner, failure)
        deadline = self._policy.naming_ends(failure)
        if failure.judgement.is_vague and failure.judgement.outcome.in_own_backend:
            failure = await run_stage(stages.diagnose, runner, failure)  # its operator names it
        elif failure.judgement.is_vague and time.monotonic() < deadline:
            with contextlib.suppress(OutOfTime):
                failure = await self._name(runner.limited(deadline, jobs=1), failure)
        self._avoid([failure.trigger])
        return self.findings.count(failure) or await self._confirm(failure, whole)

    async def _confirm(self, failure: Failure, whole: Failure) -> Finding:
        """Save the failure as a fresh process has it, or else as it was before features were muted.

        Muting runs in used workers, so what it leaves may fail only there.
        """
        failure = await run_stage(stages.confirm, self._runner, failure)
        if failure.judgement.verdict is Verdict.FLAKY and failure.recipe != whole.recipe:
            whole = await run_stage(stages.confirm, self._runner, whole)
            failure = failure if whole.judgement.verdict is Verdict.FLAKY else whole
        judgement = failure.judgement
        self.steering.faulty_fixes.update(judgement.faulty_fixes)
        finding = self.findings.add(failure, time.monotonic() - self._policy.started)
        if finding.judgement.case is judgement.case:
            if not (judgement.fixed_by and self._policy.searches_with_fixes):
                for entry in filter(None, [judgement.bundled, finding.failure.stored]):
                    self._avoid(list(map(frozenset, entry.triggers)))
            if self.minimizes_early:
                self.start(self.minimize(finding))
        return finding

    async def _name(self, runner: Runner, failure: Failure) -> Failure:
        """Find what a failure needs: one step of the compiler, or else some generator features."""
        causes = self.findings.likely_causes(failure)
        failure = await run_stage(stages.try_cures, runner, failure, causes)
        if failure.judgement.cure:
            return failure
        if failure.recipe is not None:  # a small program is quicker to diagnose, and more surely
            failure = await run_stage(mute, runner, failure, self._guesses())
        in_dynamo = failure.judgement.outcome.stage is Stage.DYNAMO  # where no cure is specific
        return failure if in_dynamo else await run_stage(stages.diagnose, runner, failure)

    async def minimize(self, finding: Finding, until: float = math.inf) -> None:
        """Shrink a finding until it is minimal or its time is up, find its cause, and save it."""
        if finding.is_minimized or finding.judgement.verdict is Verdict.FLAKY:
            return
        self._minimizing += 1
        try:
            async with self.scheduler.turn(self._policy.to_minimize(finding)):
                await self.minimize_now(finding, self._width(finding), until)
        finally:
            self._minimizing -= 1

    async def minimize_now(self, finding: Finding, jobs: int, until: float = math.inf) -> None:
        """The same, for a task that has its turn already."""
        runner, policy, failure = self._runner, self._policy, finding.failure
        started, latest = time.monotonic(), self.findings.get(finding.id)
        deadline = min(started + policy.seconds_to_minimize, policy.last_experiment, until)
        if policy.gate and not finding.meets(policy.gate):  # it may turn up failures to examine
            deadline = min(deadline, policy.search_ends(self.slowest_examination))
        if (
            latest is None
            or latest.judgement.case is not failure.judgement.case
            or started > deadline
        ):
            return
        bounded = runner.limited(deadline, jobs)
        reduction = await run_stage(reduce, bounded, failure)
        self._avoid([reduction.trigger])
        for crash in reduction.other_crashes:
            if self._is_new_lead(crash):
                self.start(self.examine(Failure(crash, crash.case.source)))
        reduction = await run_stage(verify, runner, failure.judgement, reduction)
        smaller = replace(
            failure, judgement=replace(reduction.judgement, cause=failure.judgement.cause)
        )
        with contextlib.suppress(Cancelled):  # the smaller case is worth saving without it
            smaller = await run_stage(stages.diagnose, runner, smaller)
        reduction = replace(reduction, judgement=smaller.judgement)
        self.findings.shrink(finding, reduction, time.monotonic() - started)
        is_hunt = policy.adaptive and not (policy.gate or policy.seeks_regressions)
        if is_hunt and not finding.known and is_worth_escalating(smaller.judgement):
            self.start(self._escalate(smaller.judgement))
        if self._runner.build.device is Device.EMULATED and policy.adaptive:
            self.start(self._try_on_hardware(finding.id))

    async def _escalate(self, failure: Judgement) -> None:
        async with self.scheduler.turn(Step.ESCALATE.priority()):
            silent = await run_stage(escalated, self._runner, failure)
        if silent:
            await self.examine(Failure(silent, failure.case.source))

    async def _try_on_hardware(self, name: str) -> None:
        """Record whether a real device has the bug that the emulator showed."""
        finding = self.findings.get(name)
        if finding and not finding.known and finding.entry.severity != Severity.LOW:
            async with self.scheduler.turn(Step.TRY_ON_HARDWARE.priority()):
                if record := await run_stage(real_record, self._runner, finding.judgement):
                    self.findings.note_record(name, record)

    def _width(self, finding: Finding) -> int:
        """How many candidates its reduction tries at a time. Those past the first may be wasted."""
        jobs = self._runner.jobs
        width = 1 if self.scheduler.searching else max(1, jobs // self._minimizing)
        if finding.judgement.is_introduced and jobs > 2:
            width = jobs
        return width if self._policy.adaptive else min(width, STEADY_WIDTH)

    def _is_new_lead(self, crash: Judgement) -> bool:
        """True once for each place in torch, unless the crash is a finding already."""
        symptom = crash.symptom
        place = crash.outcome.where or symptom
        seen = place in self._followed or self.findings.get(symptom)
        self._followed.add(place)
        return self._policy.adaptive and not seen

    def _steer_round(self, failure: Failure) -> None:
        """A crash hides all else in its program, so this does not wait until it is a finding."""
        outcome, symptom = failure.judgement.outcome, failure.judgement.symptom
        if failure.recipe is None or outcome.verdict is not Verdict.CRASH or outcome.in_case:
            return
        for bugs in (bundled_bugs(self._runner), self.findings.earlier):
            triggers = (frozenset(t) for bug in bugs.with_symptom(symptom) for t in bug.triggers)
            self._avoid([trigger for trigger in triggers if trigger <= failure.features])
        if self.scheduler.searching and self._policy.adaptive:
            if self.steering.avoids(failure.features):
                return
            self._unsteered[symptom] += 1
            if self._unsteered[symptom] in _LEARN_AT:
                self.start(self._find_trigger(failure))

    async def _find_trigger(self, crash: Failure) -> None:
        async with self.scheduler.turn(Step.FIND_TRIGGER.priority()):
            if self.scheduler.searching and not self.steering.avoids(crash.features):
                needed = await run_stage(mute, self._runner.alone(), crash, self._guesses())
                self._avoid([needed.features])
                self.findings.note_trigger(crash.judgement.symptom, needed.features)

    def _avoid(self, triggers: list[Features | None]) -> None:
        if self._policy.adaptive:
            self.steering.avoid(triggers)

    def _guesses(self) -> list[Features]:
        """Triggers to try first. They depend on what came before, so a fixed list has none."""
        known = {frozenset(t) for entry in self.findings.earlier.entries for t in entry.triggers}
        guesses = known | self.steering.triggers if self._policy.adaptive else set()
        return sorted(guesses, key=lambda trigger: (len(trigger), sorted(trigger)))
