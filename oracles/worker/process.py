"""The controller's handle on one worker, which it sends cases and holds to its limits."""

import contextlib
import functools
import logging
import math
import os
import re
import signal
import socket
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from oracles import twins
from oracles.case import Case
from oracles.run import Run
from oracles.screening import Screen, Screened, Screening, Suspect
from oracles.target import Device, SetupError
from oracles.verdict import Outcome, Stage, Verdict
from oracles.worker import gpus
from oracles.worker.channel import POLL_SECONDS, Channel, readable
from oracles.worker.limits import START_SECONDS, Cancelled, Limits
from oracles.worker.spawning import Zygote

progress = logging.getLogger("compile-fuzz.progress")
"""Is told now and then how far a long run of a script is."""

_DISK_FULL = "No space left on device|Disk quota exceeded"
_SCREEN_SECONDS = 15
_PROGRESS_SECONDS = 15
_LAST_LINES = 6
_FOR_PACKAGES = 3
"""AOTInductor gets so many times the time limit, since it builds a C++ library for each export."""
_IMPORT_BYTES = 8 << 30
"""What importing torch may take in a worker that is started afresh."""


class GpuUnavailable(SetupError):
    """A worker could not open its GPU."""


@dataclass(frozen=True)
class Call:
    """A function from JSON to JSON, in a package that the target's interpreter need not have."""

    package: Path
    module: str
    function: str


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
        reply = self._await_reply(START_SECONDS)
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
        ready = readable([self._channel, self._output])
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
        time.sleep(POLL_SECONDS)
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
