"""A campaign: threads that search, and threads that minimize what the search found."""

import collections
import hashlib
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from corpus import Corpus
from corpus.history import CampaignLog
from fuzz.campaign.backlog import Kind
from fuzz.campaign.findings import Finding
from fuzz.campaign.ledger import Ledger
from fuzz.campaign.triage import Triage
from fuzz.runner import Runner
from fuzz.search.steering import Plan, Steering
from generators import Program, Recipe
from oracles.case import Case
from oracles.process import Cancelled
from oracles.verdict import Outcome, Verdict

_TICK_SECONDS = 0.1
_VERIFY_SECONDS = 6
"""Kept back from triage, so that what it reached can be confirmed and saved."""
_ALLOWANCE, _SMALL_ALLOWANCE = 0.85, 0.2
"""Triage that can wait does so while triage has had this much of the search's time."""


@dataclass
class Tally:
    """What the search has judged so far."""

    verdicts: collections.Counter[str] = field(default_factory=collections.Counter)
    counts: collections.Counter[str] = field(default_factory=collections.Counter)
    digests: dict[int, str] = field(default_factory=dict)
    """For a fixed list, a hash of each program by its index."""
    reached: set[str] = field(default_factory=set)
    seconds: dict[str, float] = field(default_factory=lambda: collections.defaultdict(float))
    """Worker time by the part of a program's run."""
    first_verdict_seconds: float | None = None
    first_invalid: dict[str, str] | None = None
    """The `message` and the `source` of the first program whose eager side failed."""
    timeline: list[tuple[float, int, int, int]] = field(default_factory=list)
    """Seconds, programs, findings and coverage points."""

    @property
    def programs(self) -> int:
        return sum(self.verdicts.values())

    def count(self, program: Program, outcome: Outcome) -> None:
        self.verdicts[outcome.verdict.value] += 1
        if outcome.verdict is Verdict.INVALID and not self.first_invalid:
            self.first_invalid = {"message": outcome.message, "source": program.source}
        self.reached.update(outcome.reached)
        for part, seconds in outcome.seconds.items():
            self.seconds[part] += seconds
        broke = outcome.graph_breaks > 0 or outcome.verdict is Verdict.GRAPH_BREAK
        facts = {
            "intended": outcome.intended,
            "uncompiled": outcome.verdict is Verdict.PASS and not outcome.compiled,
            "unplanned_graph_breaks": broke and not program.plans_break,
            "mixed": program.mixes_all,
        }
        self.counts.update(name for name, holds in facts.items() if holds)


