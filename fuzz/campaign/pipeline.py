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
from fuzz.campaign.findings import Announce, Finding, Findings
from fuzz.campaign.policy import (
    AT_ONCE,
    FIND_TRIGGER,
    FINISH_SLOW_PROGRAM,
    FOLLOW_LEAD,
    TRY_ON_HARDWARE,
    Policy,
)
from fuzz.campaign.scheduler import Scheduler
from fuzz.campaign.waiting import Waiting
from fuzz.reduce.problem import STEADY_WIDTH
from fuzz.reduce.reduce import mute, reduce, verify
from fuzz.runner import OutOfTime, Runner
from fuzz.search.steering import Steering
from fuzz.search.trials import try_program
from fuzz.triage import stages
from fuzz.triage.failure import Failure, Features
from fuzz.triage.hardware import real_record
from fuzz.triage.judgement import Judgement, same_failure
from fuzz.triage.known import recognize
from fuzz.triage.severity import Severity
from fuzz.triage.unmask import unmasked
from oracles.process import Cancelled
from oracles.target import Device
from oracles.verdict import Outcome, Stage, Verdict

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
            if outcome is None or not outcome.verdict.differs or outcome.intended:
                return
            failure = replace(failure, judgement=Judgement(failure.judgement.case, outcome))
        await self.examine(failure)

    async def _finish_slow_program(self, cut: Failure, patience: float) -> Outcome | None:
        """None if only regressions matter and the reference is slow too. It then stays waiting."""
        case, priority = cut.judgement.case, FINISH_SLOW_PROGRAM
        self.waiting.add(cut)
        if self._policy.seeks_regressions:
            reference = self._runner.impatient(patience / 2).run_reference
            async with self.scheduler.turn(priority := AT_ONCE):
                if (await run_stage(reference, case)).verdict is Verdict.TIMEOUT:
                    self.waiting.clear_for_gate(cut)
                    return None
        async with self.scheduler.turn(priority):
            outcome = await run_stage(self._runner.run, case)
        self.waiting.remove(cut)
        return outcome

    async def examine(self, failure: Failure) -> Finding | None:
        """Make a finding of a failure, or count it as a hit. Most graph breaks are neither.

        Until that is done the failure is saved as waiting, so that nothing can lose it.
        """
        self._steer_round(failure)
        if not self._runner.reference_differs:  # this then runs nothing
            failure = stages.compare(self._runner, failure)
        if self._is_harmless(failure):
            return None
        if finding := self.findings.count_by_symptom(failure):
            return finding
        self.waiting.add(failure)
        try:
            finding = await self._examine(failure)
        except Cancelled:
            if not (finding := self.findings.count_by_symptom(failure)):
                raise
        self.waiting.remove(failure)
        return finding

    async def _examine(self, failure: Failure) -> Finding | None:
        if self._policy.compares_at_once(failure) and not self._is_compared(failure):
            async with self.scheduler.turn(AT_ONCE):
                failure = await self._compare(failure)
            if self._is_harmless(failure):
                return None
            if finding := self.findings.count_by_symptom(failure):
                return finding
        if not self._policy.is_decisive(failure, compared=self._is_compared(failure)):
            self.waiting.clear_for_gate(failure)
        familiar = self.steering.avoids(failure.features) and failure.is_vague
        familiar = familiar or bool(self.findings.known.suspected(failure))
        if failure.judgement.verdict is Verdict.CRASH:
            self._waiting_crashes[failure.symptom] += 1
        same_crashes = self._waiting_crashes[failure.symptom]
        priority = self._policy.to_examine(failure, familiar=familiar, same_crashes=same_crashes)
        async with self.scheduler.turn(priority):
            started = time.monotonic()
            if not self._is_compared(failure):
                if finding := self.findings.count_by_symptom(failure):  # found while this waited
                    return finding
                failure = await self._compare(failure)
            if self._is_harmless(failure):
                return None
            finding = self.findings.count_by_symptom(failure) or await self._identify(failure)
            if priority == AT_ONCE:
                self.slowest_examination = max(self.slowest_examination, time.monotonic() - started)
            return finding

    async def _identify(self, failure: Failure) -> Finding:
        runner, findings = self._runner, self.findings
        failure = whole = await run_stage(stages.locate, runner, failure)
        if failure.is_vague and time.monotonic() < (deadline := self._policy.naming_ends(failure)):
            with contextlib.suppress(OutOfTime):
                failure = await self._name(runner.limited(deadline, jobs=1), failure)
        self._avoid([failure.trigger])
        if failure.judgement.identity and (finding := findings.count_by_name(failure)):
            return finding
        failure = await run_stage(recognize, runner, failure, findings.known)
        if finding := findings.count_by_name(failure):
            return finding
        failure = await self._confirm(failure, whole)
        finding = findings.add(failure, time.monotonic() - self._policy.started)
        if finding.failure is failure:
            for entry in filter(None, [failure.bundled, failure.stored]):
                self._avoid(list(map(frozenset, entry.triggers)))
            if self.minimizes_early:
                self.start(self.minimize(finding))
        return finding

    async def _confirm(self, failure: Failure, whole: Failure) -> Failure:
        """The failure as a fresh process has it, or else as it was before features were muted.

        Muting runs in used workers, so what it leaves may fail only there.
        """
        failure = await run_stage(stages.confirm, self._runner, failure)
        if failure.judgement.verdict is not Verdict.FLAKY or failure.recipe == whole.recipe:
            return failure
        whole = await run_stage(recognize, self._runner, whole, self.findings.known)
        whole = await run_stage(stages.confirm, self._runner, whole)
        return failure if whole.judgement.verdict is Verdict.FLAKY else whole

    async def _name(self, runner: Runner, failure: Failure) -> Failure:
        """Name a failure after its cure, or else after the generator features that it needs."""
        findings = self.findings
        failure = await run_stage(
            stages.try_cures, runner, failure, findings.likely_causes(failure)
        )
        if failure.judgement.identity:
            return stages.named_after_cure(failure)
        if failure.recipe is not None:  # a small program is quicker to diagnose, and more surely
            failure = await run_stage(mute, runner, failure, self._guesses())
        in_dynamo = failure.judgement.outcome.stage is Stage.DYNAMO  # where no cure is specific
        if not in_dynamo and not findings.knows_by_features(failure):
            failure = await run_stage(stages.diagnose, runner, failure)
        return stages.named_after_cure(failure)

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
        if latest is None or latest.failure is not failure or started > deadline:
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
        if self._runner.build.device is Device.EMULATED and policy.adaptive:
            self.start(self._try_on_hardware(finding.id))

    async def _try_on_hardware(self, name: str) -> None:
        """Record whether a real device has the bug that the emulator showed."""
        finding = self.findings.get(name)
        if finding and not finding.known and finding.entry.severity != Severity.LOW:
            async with self.scheduler.turn(TRY_ON_HARDWARE):
                if record := await run_stage(real_record, self._runner, finding.judgement):
                    self.findings.note_record(name, record)

    def _width(self, finding: Finding) -> int:
        """How many candidates its reduction tries at a time. Those past the first may be wasted."""
        jobs = self._runner.jobs
        width = 1 if self.scheduler.searching else max(1, jobs // self._minimizing)
        if finding.judgement.is_introduced and jobs > 2:
            width = jobs
        return width if self._policy.adaptive else min(width, STEADY_WIDTH)

    def _is_compared(self, failure: Failure) -> bool:
        return failure.judgement.reference is not None or not self._runner.reference_differs

    def _is_harmless(self, failure: Failure) -> bool:
        """A graph break is a bug only if the reference does without it."""
        declined = failure.judgement.verdict is Verdict.GRAPH_BREAK
        return declined and self._is_compared(failure) and not failure.judgement.is_regression

    async def _compare(self, failure: Failure) -> Failure:
        failure = await run_stage(stages.compare, self._runner, failure)
        failure = await run_stage(unmasked, self._runner, failure)
        case, outcome = failure.judgement.case, failure.judgement.outcome
        behind = failure.judgement.reference
        if failure.recipe and behind and behind.verdict is Verdict.CRASH:
            lead = Judgement(case, behind)
            same_torch = not self._runner.setup.other_python
            differs = not same_failure(case, outcome, case, behind)
            if same_torch and differs and self._is_new_lead(lead):
                self.start(self._look_behind(replace(failure, judgement=lead)))
        return failure

    async def _look_behind(self, on_reference: Failure) -> None:
        """The reference crashed in another way, so the target may have that bug behind its own."""
        async with self.scheduler.turn(FOLLOW_LEAD):
            if not self.scheduler.searching:
                return
            smaller = await run_stage(mute, self._runner.on_reference(), on_reference)
            assert smaller.recipe is not None
            trial = await run_stage(try_program, self._runner, smaller.recipe, {})
        if trial.failure and trial.outcome.verdict is Verdict.CRASH:
            await self.examine(trial.failure)

    def _is_new_lead(self, crash: Judgement) -> bool:
        """True once for each place in torch, unless the crash is a finding already."""
        symptom = Failure(crash, "").symptom
        place = crash.outcome.where or symptom
        seen = place in self._followed or self.findings.get(symptom)
        self._followed.add(place)
        return self._policy.adaptive and not seen

    def _steer_round(self, failure: Failure) -> None:
        """A crash hides all else in its program, so this does not wait until it is a finding."""
        outcome = failure.judgement.outcome
        if failure.recipe is None or outcome.verdict is not Verdict.CRASH or outcome.in_case:
            return
        for bug in self.findings.known.suspected(failure):
            self._avoid([*bug.triggers])
        if self.scheduler.searching and self._policy.adaptive:
            if self.steering.avoids(failure.features):
                return
            self._unsteered[failure.symptom] += 1
            if self._unsteered[failure.symptom] in _LEARN_AT:
                self.start(self._find_trigger(failure))

    async def _find_trigger(self, crash: Failure) -> None:
        async with self.scheduler.turn(FIND_TRIGGER):
            if self.scheduler.searching and not self.steering.avoids(crash.features):
                needed = await run_stage(mute, self._runner.alone(), crash, self._guesses())
                self._avoid([needed.features])
                self.findings.note_trigger(crash.symptom, needed.features)

    def _avoid(self, triggers: list[Features | None]) -> None:
        if self._policy.adaptive:
            self.steering.avoid(triggers)

    def _guesses(self) -> list[Features]:
        """Triggers to try first. They depend on what came before, so a fixed list has none."""
        known = {trigger for bug in self.findings.known.bugs for trigger in bug.triggers}
        guesses = known | self.steering.triggers if self._policy.adaptive else set()
        return sorted(guesses, key=lambda trigger: (len(trigger), sorted(trigger)))
