"""A campaign: the search for failures, beside the pipeline that they go through."""

import asyncio
import math
import time
from collections.abc import Callable, Iterator
from typing import Any

from corpus import Corpus
from corpus.history import CampaignLog
from fuzz.campaign.findings import Announce
from fuzz.campaign.pipeline import Pipeline
from fuzz.campaign.policy import Policy
from fuzz.campaign.priorities import Step, Urgency
from fuzz.campaign.screening import Screener
from fuzz.campaign.tally import Tally, digest
from fuzz.reports import console
from fuzz.reports.console import plural
from fuzz.runner import Runner
from fuzz.search.plan import Plan
from fuzz.search.plugins import probed
from fuzz.search.programs import CannotRewrite
from fuzz.search.progress import Progress
from fuzz.search.search import Search
from fuzz.search.trials import Trial
from fuzz.values.finding import Finding


class Campaign:
    """Runs a plan until the plan or the time ends, or the runner is cancelled."""

    def __init__(
        self,
        runner: Runner,
        corpus: Corpus,
        plan: Plan,
        *,
        started: float | None = None,
        deadline: float = math.inf,
        triage: bool = True,
        minimize: bool = True,
        gate: str | None = None,
        exitfirst: bool = False,
        announce: Announce = lambda event, finding: None,
    ) -> None:
        """`started` and `deadline` are times of `time.monotonic`. `gate` is `--fail-on`.

        Without `triage`, failures are only counted.
        """

        def on_event(event: str, finding: Finding) -> None:
            announce(event, finding)
            if exitfirst and gate and finding.meets(gate):
                runner.cancel.set()

        plan = probed(runner, plan, console.warn)
        changed = runner.setup.target.is_changed and runner.reference_is_another_build
        self._policy = Policy(
            *(time.monotonic() if started is None else started, deadline),
            adaptive=plan.adaptive,
            minimize=minimize,
            gate=gate,
            seeks_regressions=bool(changed) or gate == "regression",
            exitfirst=exitfirst,
        )
        self.runner, self.plan, self.tally = runner, plan, Tally()
        self.pipeline = Pipeline(runner, corpus, self._policy, plan.seed, on_event)
        self.search = Search(runner, plan)
        asked = bool(runner.setup.aim)
        self.progress = (
            Progress(runner.aim, runner.build.device, asked=asked) if runner.aim else None
        )
        """Towards the aim, if there is one."""
        self.screener = Screener(
            runner, plan, self.search, self.pipeline.steering, self.tally, self.progress
        )
        self._corpus, self._triage = corpus, triage

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._policy.started

    @property
    def findings(self) -> list[Finding]:
        """The most severe first."""
        return list(self.pipeline.findings)

    def run(self, on_tick: Callable[["Campaign"], None] = lambda campaign: None) -> None:
        def tick() -> None:
            if time.monotonic() > self._policy.closing:
                self.pipeline.scheduler.least_urgent = Urgency.SOON
            overtime = self._policy.overtime(self.runner.setup.limits.seconds)
            if time.monotonic() > self._policy.deadline:  # what a gate hangs on may yet go on
                self.pipeline.scheduler.stop_all_but_the_gate()
            if time.monotonic() > self._policy.deadline + overtime * self._is_undecided():
                self.runner.cancel.set()
            self._sample(every=5)
            on_tick(self)

        self.pipeline.run(self._run(), tick)
        self._sample(every=0)
        self._corpus.log(self._log())

    def _is_undecided(self) -> bool:
        gate = self._policy.gate
        has_failed = gate and any(finding.meets(gate) for finding in self.pipeline.findings)
        return bool(self.pipeline.waiting.unexamined) and not has_failed

    def run_one(self, index: int, minimize_until: float = math.inf) -> tuple[Trial, list[Finding]]:
        """Run one program of a fixed list, and its screen. Minimize what they find that is new."""
        pipeline, trials, found = self.pipeline, list[Trial](), list[str]()

        async def work() -> None:
            trials.extend(await self._try_listed(index))
            for failure in filter(None, (trial.failure for trial in trials)):
                for finding in await pipeline.examine(failure):
                    found.append(finding.id)
                    if self._policy.minimize and not finding.known:
                        await pipeline.minimize(finding, minimize_until)

        pipeline.run(work())
        return trials[0], list(filter(None, map(pipeline.findings.get, found)))

    async def _run(self) -> None:
        pipeline, policy = self.pipeline, self._policy
        # A fixed list with no deadline minimizes last, when each finding has its earliest program.
        timed = policy.adaptive or policy.deadline < math.inf
        pipeline.minimizes_early = policy.minimize and timed
        indices, examinations = iter(self.plan.indices()), set[asyncio.Task[None]]()
        pipeline.scheduler.searching = True
        await asyncio.gather(
            *(pipeline.start(self._search(indices, examinations)) for _ in range(self.runner.jobs))
        )
        pipeline.scheduler.searching = False
        pipeline.scheduler.wake()
        await asyncio.gather(*examinations)
        for finding in self.findings if policy.minimize and not timed else ():
            pipeline.start(pipeline.minimize(finding))

    async def _search(self, indices: Iterator[int], examinations: set[asyncio.Task[None]]) -> None:
        pipeline = self.pipeline
        while True:
            async with pipeline.scheduler.turn(Step.SEARCH.priority()):
                late = time.monotonic() > self._policy.search_ends(pipeline.slowest_examination)
                if late and self.tally.programs:
                    return
                usual = sum(self.tally.seconds.values()) / max(self.tally.programs, 1)
                patience = self._policy.patience(usual)
                if self.plan.adaptive:
                    trials = await self._try_what_is_due(indices, patience, only_compile=late)
                elif (index := next(indices, None)) is not None:
                    trials = await self._try_listed(index)
                else:
                    return
                for failure in filter(None, (trial.failure for trial in trials if self._triage)):
                    task = pipeline.start(pipeline.take_from_search(failure, patience))
                    examinations.add(task)
                    task.add_done_callback(examinations.discard)

    async def _try_listed(self, index: int) -> list[Trial]:
        """The trial of a fixed list's program, and then those of its screen's suspects."""
        trial, screen = await self._try(index), self.screener.shares.beside(index)
        sifting = screen and await self.screener.screen(screen, index)
        return [trial, *(sifting.compiled if sifting else ())]

    async def _try_what_is_due(
        self, indices: Iterator[int], patience: float, *, only_compile: bool
    ) -> list[Trial]:
        screen = self.screener.shares.next(
            can_screen=self.runner.can_screen_at_once and not only_compile
        )
        started = time.monotonic()
        if screen is None:
            trials = [first := await self._try(next(indices), patience)]
            self.screener.shares.count(None, time.monotonic() - started, first.outcome)
            return trials
        sifting = await self.screener.screen(screen, patience=patience)
        self.screener.shares.count(
            screen, time.monotonic() - started, sifting.trial.outcome if sifting else None
        )
        return list(sifting.compiled) if sifting else []

    async def _try(self, index: int, patience: float = math.inf) -> Trial:
        steering, tally = self.pipeline.steering, self.tally
        if time.monotonic() > self._policy.all_fixes_from:
            steering.fixes.update(self.runner.build.fixes)
        choice, detours, fixes = self.search.choose(index), steering.detours(), steering.fixes_on
        try:
            trial = await asyncio.to_thread(self.search.attempt, choice, detours, fixes, patience)
        except CannotRewrite as refusal:
            self.search.give_up(refusal)
            return await self._try(index, patience)
        self.search.learn(choice, trial)
        steering.count(trial.features)
        tally.count(trial.outcome, trial.program, trial.case.source)
        tally.rewrites.update(trial.rewrites)
        tally.counts["rewritten"] += bool(trial.rewrites)
        if self.progress:
            self.progress.count(trial.outcome)
        tally.first_verdict_seconds = tally.first_verdict_seconds or self.seconds
        if not self.plan.adaptive:
            tally.digests[index] = digest(trial.case.source)
        return trial

    def doubt(self) -> str | None:
        """Why a gate that no finding has failed cannot vouch for the compiler. None if it can."""
        if unexamined := self.pipeline.waiting.unexamined:
            return f"the time ran out with {plural(unexamined, 'failure')} still unexamined"
        return self.tally.doubt()

    def to_json(self) -> dict[str, Any]:
        build, spent = self.runner.build, self.runner.slots.spent
        return self.tally.to_json() | {
            "seconds": round(self.seconds, 2),
            "findings": [finding.to_json() for finding in self.findings],
            "aim": self.progress and self.progress.to_json(),
            "seed": self.plan.seed,
            "screens_given_up": self.screener.shares.unable,
            "torch": build.torch,
            "device": build.device.value,
            "jobs": self.runner.jobs,
            "fixes_on": self.pipeline.steering.fixes_on,
            "unexamined": self.pipeline.waiting.unexamined,
            "waiting": len(self.pipeline.waiting),
            "worker_seconds": {purpose: round(spent[purpose], 1) for purpose in spent},
        }

    def _log(self) -> CampaignLog:
        build, tally = self.runner.build, self.tally
        return CampaignLog(
            *(self.pipeline.findings.campaign, self.plan.seed, build.torch, build.device.value),
            programs=tally.programs,
            seconds=round(self.seconds, 1),
            new=[finding.id for finding in self.findings if not finding.known],
            timeline=[list(row) for row in tally.timeline],
        )

    def _sample(self, every: float) -> None:
        timeline = self.tally.timeline
        if not timeline or self.seconds - timeline[-1][0] >= max(every, self.seconds * every / 500):
            counts = self.tally.programs, len(self.pipeline.findings), len(self.tally.reached)
            timeline.append((round(self.seconds, 1), *counts))
            self.tally.failing_timeline.append(self.tally.counts["failing"])
