"""A target and its reference, and the questions that are put to them about a case."""

import contextlib
import copy
import functools
import hashlib
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from corpus import Record
from fuzz import signatures
from fuzz.seats import Seats, default_jobs
from oracles.case import Case
from oracles.pool import Pool
from oracles.process import Limits
from oracles.target import Build, SetupError, Target
from oracles.verdict import Outcome, Stage, Verdict

_FLAKY_TRIES = 5


@dataclass(frozen=True)
class Setup:
    """The options that say what is tested, and against what."""

    target: Target = field(default_factory=Target)
    against: str = "fixed"
    """`fixed`, `stock`, `none`, or the path of another interpreter."""
    jobs: int | None = None
    limits: Limits = field(default_factory=Limits)
    coverage: bool = False
    first_gpu: int = 0

    @property
    def other_python(self) -> str | None:
        return None if self.against in ("fixed", "stock", "none") else self.against


@dataclass(frozen=True)
class Judgement:
    """All that the oracles say about a case."""

    case: Case
    outcome: Outcome
    reference: Outcome | None = None
    fixed_by: str | None = None
    failure_rate: float | None = None
    """Set if the failure did not come back in a fresh process."""

    @property
    def verdict(self) -> Verdict:
        return self.outcome.verdict if self.failure_rate is None else Verdict.FLAKY

    @functools.cached_property
    def signature(self) -> str:
        text = signatures.signature(self.case, self.outcome, self.reference, self.fixed_by)
        return text if self.failure_rate is None else f"flaky {text}"

    @functools.cached_property
    def group(self) -> str:
        return signatures.group(self.case, self.outcome, self.reference, self.fixed_by)

    @property
    def title(self) -> str:
        title = signatures.title(self.case, self.outcome)
        rate = self.failure_rate
        return title if rate is None else f"in {rate:.0%} of fresh processes: {title}"

    @property
    def is_regression(self) -> bool:
        """Whether it fails on the target and passes on the reference."""
        return self.reference is not None and self.reference.verdict is Verdict.PASS

    def to_json(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict.value,
            "stage": self.outcome.stage and self.outcome.stage.value,
            "title": self.title,
            "signature": self.signature,
            "reference": self.reference and self.reference.verdict.value,
            "fixed_by": self.fixed_by,
            "compiled": self.outcome.compiled,
            "intended": self.outcome.intended,
            "detail": self.outcome.detail,
            "failure_rate": self.failure_rate,
        }


def same_failure(case: Case, outcome: Outcome, other_case: Case, other: Outcome) -> bool:
    """Whether two outcomes can be one bug. Little but their cases tells wrong results apart."""
    if (outcome.verdict, outcome.intended) != (other.verdict, other.intended):
        return False
    if outcome.verdict in (Verdict.WRONG, Verdict.TIMEOUT):
        return outcome.needs_cache == other.needs_cache
    return signatures.symptom(case, outcome) == signatures.symptom(other_case, other)


