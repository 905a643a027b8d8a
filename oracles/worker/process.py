"""The controller's handles on a target's processes: one zygote, and the workers forked from it."""

import collections
import contextlib
import functools
import itertools
import json
import logging
import math
import os
import re
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from oracles import twins
from oracles.aim import Aim
from oracles.case import Case
from oracles.run import Run
from oracles.screening import Screen, Screened, Screening, Suspect
from oracles.target import LINUX_ONLY, Aimed, Build, Device, SetupError, Target
from oracles.verdict import Outcome, Stage, Verdict
from oracles.worker import gpus
from oracles.worker.channel import Channel
from oracles.worker.resources import free_host_memory

progress = logging.getLogger("compile-fuzz.progress")
"""Is told now and then how far a long run of a script is."""

ENVIRONMENT = {
    "PYTORCH_NVML_BASED_CUDA_CHECK": "1",  # or importing Inductor spoils CUDA for forks
    "TORCHINDUCTOR_COMPILE_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "PYTHONHASHSEED": "0",
    "SYMPY_CACHE_SIZE": "20000",  # programs share most of their symbolic expressions
    "TRITON_INTERPRET": "0",  # Dynamo does not trace interpreted kernels
}
_DISK_FULL = "No space left on device|Disk quota exceeded"
_POLL_SECONDS = 0.1
_START_SECONDS = 300
_SCREEN_SECONDS = 15
_SCRIPT_SECONDS = 900
_PROGRESS_SECONDS = 15
_LAST_LINES = 6
_FOR_PACKAGES = 3
"""AOTInductor gets so many times the time limit, since it builds a C++ library for each export."""
_CLOSE_SECONDS = 1.5
"""How long to wait for killed workers to go. Those with a GPU may take longer."""
_KERNELS_PER_CACHE = 2000
_IMPORT_BYTES = 8 << 30
"""What importing torch may take in a worker that is started afresh."""


class Cancelled(Exception):
    """The work was called off, by a signal or because its time ran out."""


class GpuUnavailable(SetupError):
    """A worker could not open its GPU."""


@dataclass(frozen=True)
class Limits:
    """What one side of a case may use before its worker is killed."""

    seconds: float = 60.0
    memory: int = 4 << 30
    """Bytes of resident memory beyond what the worker started with."""
    script_seconds: float | None = None
    script_memory: int | None = None
    """Those for a script, which may be a real model, if they are others."""

    @classmethod
    def given(cls, seconds: float | None, memory: int | None = None) -> "Limits":
        """What a user asks for holds for scripts too. Otherwise they get far more."""
        for_script = seconds or _SCRIPT_SECONDS, memory or free_host_memory() * 3 // 4
        return cls(seconds or cls.seconds, memory or cls.memory, *for_script)

    def for_script(self) -> "Limits":
        return Limits(self.script_seconds or self.seconds, self.script_memory or self.memory)


@dataclass(frozen=True)
class Call:
    """A function from JSON to JSON, in a package that the target's interpreter need not have."""

    package: Path
    module: str
    function: str


