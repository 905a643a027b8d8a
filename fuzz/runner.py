"""A target and its reference, and the questions that are put to them about a case."""

import contextlib
import copy
import functools
import hashlib
import json
import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar, cast

from corpus import Record
from fuzz.slots import WorkerSlots
from fuzz.values.excuses import unexcused
from oracles.case import Case
from oracles.run import Probes, Route, Run
from oracles.screening import Screen, Screened, Screening
from oracles.target import PLAIN_AOT, Aimed, Build, Device, SetupError, Target
from oracles.verdict import Outcome, Stage, Verdict
from oracles.worker.limits import Cancelled, Limits
from oracles.worker.pool import Pool
from oracles.worker.process import Call
from oracles.worker.resources import default_jobs

T = TypeVar("T")
R = TypeVar("R")

_NO_PROBES = Probes()
_BENEATH_A_BACKEND = "aot_eager", PLAIN_AOT, "inductor"
"""What a user's back end may be built on. What one of these fails too is not the user's fault."""
_ANSWERS_KEPT = 256
"""Reducing a failure asks for the same program many times."""


class OutOfTime(Cancelled):
    """The deadline of a `limited` view has passed. The runner itself goes on."""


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
    aim: tuple[str, ...] | None = None
    """For a campaign that is aimed, what `--aim` names beside the lines of the target's diffs."""
    screens: bool = False
    """Whether cases will be screened. Beside a GPU, that takes an emulated copy of the target."""
    route: str = ""
    """The way that case files are sent, in place of the one in their hints."""

    @property
    def other_python(self) -> str | None:
        return None if self.against in ("fixed", "stock", "none") else self.against

    def arguments(self) -> list[str]:
        """The command-line options that give this set-up again, other than the defaults."""
        target, usual = self.target, Setup()
        given = [
            ("--python", target.python, usual.target.python),
            ("--device", target.device.value, usual.target.device.value),
            ("--against", self.against, usual.against),
            *(("--patch", str(patch), "") for patch in target.patches),
            ("--backend", target.backend, ""),
            ("--route", self.route, ""),
            ("--timeout", f"{self.limits.seconds:g}", f"{usual.limits.seconds:g}"),
            ("--memory", str(self.limits.memory >> 20), str(usual.limits.memory >> 20)),
        ]
        return [w for flag, value, default in given if value != default for w in (flag, value)]


