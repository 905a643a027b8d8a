"""The controller's handle on a target's zygote, from which its workers are forked."""

import collections
import contextlib
import itertools
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from oracles.aim import Aim
from oracles.target import LINUX_ONLY, Aimed, Build, Device, SetupError, Target
from oracles.worker.channel import Channel, readable
from oracles.worker.limits import START_SECONDS, Cancelled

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
_CLOSE_SECONDS = 1.5
"""How long to wait for killed workers to go. Those with a GPU may take longer."""
_KERNELS_PER_CACHE = 2000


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
        return bool(self._build or self._failure or readable([self._channel], 0))

    def _await_start(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not readable([self._channel]):
            if self.cancel.is_set():
                raise Cancelled
            if time.monotonic() > deadline:
                self._failure = f"did not start within {START_SECONDS} s"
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