class Zygote:
    """A target's interpreter with torch imported. It starts in the background."""

    def __init__(self, target: Target, cancel: threading.Event, aimed: Aimed | None) -> None:
        if sys.platform != "linux":
            raise SetupError(LINUX_ONLY)
        self.target, self.cancel = target, cancel
        self.aim: Aim | None = None
        """Known once the build is."""
        diffs = target.diffs
        self._scripts = [str(patch.resolve()) for patch in target.patches if patch not in diffs]
        self._lock = threading.Lock()
        self._build: Build | None = None
        self._failure = ""
        self._serial = itertools.count()
        self._cache_users: collections.Counter[Path] = collections.Counter()
        self._folder = Path(tempfile.mkdtemp(prefix="compile-fuzz-"))
        self._cache = self._folder / "kernels-0"
        ours, theirs = socket.socketpair()
        self._channel = Channel(ours)
        # A warm-up fills torch's tables before a patch could change what goes into them.
        start = "cold" if self._scripts else "warm"
        wishes = {"diffs": list(map(os.path.abspath, diffs)), "aimed": aimed and asdict(aimed)}
        (self._folder / "start.json").write_text(json.dumps(wishes))
        script = str(Path(__file__).with_name("zygote.py"))
        arguments = [str(theirs.fileno()), target.device.value, str(self._folder), start]
        environment = os.environ | ENVIRONMENT | {"TMPDIR": str(self._folder)}
        if target.device in (Device.EMULATED, Device.CPU):
            environment |= {"CUDA_VISIBLE_DEVICES": "", "HIP_VISIBLE_DEVICES": ""}
        if target.device is Device.CPU:  # Inductor's precompiled headers take long to build
            environment["TMPDIR"] = tempfile.gettempdir()
        try:
            with theirs, (self._folder / "log").open("wb") as log:
                self._process = subprocess.Popen(
                    [target.python, script, *arguments],
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    env=environment,
                    pass_fds=[theirs.fileno()],
                    start_new_session=True,  # Ctrl-C is for the controller to handle
                )
        except OSError as error:
            ours.close()
            shutil.rmtree(self._folder)
            raise SetupError(f"cannot run {target.python}: {error.strerror}") from None

    @property
    def build(self) -> Build:
        """What the target is. Waits until it has started."""
        with self._lock:
            if self._build is None and not self._failure:
                self._await_start()
            if self._build is None:
                raise SetupError(f"{self.target.python}: {self._failure}")
            return self._build

    @property
    def has_started(self) -> bool:
        """Whether asking for the build would take no waiting."""
        return bool(self._build or self._failure or _readable([self._channel], 0))

    def _await_start(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not _readable([self._channel]):
            if self.cancel.is_set():
                raise Cancelled
            if time.monotonic() > deadline:
                self._failure = f"did not start within {_START_SECONDS} s"
                return
        reply = self._channel.receive() or {}
        if build := reply.get("build"):
            parsed = {"device": Device(build["device"]), "fixes": tuple(build["fixes"])}
            self._build = Build(**(build | parsed))
            self.aim = reply["aim"] and Aim.from_json(reply["aim"])
        elif "error" in reply:
            self._failure = reply["error"]
        else:
            said = (self._folder / "log").read_text(errors="replace").strip().splitlines()
            self._failure = said[-1] if said else "exited at once; is it a Python interpreter?"

    def fork(self, descriptors: Sequence[int], options: dict[str, Any]) -> tuple[int, Path, Path]:
        """Start a worker, and give its process id, its own folder and its kernel cache."""
        self.build  # noqa: B018 - waits for the start
        with self._lock:
            serial = next(self._serial)
            folder = self._folder / f"worker-{serial}"
            folder.mkdir()
            cache = self._join_cache(serial)
            order = {
                "folder": str(folder),
                "kernel_cache": str(cache),
                "patches": self._scripts,
                "diffs": list(map(os.path.abspath, self.target.diffs)),
                "backend": self.target.backend,
                "working_folder": os.getcwd(),
                **options,
            }
            return self._ask(order, descriptors)["pid"], folder, cache

    def _join_cache(self, serial: int) -> Path:
        """Workers share built kernels. A full cache takes no new worker, and goes with its last."""
        if self._cache.is_dir() and len(os.listdir(self._cache)) >= _KERNELS_PER_CACHE:
            self._cache = self._folder / f"kernels-{serial}"
        self._cache_users[self._cache] += 1
        for old in [cache for cache, users in self._cache_users.items() if not users]:
            shutil.rmtree(old, ignore_errors=True)
            del self._cache_users[old]
        return self._cache

    def kill(self, pid: int, folder: Path, cache: Path, *, wait: bool) -> int:
        """Kill a worker and remove its files. Gives its exit status, negative for a signal.

        Only a worker that died by itself is worth the `wait`: the driver can take a second to
        release each one's GPU.
        """
        with self._lock:
            status: int = self._ask({"kill": pid, "wait": wait})["status"]
            self._cache_users[cache] -= 1
        shutil.rmtree(folder, ignore_errors=True)
        return status

    def _ask(self, order: dict[str, Any], descriptors: Sequence[int] = ()) -> dict[str, Any]:
        with contextlib.suppress(OSError):
            self._channel.send(order, descriptors)
            if reply := self._channel.receive():
                return reply
        raise SetupError(f"{self.target.python}: the process that starts workers has died")

    def close(self) -> None:
        """End the zygote and its workers, and remove all their files."""
        self._channel.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_CLOSE_SECONDS if self._build else 0)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        shutil.rmtree(self._folder, ignore_errors=True)