class Runner:
    """Runs cases. Any number of threads may ask; `jobs` cases run at a time."""

    def __init__(
        self, setup: Setup, cancel: threading.Event | None = None, *, isolated: bool = False
    ) -> None:
        """With `isolated`, every run gets a fresh process: users' cases may do anything."""
        self.setup, self.cancel = setup, cancel or threading.Event()
        self.purpose = "triage"
        """What the time of its runs is counted as."""
        self._isolated, self._deadline, self._patience = isolated, math.inf, math.inf
        self._fixes: frozenset[str] = frozenset()
        aimed = None if setup.aim is None else Aimed(setup.aim, setup.other_python or "")
        with contextlib.ExitStack() as stack:
            self._target = self._start(stack, setup.target, setup.coverage, aimed)
            self._reference = self._target
            self._call = functools.lru_cache(_ANSWERS_KEPT)(self._target.call)
            if setup.other_python or (setup.target.is_changed and setup.against != "none"):
                python = setup.other_python or setup.target.python
                kept = setup.target.backend if setup.other_python else ""
                reference = Target(python, setup.target.device, backend=kept)
                self._reference = self._start(stack, reference, False)
            self.build: Build = self._target.build
            self.aim = self._target.aim
            self.reference_build: Build = self._reference.build
            if self.reference_build.device is not self.build.device:
                raise SetupError("only one of the two interpreters sees a GPU; name a --device")
            if setup.target.is_changed:
                with self._target.worker():
                    pass  # so that code that cannot be loaded stops the command at its start
            self._screening = self._target
            if setup.screens and self.build.device is Device.CUDA:
                emulated = replace(setup.target, device=Device.EMULATED)
                self._screening = self._start(stack, emulated, False, aimed)
            self.jobs = setup.jobs or default_jobs(self.build.gpu_memory)
            self.slots = WorkerSlots(self.jobs)
            self._stack = stack.pop_all()
        self._made: dict[str, object] = {}
        self._starting = threading.Lock()

    def _start(
        self,
        stack: contextlib.ExitStack,
        target: Target,
        coverage: bool,
        aimed: Aimed | None = None,
    ) -> Pool:
        pool = Pool(target, self.setup.limits, self.cancel, coverage, self.setup.first_gpu, aimed)
        return stack.enter_context(contextlib.closing(pool))

    def __enter__(self) -> "Runner":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._stack.close()

    @property
    def reference_is_another_build(self) -> bool:
        """Whether it is another install, or the target's without its patches."""
        return self._reference is not self._target and self.setup.against != "none"

    @property
    def reference_is_target_with_fixes(self) -> bool:
        return self._reference is self._target and self.setup.against == "fixed"

    @property
    def reference_differs(self) -> bool:
        """False if there is no reference, or if it is the very same torch as the target."""
        lacks_fixes = self.reference_is_target_with_fixes and self._fixes != set(self.build.fixes)
        return self.reference_is_another_build or lacks_fixes

    @property
    def description(self) -> str:
        return f"{self.build}, device {self.build.device.value}"

    @property
    def reference_name(self) -> str:
        if self.setup.other_python:
            return f"torch {self.reference_build.torch}"
        if self.setup.against == "fixed":
            return f"this torch with {len(self.reference_build.fixes)} built-in fixes"
        if self.setup.against == "none":
            return "none"
        return "torch's own back ends" if self._replaces_backend else "this torch as installed"

    @property
    def _replaces_backend(self) -> bool:
        """Whether the reference has torch's back ends in place of the user's."""
        return self.setup.target.has_own_backend and not self.setup.other_python

    def once(self, name: str, make: Callable[[], T]) -> T:
        """What `make` gave when this runner, or any view of it, was first asked for the name."""
        with self._starting:
            if name not in self._made:
                self._made[name] = make()
            return cast(T, self._made[name])

    def with_fixes(self, fixes: Iterable[str]) -> "Runner":
        """A view of this runner whose target has just these built-in fixes on, if it takes them."""
        view = copy.copy(self)
        view._fixes = frozenset(fixes).intersection(self.build.fixes)
        return view

    def limited(self, deadline: float, jobs: int) -> "Runner":
        """A view of this runner that has fewer jobs, and starts no run after the deadline."""
        view = copy.copy(self)
        view._deadline, view.jobs = deadline, jobs
        return view

    def impatient(self, seconds: float) -> "Runner":
        """A view of this runner in which a compiled side times out after so many seconds."""
        view = copy.copy(self)
        view._patience = seconds
        return view

    def for_search(self) -> "Runner":
        """A view of this runner whose time counts as the search's."""
        view = copy.copy(self)
        view.purpose = "search"
        return view

    def alone(self) -> "Runner":
        """A view of this runner that has no reference."""
        view = copy.copy(self)
        view.setup = replace(self.setup, against="none")
        return view

    @contextlib.contextmanager
    def with_own_workers(self) -> Iterator["Runner"]:
        """A view whose workers stay warm from run to run, and end with the block."""
        view = copy.copy(self)
        view._isolated = False
        try:
            yield view
        finally:
            self._target.retire_idle()

    def _route(self, last_stage: Stage | None = None) -> Route:
        return Route(last_stage=last_stage, backend=self.setup.target.backend)

    def search(self, case: Case) -> tuple[Outcome, list[str]]:
        """Run a new program. Also gives the cases that its worker has run, this one last."""
        run = Run(case, self._route(), self.fixes, probes=Probes(aim=bool(self.aim)))
        with self.slots.take("search"), self._fit_for(case, self._target).worker() as worker:
            outcome = worker.run(run, self._patience)
            if outcome.verdict is Verdict.INVALID:  # rare, unless an earlier case has spoilt it
                worker.close()
            history = worker.history.copy()
        return self._unless_excused_anew(case, outcome), history

    def screen(self, case: Case, screens: Sequence[Screen], key: str, remembers: bool) -> Screened:
        """What the screens make of a case, with this view's fixes on."""
        run = Run(case, fixes=self.fixes, probes=Probes(aim=bool(self.aim)))
        order = Screening(run, tuple(screens), key, remembers, self.build.device is Device.CUDA)
        try:
            with self.slots.take("search"):
                return self._screening.screen(order)
        except SetupError as error:  # the emulator cannot start
            return Screened(Outcome(Verdict.SKIPPED, message=str(error)))

    def screen_reference(self, case: Case) -> Outcome | None:
        """The graph screen's outcome on another build. None if there is none that can screen."""
        if not self.reference_is_another_build or self._screening is not self._target:
            return None
        order = Screening(Run(case, fixes=self._reference_fixes), (Screen.GRAPHS,))
        with self.slots.take("search"):
            return self._reference.screen(order).outcome

    @property
    def can_screen_at_once(self) -> bool:
        """False while the emulated copy of the target is still starting."""
        return self._screening.has_started

    @property
    def fixes(self) -> tuple[str, ...]:
        return tuple(sorted(self._fixes))

    def run(
        self,
        case: Case,
        last_stage: Stage | None = None,
        switches: Sequence[str] = (),
        probes: Probes = _NO_PROBES,
        *,
        fresh: bool = False,
    ) -> Outcome:
        """The target's outcome."""
        run = Run(case, self._route(last_stage), self.fixes, tuple(switches), probes)
        return self._unless_excused_anew(case, self._ask(self._target, run, fresh), last_stage)

    def _unless_excused_anew(
        self, case: Case, outcome: Outcome, last_stage: Stage | None = None
    ) -> Outcome:
        """An excuse for a failure holds only if another build does not pass without one."""
        failure = unexcused(case, outcome, last_stage)
        if failure is None or not self.reference_is_another_build:
            return outcome
        fixes = sorted(self._fixes.intersection(self.reference_build.fixes))
        passes = self.run_reference(case, last_stage, fixes).verdict is Verdict.PASS
        return failure if passes else outcome

    def _ask(self, pool: Pool, run: Run, fresh: bool = False) -> Outcome:
        if time.monotonic() > self._deadline:
            raise OutOfTime
        pool = self._fit_for(run.case, pool)
        fresh = fresh or self._isolated
        lent = pool.script_worker() if run.case.is_script else pool.worker(fresh=fresh)
        with self.slots.take(self.purpose), lent as worker:
            return worker.run(run, self._patience)

    def run_on_cpu(self, case: Case) -> Outcome:
        """The target's outcome with Inductor's C++ back end, which is started when first needed."""
        return self._ask(
            self._moved(self._target, Device.CPU), Run(case, self._route(), self.fixes)
        )

    def _moved(self, pool: Pool, device: Device) -> Pool:
        """The same torch on another device."""
        if (target := replace(pool.target, device=device)) == self._screening.target:
            return self._screening
        return self.once(f"{target}", lambda: self._start(self._stack, target, False))

    def device_for(self, case: Case) -> Device:
        """A process with a GPU cannot fork ranks, and the emulator runs no AOTInductor package."""
        device = self.build.device
        if case.hints.ranks and device is Device.CUDA:
            device = Device.EMULATED
        return Device.CPU if case.hints.route == "aoti" and device is Device.EMULATED else device

    def _fit_for(self, case: Case, pool: Pool) -> Pool:
        device = self.device_for(case)
        return pool if device is self.build.device else self._moved(pool, device)

    def run_with_backend(self, case: Case, backend: str) -> Outcome:
        """The target's outcome with one of torch's back ends, whichever the case names."""
        return self._ask(self._target, Run(case, Route(backend=backend), self.fixes))

    def run_reference(
        self, case: Case, last_stage: Stage | None = None, fixes: Sequence[str] | None = None
    ) -> Outcome:
        fixes = self._reference_fixes if fixes is None else fixes
        outcomes = []
        for route in self._reference_routes(last_stage):
            outcomes.append(self._ask(self._reference, Run(case, route, tuple(fixes))))
            if outcomes[-1].verdict.differs:
                return outcomes[-1]
        acted = tuple(dict.fromkeys(name for outcome in outcomes for name in outcome.acted))
        return replace(outcomes[0], acted=acted)

    def _reference_routes(self, last_stage: Stage | None = None) -> list[Route]:
        route = self._route(last_stage)
        if not self._replaces_backend:
            return [route]
        return [replace(route, backend=name) for name in _BENEATH_A_BACKEND]

    @property
    def _reference_fixes(self) -> tuple[str, ...]:
        """All of them for `fixed`, and else those that the target has on."""
        every = self.reference_build.fixes
        return every if self.setup.against == "fixed" else tuple(self._fixes.intersection(every))

    def run_reference_in_turn(self, cases: Sequence[Case]) -> list[Outcome]:
        """The reference's outcomes in one fresh process, as far as that lives."""
        pool = self._fit_for(cases[-1], self._reference)
        with self.slots.take(self.purpose), pool.worker(fresh=True) as worker:
            runs = (Run(case, self._reference_routes()[0], self._reference_fixes) for case in cases)
            return [worker.run(run) for run in runs if worker.alive]

    def reference(
        self, case: Case, outcome: Outcome, last_stage: Stage | None = None
    ) -> Outcome | None:
        """The reference's outcome, given the target's."""
        if self.setup.against == "none":
            return None
        return self.run_reference(case, last_stage) if self.reference_differs else outcome

    def map(self, work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
        """Works on `jobs` items at a time. Gives the results in order, each once it is there."""
        with ThreadPoolExecutor(self.jobs) as threads:
            try:
                yield from threads.map(work, items)
            except OutOfTime:
                raise
            except BaseException:
                self.cancel.set()
                raise

    def call(self, call: Call, argument: Any) -> Any:
        """Call a pure function beside the target's torch, in any view. None if that dies."""
        with self.slots.take(self.purpose):
            return self._call(call, json.dumps(argument))

    def rehearse(self, call: Call, argument: Any) -> Any:
        """The same in a worker, where the function is also handed a way to run cases eagerly."""
        with self.slots.take(self.purpose), self._target.worker() as worker:
            return worker.call(call, json.dumps(argument))

    def coverage_points(self) -> list[str]:
        with self._target.worker() as worker:
            return worker.coverage_points()

    def record(self, verdict: Verdict, signature: str, case: Case | None = None) -> Record:
        """A record of a verdict on the target. A patch is known by its name and its content."""
        patches = [
            f"{path.name}:{hashlib.sha256(path.read_bytes()).hexdigest()[:8]}"
            for path in self.setup.target.patches
        ]
        build, device = self.build, self.device_for(case) if case else self.build.device
        return Record(
            *(build.torch, device.value, verdict.value, signature),
            triton=build.triton,
            python=build.python,
            patches=patches,
            time=round(time.time(), 3),
        )