class Campaign:
    """Runs a plan in a runner until the plan or the time ends, or the runner is cancelled."""

    def __init__(
        self,
        runner: Runner,
        corpus: Corpus,
        plan: Plan,
        *,
        started: float | None = None,
        deadline: float = float("inf"),
        minimize: bool = True,
        gate: str | None = None,
        announce: Callable[[str, Finding], None] = lambda event, finding: None,
    ) -> None:
        """`started` and `deadline` are times of `time.monotonic`. `gate` is `--fail-on`."""
        self.runner, self.plan, self.tally = runner, plan, Tally()
        self._started = time.monotonic() if started is None else started
        self._corpus, self._deadline, self._minimize = corpus, deadline, minimize
        self._steering = Steering(plan, runner)
        self.ledger = Ledger(runner, corpus, plan, announce)
        self.triage = Triage(
            runner,
            self.ledger,
            plan,
            self._steering,
            lambda: self.seconds,
            deadline - _VERIFY_SECONDS,
        )
        self._may_wait = plan.adaptive and gate not in ("new", "any")
        patched = bool(runner.setup.target.patches) and runner.reference_differs
        self._seeks_regressions = patched or gate == "regression"
        self._searchers: list[threading.Thread] = []
        self._errors: list[BaseException] = []
        self._lock = threading.Lock()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def findings(self) -> list[Finding]:
        """New ones first, and among those regressions first."""
        return sorted(
            self.ledger.findings.values(),
            key=lambda f: (f.known, not f.judgement.is_regression, f.first_seconds),
        )

    def run(self, on_tick: Callable[["Campaign"], None] = lambda campaign: None) -> None:
        jobs = self.runner.jobs
        self._searchers = [self._thread(self._search) for _ in range(jobs)]
        reducers = max(1, jobs // 4) if self.plan.adaptive else jobs
        threads = self._searchers.copy()
        if self._minimize:
            threads += [self._thread(self._reduce) for _ in range(reducers)]
            threads.append(self._thread(lambda: self._reduce(regressions_only=True)))
        try:
            while alive := [thread for thread in threads if thread.is_alive()]:
                alive[0].join(_TICK_SECONDS)
                if time.monotonic() > self._deadline:
                    self.runner.cancel.set()
                self._sample(every=5)
                on_tick(self)
        except BaseException:
            self.runner.cancel.set()
            raise
        finally:
            for thread in threads:
                thread.join()
        if self._errors:
            raise self._errors[0]
        self._sample(every=0)
        self.ledger.save_all()
        self._corpus.log(self._log())

    def judge(self, recipe: Recipe, program: Program) -> tuple[Outcome, Finding | None]:
        """Run one program, and triage it if it fails."""
        case = Case.parse(program.source)
        outcome, history = self.runner.search(case)
        with self._lock:
            self.tally.count(program, outcome)
            self.tally.first_verdict_seconds = self.tally.first_verdict_seconds or self.seconds
            if not self.plan.adaptive:
                self.tally.digests[recipe.index] = digest(program)
        if not outcome.verdict.differs or outcome.intended:
            return outcome, None
        finding = self.triage.consider(case, outcome, recipe, history, may_wait=self._may_wait)
        return outcome, finding

    def _log(self) -> CampaignLog:
        build, tally = self.runner.build, self.tally
        return CampaignLog(
            *(self.ledger.campaign, self.plan.seed, build.torch, build.device.value),
            programs=tally.programs,
            seconds=round(self.seconds, 1),
            new=[finding.id for finding in self.findings if not finding.known],
            timeline=[list(row) for row in tally.timeline],
        )

    def to_json(self) -> dict[str, Any]:
        tally, build = self.tally, self.runner.build
        return {
            "programs": tally.programs,
            "invalid": tally.verdicts["invalid"],
            "seconds": round(self.seconds, 2),
            "findings": [finding.to_json() for finding in self.findings],
            "seed": self.plan.seed,
            "torch": build.torch,
            "device": build.device.value,
            "jobs": self.runner.jobs,
            "verdicts": dict(tally.verdicts),
            **{
                n: tally.counts[n]
                for n in ("intended", "uncompiled", "unplanned_graph_breaks", "mixed")
            },
            "first_invalid": tally.first_invalid,
            "unexamined": self.triage.unexamined,
            "first_verdict_seconds": tally.first_verdict_seconds,
            "worker_seconds": _rounded(self.runner.slots.spent),
            "search_seconds": _rounded(tally.seconds),
            "coverage": len(tally.reached),
            "timeline": tally.timeline,
            "program_digests": dict(sorted(tally.digests.items())),
        }

    def _sample(self, every: float) -> None:
        timeline = self.tally.timeline
        if not timeline or self.seconds - timeline[-1][0] >= max(every, self.seconds * every / 500):
            counts = self.tally.programs, len(self.ledger.findings), len(self.tally.reached)
            timeline.append((round(self.seconds, 1), *counts))

    def _thread(self, work: Callable[[], None]) -> threading.Thread:
        def guarded() -> None:
            try:
                work()
            except Cancelled:
                pass
            except BaseException as error:
                self._errors.append(error)
                self.runner.cancel.set()

        thread = threading.Thread(target=guarded)
        thread.start()
        return thread

    def _search(self) -> None:
        while not self.runner.cancel.is_set():
            if chore := self.triage.backlog.take(self._affordable()):
                chore()
            elif upcoming := self._steering.next():
                self.judge(*upcoming)
            else:
                return

    def _affordable(self) -> list[Kind]:
        """Other bugs matter to a search for regressions only in that they hide some."""
        if self.runner.slots.triage_exceeds(_ALLOWANCE):
            return []
        thrifty = self._seeks_regressions and self.runner.slots.triage_exceeds(_SMALL_ALLOWANCE)
        return [Kind.TRIGGER] if thrifty else list(Kind)

    def _reduce(self, regressions_only: bool = False) -> None:
        """Minimize findings as they fall due. One thread keeps itself free for regressions."""
        while not self.runner.cancel.is_set():
            searching = any(thread.is_alive() for thread in self._searchers)

            def is_due(finding: Finding, searching: bool = searching) -> bool:
                wanted = finding.judgement.is_regression or not regressions_only
                return wanted and (not searching or self._may_interrupt(finding))

            if finding := self.ledger.claim(is_due):
                self.triage.minimize(finding)
            elif not searching:
                return
            else:
                self.runner.cancel.wait(_TICK_SECONDS)

    def _may_interrupt(self, finding: Finding) -> bool:
        """Whether to minimize it while the search goes on.

        A fixed list with no deadline waits for its end, when each finding has its earliest program.
        """
        if not self.plan.adaptive and self._deadline == float("inf"):
            return False
        if finding.judgement.is_regression:
            return True
        busy = self.runner.slots.triage_exceeds(_SMALL_ALLOWANCE if finding.known else _ALLOWANCE)
        return not (busy or self.triage.backlog or self._seeks_regressions)


def digest(program: Program) -> str:
    return hashlib.sha256(program.source.encode()).hexdigest()[:12]


def _rounded(seconds: dict[str, float]) -> dict[str, float]:
    return {name: round(spent, 1) for name, spent in seconds.items()}
