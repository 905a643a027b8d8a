"""Shares a GPU's memory among the workers, for the cases that say that they need much of it.

Each GiB is a byte of a file, which a worker locks. So a worker that is killed gives its share back.
"""

import contextlib
import fcntl
import gc
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

import torch

_GIB = 1 << 30
_SHARE = 0.7
"""The rest is for the workers' own needs, and for ordinary cases."""
_KEPT = _GIB // 2
"""The most that a worker keeps in torch's cache between cases."""
_WAIT_FOR_OTHERS = 10.0
"""Seconds, for memory that no lock accounts for: another program's, or that of a dying worker."""
_POLL_SECONDS = 0.2


class DoesNotFit(Exception):
    """The GPU has no room for the case. The message says how much it has."""


@contextlib.contextmanager
def reserved(gib: int, folder: Path, waiting: Callable[[], object]) -> Iterator[None]:
    """Wait for so many GiB, and use no more within the block. With 0, only tidy up after it.

    The workers that share a GPU name the same folder. `waiting` is called again and again.
    """
    with contextlib.ExitStack() as stack:
        if gib:
            device = torch.cuda.get_device_properties(0)
            shares = stack.enter_context((folder / f"memory-{device.uuid}").open("a"))
            take(shares, gib, int(device.total_memory * _SHARE / _GIB), waiting)
            _await_free(gib, waiting)
            torch.cuda.set_per_process_memory_fraction(gib * _GIB / device.total_memory)
        stack.callback(_give_back, limited=bool(gib))
        yield


def take(shares: IO[str], gib: int, capacity: int, waiting: Callable[[], object]) -> None:
    """Lock so many of the file's first `capacity` bytes, until it is closed."""
    if gib > capacity:
        raise DoesNotFit(f"needs {gib} GiB of GPU memory, and a case may have {capacity} here")
    while True:
        for start in range(capacity - gib + 1):
            with contextlib.suppress(BlockingIOError, PermissionError):
                fcntl.lockf(shares, fcntl.LOCK_EX | fcntl.LOCK_NB, gib, start)
                return
        waiting()
        time.sleep(_POLL_SECONDS)


def _await_free(gib: int, waiting: Callable[[], object]) -> None:
    deadline = time.monotonic() + _WAIT_FOR_OTHERS
    while (free := torch.cuda.mem_get_info()[0] // _GIB) < gib:
        if time.monotonic() > deadline:
            raise DoesNotFit(f"needs {gib} GiB of GPU memory, and {free} are free")
        waiting()
        time.sleep(_POLL_SECONDS)


def _give_back(*, limited: bool) -> None:
    with contextlib.suppress(RuntimeError):  # after a kernel's fault, the worker is replaced
        if limited:
            torch.cuda.set_per_process_memory_fraction(1.0)
        if torch.cuda.is_initialized() and torch.cuda.memory_reserved() > _KEPT:
            gc.collect()
            torch.cuda.empty_cache()
