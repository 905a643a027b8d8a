"""Warm workers of one target, lent to one thread at a time."""

import contextlib
import functools
import itertools
import threading
from collections.abc import Callable, Iterator
from typing import Any

from oracles.aim import Aim
from oracles.screening import Screened, Screening
from oracles.target import Aimed, Build, Device, Target
from oracles.worker.limits import Limits
from oracles.worker.process import Call, GpuUnavailable, Worker
from oracles.worker.spawning import Zygote

# torch keeps a little of every case, so workers are replaced before that adds up.
_CASES_PER_WORKER = 500
_GROWTH_PER_WORKER = 1200 << 20
_CALL_LIMITS = Limits(seconds=180)
"""Whatever a case may use. The first call may have to read torch's tables of operators."""


class Pool:
    """Forks a worker when none is idle, so there are as many as there are threads asking."""

    def __init__(
        self,
        target: Target,
        limits: Limits,
        cancel: threading.Event,
        coverage: bool,
        gpu: int,
        aimed: Aimed | None = None,
    ) -> None:
        self.target = target
        self._zygote = Zygote(target, cancel, aimed)
        self._limits, self._coverage = limits, coverage
        self._gpus = itertools.count(gpu)
        self._idle: list[Worker] = []
        self._idle_callers: list[Worker] = []
        self._idle_screens: list[Worker] = []
        self._lock = threading.Lock()
        self._forks_work: bool | None = None
        """Whether a forked worker can open the device. Not known until one has tried."""

    @property
    def build(self) -> Build:
        return self._zygote.build

    @property
    def has_started(self) -> bool:
        return self._zygote.has_started

    @property
    def aim(self) -> Aim | None:
        """Known once the build is."""
        return self._zygote.aim

    @contextlib.contextmanager
    def worker(self, *, fresh: bool = False) -> Iterator[Worker]:
        """Borrow a worker. A fresh one has run nothing yet, and runs nothing afterwards."""
        with self._lock:
            idle = self._idle.pop() if self._idle and not fresh else None
            gpu = 0 if idle else next(self._gpus)
        worker = idle or self._start(gpu, self._coverage and not fresh)
        try:
            yield worker
        except BaseException:
            worker.close()
            raise
        worn = len(worker.history) >= _CASES_PER_WORKER or worker.growth > _GROWTH_PER_WORKER
        if fresh or worn:
            worker.close()
        if worker.alive:
            with self._lock:
                self._idle.append(worker)

    @contextlib.contextmanager
    def script_worker(self) -> Iterator[Worker]:
        """A fresh worker with the limits for a script. It sees every GPU, if forks can open one."""
        if self._forks_work is None and self.build.device is Device.CUDA:
            self._start(0, False).close()
        limits, afresh = self._limits.for_script(), self._forks_work is False
        worker = Worker(self._zygote, limits, 0, False, afresh, for_script=not afresh)
        with contextlib.closing(worker):
            yield worker

    def call(self, call: Call, argument: str) -> Any:
        """Call a function where the target's torch is, in a process that never runs a case."""
        start = functools.partial(Worker, self._zygote, _CALL_LIMITS, gpu=None, coverage=False)
        with self._set_apart(self._idle_callers, start) as worker:
            return worker.call(call, argument)

    def screen(self, screening: Screening) -> Screened:
        """Screens have workers of their own, which keep their fixes and what they have learnt."""
        with self._set_apart(self._idle_screens, lambda: self._start(0, False)) as worker:
            return worker.screen(screening)

    @contextlib.contextmanager
    def _set_apart(self, idle: list[Worker], start: Callable[[], Worker]) -> Iterator[Worker]:
        with self._lock:
            worker = idle.pop() if idle else None
        worker = worker or start()
        try:
            yield worker
        finally:
            if worker.growth > _GROWTH_PER_WORKER:
                worker.close()
            if worker.alive:
                with self._lock:
                    idle.append(worker)

    def _start(self, gpu: int, coverage: bool) -> Worker:
        """Fork a worker, or start one afresh where forks cannot open the GPU (MIG, ROCm)."""
        if self._forks_work is not False:
            try:
                worker = Worker(self._zygote, self._limits, gpu, coverage)
            except GpuUnavailable:
                if self._forks_work:
                    raise
            else:
                self._forks_work = True
                return worker
        worker = Worker(self._zygote, self._limits, gpu, coverage, afresh=True)
        self._forks_work = False
        return worker

    def retire_idle(self) -> None:
        """End the workers that are not lent, and with them whatever their cases have loaded."""
        with self._lock:
            idle, self._idle = self._idle, []
        for worker in idle:
            worker.close()

    def close(self) -> None:
        try:
            for worker in self._idle + self._idle_callers + self._idle_screens:
                worker.close()
        finally:
            self._zygote.close()
