"""Runs a command with a watcher in each of its Python processes."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from oracles.target import SetupError
from oracles.watch.report import Order

_POLL_SECONDS = 1.0


def run(command: Sequence[str], order: Order, folder: Path, meanwhile: Callable[[], None]) -> int:
    """The command's exit status, as a shell gives it. Its processes report into `folder`."""
    environment = os.environ | order.environment(folder)
    if order.patches:  # the user's cache would hide a patch, and keep what that compiles
        environment["TORCHINDUCTOR_CACHE_DIR"] = str(folder / "inductor")
    try:
        job = subprocess.Popen(command, env=environment, close_fds=False)
    except OSError as error:
        raise SetupError(f"cannot run {command[0]}: {error.strerror}") from None
    with _signals_passed_to(job):
        while job.returncode is None:
            with contextlib.suppress(subprocess.TimeoutExpired):
                job.wait(_POLL_SECONDS)
            meanwhile()
    return 128 - job.returncode if job.returncode < 0 else job.returncode


@contextlib.contextmanager
def _signals_passed_to(job: "subprocess.Popen[bytes]") -> Iterator[None]:
    def pass_on(number: int, frame: object) -> None:
        if not (number == signal.SIGINT and _is_in_foreground()):  # a terminal has told it already
            job.send_signal(number)

    numbers = signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2
    before = {
        n: signal.signal(n, pass_on) for n in numbers if signal.getsignal(n) != signal.SIG_IGN
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _is_in_foreground() -> bool:
    try:
        with open("/dev/tty") as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