class Lab:
    """Runs cases. Any number of threads may ask; `jobs` cases run at a time."""

    def __init__(
        self, setup: Setup, cancel: threading.Event | None = None, *, isolated: bool = False
    ) -> None:
        """With `isolated`, every run gets a fresh process: users' cases may do anything."""
        self.setup, self.cancel = setup, cancel or threading.Event()
        self._isolated = isolated
        self._target_fixes: tuple[str, ...] = ()
        with contextlib.ExitStack() as stack:
            self._target = self._start(stack, setup.target, setup.coverage)
            self._reference = self._target
            if setup.other_python or (setup.target.patches and setup.against != "none"):
                python = setup.other_python or setup.target.python
                self._reference = self._start(stack, Target(python, setup.target.device), False)
            self.build: Build = self._target.build
            self.reference_build: Build = self._reference.build
            if self.reference_build.device is not self.build.device:
                raise SetupError("only one of the two interpreters sees a GPU; name a --device")
            if setup.target.patches:
                with self._target.worker():
                    pass  # so that a patch that cannot run stops the command at its start
            self.jobs = setup.jobs or default_jobs(self.build.gpu_memory)
            self.seats = Seats(self.jobs)
            self._stack = stack.pop_all()

    def _start(self, stack: contextlib.ExitStack, target: Target, coverage: bool) -> Pool:
        pool = Pool(target, self.setup.limits, self.cancel, coverage, self.setup.first_gpu)
        return stack.enter_context(contextlib.closing(pool))

    def __enter__(self) -> "Lab":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._stack.close()

    @property
    def reference_differs(self) -> bool:
        """False if there is no reference, or if it is the very same torch as the target."""
        return self._reference is not self._target or bool(self._reference_fixes)

    @property
    def description(self) -> str:
        return f"{self.build}, device {self.build.device.value}"

    @property
    def reference_name(self) -> str:
        if self.setup.other_python:
            return f"torch {self.reference_build.torch}"
        if self._reference_fixes:
            return f"this torch with the fixes {', '.join(self._reference_fixes)}"
        return "none" if self.setup.against == "none" else "this torch as installed"

    @property
    def _reference_fixes(self) -> tuple[str, ...]:
        return self.build.lacking if self.setup.against == "fixed" else ()

    def alone(self) -> "Lab":
        """A view of this lab that has no reference."""
        view = copy.copy(self)
        view.setup = replace(self.setup, against="none")
        return view

    def on_reference(self) -> "Lab":
        """A view of this lab whose target is the reference, and that has no reference itself."""
        view = self.alone()
        view._target, view._target_fixes = self._reference, self._reference_fixes
        return view

    def search(self, case: Case) -> tuple[Outcome, list[str]]:
        """Run a new program. Also gives the cases that its worker has run, this one last."""
        with self.seats.take("search"), self._target.worker() as worker:
            return worker.run(case, None, ()), worker.history.copy()

    def run(
        self, case: Case, limit: Stage | None = None, fixes: Sequence[str] = (), fresh: bool = False
    ) -> Outcome:
        """The target's outcome."""
        return self._run(self._target, case, limit, fixes or self._target_fixes, fresh)

    def _run(
        self, pool: Pool, case: Case, limit: Stage | None, fixes: Sequence[str], fresh: bool
    ) -> Outcome:
        with self.seats.take("triage"), pool.worker(fresh=fresh or self._isolated) as worker:
            return worker.run(case, limit, fixes)

    def run_reference(self, case: Case, limit: Stage | None = None) -> Outcome:
        return self._run(self._reference, case, limit, self._reference_fixes, False)

    def reference(self, case: Case, outcome: Outcome, limit: Stage | None = None) -> Outcome | None:
        """The reference's outcome, given the target's."""
        if self.setup.against == "none":
            return None
        return self.run_reference(case, limit) if self.reference_differs else outcome

    def earliest(self, case: Case, outcome: Outcome) -> Outcome:
        """The failure as the first stage that has it shows it."""
        stages = list(Stage)
        for stage in stages[: stages.index(outcome.stage or Stage.DYNAMO)]:
            earlier = self.run(case, stage)
            if same_failure(case, outcome, case, earlier):
                return earlier
        return outcome

    def cure(self, case: Case, outcome: Outcome, reference: Outcome | None) -> str | None:
        """The built-in fix that makes the case pass, or that takes a crash off another bug."""

        def cured(fixed: Outcome) -> bool:
            behind = outcome.verdict is Verdict.CRASH and fixed.verdict.differs
            return fixed.verdict is Verdict.PASS or (
                behind and not same_failure(case, outcome, case, fixed)
            )

        lacking = self.build.lacking
        if reference is None or not lacking:
            return None
        all_fixed = self._reference is self._target and self._reference_fixes
        if not cured(reference if all_fixed else self.run(case, fixes=lacking)):
            return None
        return next((fix for fix in lacking if cured(self.run(case, fixes=[fix]))), None)

    def examine(self, case: Case, outcome: Outcome) -> Judgement:
        """Find a failure's stage, the reference's verdict and the fix."""
        judgement = Judgement(case, outcome, self.reference(case, outcome))
        return self.explained(judgement) if outcome.verdict.differs else judgement

    def explained(self, failure: Judgement) -> Judgement:
        """A failure that the reference has seen, with its stage and the fix."""
        case, outcome = failure.case, failure.outcome
        fixed_by = self.cure(case, outcome, failure.reference)
        return replace(failure, outcome=self.earliest(case, outcome), fixed_by=fixed_by)

    def confirmed(self, judgement: Judgement) -> Judgement:
        """The same judgement if a fresh process fails too, and else a flaky one with its rate."""

        def fails_again() -> bool:
            case, outcome = judgement.case, judgement.outcome
            again = self.run(case, outcome.stage, fresh=True)
            return same_failure(case, outcome, case, again)

        if fails_again():
            return judgement
        failures = sum(fails_again() for _ in range(_FLAKY_TRIES - 1))
        return replace(judgement, failure_rate=failures / _FLAKY_TRIES)

    def judge(self, case: Case) -> Judgement:
        """Everything about one case."""
        judgement = self.examine(case, self.run(case))
        return self.confirmed(judgement) if judgement.verdict.differs else judgement

    def subsystem(self, case: Case) -> str | None:
        """The part of Inductor that a failure needs, if torch's bisector can tell."""
        with self._target.worker(fresh=True) as worker:
            return worker.subsystem(case)

    def coverage_points(self) -> list[str]:
        with self._target.worker() as worker:
            return worker.coverage_points()

    def record(self, verdict: Verdict, signature: str) -> Record:
        """A record of a verdict on the target. A patch is known by its name and its content."""
        patches = [
            f"{path.name}:{hashlib.sha256(path.read_bytes()).hexdigest()[:8]}"
            for path in self.setup.target.patches
        ]
        build = self.build
        return Record(
            *(build.torch, build.device.value, verdict.value, signature),
            triton=build.triton,
            python=build.python,
            patches=patches,
            time=round(time.time(), 3),
        )