class Worker:
    """One forked process. Whatever a case does to it ends in an outcome."""

    def __init__(
        self,
        zygote: Zygote,
        limits: Limits,
        gpu: int | None,
        coverage: bool,
        afresh: bool = False,
        for_script: bool = False,
    ) -> None:
        """With `afresh`, it imports torch for itself, which takes seconds.

        With None for `gpu`, it opens no device, applies no patch, and only answers `call`. One
        `for_script` leaves the GPUs to the processes that it forks for the script's runs.
        """
        self.history: list[str] = []
        """The source of each case run so far."""
        self._zygote, self._limits = zygote, limits
        self._another = functools.partial(Worker, zygote, limits, gpu, False, afresh)
        self._tail = b""
        self._phase, self._runs_script = "eager", False
        self._eager_growth = (0, 0)
        """The growth at the start of the current case, and the most seen on its eager side."""
        ours, theirs = socket.socketpair()
        self._channel = Channel(ours)
        self._output, sink = os.pipe()
        try:
            options = {
                "gpu": gpu,
                "coverage": coverage,
                "afresh": afresh,
                "for_script": for_script,
                "timeout": limits.seconds,
            }
            forked = zygote.fork([theirs.fileno(), sink], options)
        except BaseException:
            self._close_ends()
            raise
        finally:
            theirs.close()
            os.close(sink)
        self._pid, self._folder, self._cache = forked
        self.alive = True
        self._baseline = _IMPORT_BYTES if afresh else self._resident()
        reply = self._await_reply(_START_SECONDS)
        if isinstance(reply, Outcome) or "error" in reply:
            self.close()
            cause = reply.message if isinstance(reply, Outcome) else reply["error"]
            # A driver that does not survive a fork either says so or kills the process.
            no_gpu = isinstance(reply, Outcome) or cause.startswith("cannot open the GPU")
            kind = GpuUnavailable if no_gpu and zygote.build.device is Device.CUDA else SetupError
            raise kind(f"a worker cannot start: {cause}")
        self._baseline = self._resident()

    @property
    def growth(self) -> int:
        """Bytes of resident memory gained since the start."""
        return self._resident() - self._baseline

    def run(self, run: Run, patience: float = math.inf) -> Outcome:
        """A compiled side that takes more than `patience` seconds times out, at the latest."""
        if run.case.hints.route == "warm-cache" and not run.route.twin_folder:
            return self._after_twin(run, patience)
        self.history.append(run.case.source)
        self._runs_script = run.case.is_script
        self._tail, self._phase, self._eager_growth = b"", "eager", (self.growth, 0)
        request = {"job": "judge", "run": run.to_json()}
        is_slow = run.case.hints.route == "aoti"
        reply = self._ask(
            request, math.inf if is_slow else patience, _FOR_PACKAGES if is_slow else 1
        )
        outcome = reply if isinstance(reply, Outcome) else Outcome.from_json(reply["outcome"])
        if not isinstance(reply, Outcome) and not reply["healthy"]:
            self.close()
        if re.search(_DISK_FULL, outcome.detail):  # every verdict from here on would be false
            raise SetupError(
                f"the disk of {tempfile.gettempdir()} is full; TMPDIR can name another"
            )
        return outcome

    def _after_twin(self, run: Run, patience: float) -> Outcome:
        """A fresh process compiles the case's twin first. How that fares is of no account."""
        source, path, started = run.case.source, run.case.path, time.monotonic()
        twin, case = (Case.parse(twins.resolved(source, twin=t), path) for t in (True, False))
        with tempfile.TemporaryDirectory(dir=self._folder.parent) as folder:
            route = replace(run.route, twin_folder=folder)
            with contextlib.closing(self._another()) as other:
                other.run(replace(run, case=twin, route=replace(route, is_twin=True)), patience)
            spent = {"twins": time.monotonic() - started}
            outcome = self.run(replace(run, case=case, route=route), patience)
        return replace(outcome, seconds=outcome.seconds | spent)

    def screen(self, screening: Screening) -> Screened:
        """A death points at the case only while it is compiled: a variant may kill eager mode."""
        self._tail, self._phase = b"", "eager"
        request = {"job": "screen", "screening": screening.to_json()}
        reply = self._ask(request, _SCREEN_SECONDS)
        if isinstance(reply, Outcome) and reply.verdict is Verdict.CRASH:
            return Screened(reply, suspects=(Suspect(Screen.GRAPHS),), fixes=screening.run.fixes)
        if isinstance(reply, Outcome):
            return Screened(Outcome(Verdict.SKIPPED, message=reply.message, detail=reply.detail))
        if not reply["healthy"]:
            self.close()
        return Screened.from_json(reply["screened"])

    def call(self, call: Call, argument: str) -> Any:
        """What the function returns for this JSON, or None if the process died or hung in it.

        It is also None if the function raised after spoiling the device, as a kernel's failed
        assertion does: every later call to CUDA then raises.
        """
        place = {"package": str(call.package), "module": call.module, "function": call.function}
        reply = self._ask({"job": "call", **place, "argument": argument})
        if isinstance(reply, Outcome):
            return None
        if not reply.get("healthy", True):
            self.close()
            return reply.get("result")
        if "error" in reply:
            raise SetupError(f"{call.module}.{call.function} raised {reply['error']}")
        return reply["result"]

    def coverage_points(self) -> list[str]:
        """Every point that a report of coverage counts."""
        reply = self._ask({"job": "points"})
        if isinstance(reply, Outcome):
            raise SetupError(f"cannot list what there is to cover: {reply.message}")
        return list(reply["points"])

    def close(self, *, wait: bool = False) -> int:
        """Kill the process, and give its exit status."""
        if not self.alive:
            return 0
        self.alive = False
        try:
            return self._zygote.kill(self._pid, self._folder, self._cache, wait=wait)
        finally:
            self._close_ends()

    def _close_ends(self) -> None:
        self._channel.close()
        os.close(self._output)

    def _ask(
        self, request: dict[str, Any], patience: float = math.inf, factor: int = 1
    ) -> dict[str, Any] | Outcome:
        with contextlib.suppress(ConnectionError):  # a dead worker shows in the wait
            self._channel.send(request)
        return self._await_reply(self._limits.seconds * factor, patience)

    def _await_reply(self, seconds: float, patience: float = math.inf) -> dict[str, Any] | Outcome:
        """The worker's answer, or the outcome of its failing to give one."""
        started, allowed, doing = time.monotonic(), seconds, ""
        begun = told = started
        while True:
            if doing and time.monotonic() > told + _PROGRESS_SECONDS:
                told = time.monotonic()
                progress.info("%.0f s: %s", told - begun, doing)
            if self._zygote.cancel.is_set():
                self.close()
                raise Cancelled
            ready = [self._channel] if self._channel.has_message else self._drain()
            if self._channel in ready:
                message = self._channel.receive()
                if message is None:
                    return self._died()
                if "doing" in message:
                    doing = message["doing"]
                    continue
                if "phase" not in message:
                    return message
                if "eager" in (self._phase, message["phase"]):  # another side begins
                    started = time.monotonic()
                self._phase = message["phase"]
                allowed = seconds if self._phase == "eager" else min(seconds, patience)
            elif (growth := self.growth) > self._limits.memory:
                return self._too_large()
            elif time.monotonic() > started + allowed:
                return self._hung(allowed)
            elif self._phase == "eager":
                self._eager_growth = self._eager_growth[0], max(self._eager_growth[1], growth)

    def _too_large(self) -> Outcome:
        """On the emulator, tensors count that a GPU would hold. Eager shows if they are large."""
        self.close()
        message = f"used more than {self._limits.memory / 2**30:g} GiB of memory"
        start, peak = self._eager_growth
        large = self._phase == "eager" or peak - start > self._limits.memory / 8
        if large and self._runs_script:
            advice = "raise --memory, or stop it sooner with --calls"
            message = f"the script is too large: it {message}; {advice}"
            return Outcome(Verdict.INVALID, "out of memory", message)
        if large and self._zygote.build.device is Device.EMULATED:
            return Outcome(
                Verdict.SKIPPED, message=f"too large to emulate: it {message} (--memory)"
            )
        return self._lost(Verdict.CRASH, "out of memory", message)

    def _drain(self) -> list[Any]:
        """Wait briefly for a message, keeping only the end of what the worker prints meanwhile."""
        ready = _readable([self._channel, self._output])
        if self._output in ready:
            self._tail = (self._tail + os.read(self._output, 1 << 16))[-16384:]
        return ready

    def _died(self) -> Outcome:
        self._drain()
        status = self.close(wait=True)
        if fault := gpus.fault_in(self._tail.decode(errors="replace")):
            return self._lost(Verdict.CRASH, "KernelFault", fault)
        names = {-number: number.name for number in signal.Signals}
        cause = names.get(status, f"exit status {status}")
        return self._lost(Verdict.CRASH, "dead worker", f"the process died with {cause}")

    def _hung(self, seconds: float) -> Outcome:
        with contextlib.suppress(ProcessLookupError):
            os.kill(self._running()[-1], signal.SIGUSR1)
        time.sleep(_POLL_SECONDS)
        self._drain()
        self.close()
        return self._lost(Verdict.TIMEOUT, "timeout", f"no answer after {seconds:g} s")

    def _lost(self, verdict: Verdict, kind: str, message: str) -> Outcome:
        output = _last_words(self._tail.decode(errors="replace"))
        if self._phase == "eager":
            if verdict is Verdict.TIMEOUT and self._runs_script:
                message += "; raise --timeout, or stop the script sooner with --calls"
            return Outcome(Verdict.INVALID, kind, f"on the eager side, {message}", detail=output)
        frame = re.search(rb'File ".*/(torch/[\w/]+)\.py", line \d+ in (\w+)', self._tail)
        is_placed = frame and kind == "dead worker"
        where = b".".join(frame.groups()).decode().replace("/", ".") if frame and is_placed else ""
        return Outcome(verdict, kind, message, where, output, Stage(self._phase))

    def _resident(self) -> int:
        pages = [0]
        for pid in self._running():
            with contextlib.suppress(OSError, IndexError):
                pages.append(int(Path(f"/proc/{pid}/statm").read_text().split()[1]))
        return max(pages) * os.sysconf("SC_PAGE_SIZE")

    def _running(self) -> list[int]:
        """The worker's process, and then the one that it has forked for a run of a script."""
        with contextlib.suppress(OSError):
            children = Path(f"/proc/{self._pid}/task/{self._pid}/children")
            return [self._pid, *map(int, children.read_text().split() if self._runs_script else ())]
        return [self._pid]


def _last_words(output: str) -> str:
    """The last lines that a process printed, and the innermost frames that it dumped."""
    said, start, dump = re.sub(r"\nExtension modules:.*", "", output).rpartition(
        "(most recent call first):"
    )
    said = re.sub(
        r"(?s)\n(Thread 0x.*|(Current thread 0x\w+|Stack) *$)", "", said if start else dump
    )
    frames = dump.strip("\n").splitlines()[:_LAST_LINES] if start else []
    return "\n".join([*said.strip().splitlines()[-_LAST_LINES:], *frames])


def _readable(sources: list[Any], seconds: float = _POLL_SECONDS) -> list[Any]:
    """Those with input, after waiting a moment. Unlike `select`, this takes any descriptor."""
    poller = select.poll()
    by_number = {s if isinstance(s, int) else s.fileno(): s for s in sources}
    for number in by_number:
        poller.register(number, select.POLLIN)
    return [by_number[number] for number, _ in poller.poll(seconds * 1000)]
