"""Carries into a subject's threads what torch keeps for each thread, such as its modes."""

import contextlib
import itertools
import threading
from collections.abc import Callable
from typing import Any
from unittest import mock

_own = threading.local()


def prepared_by(prepare: Callable[[], object]) -> contextlib.AbstractContextManager[Any]:
    """Each thread that is started within this calls `prepare` before its own work."""
    return _starting(lambda: prepare)


def numbered() -> contextlib.AbstractContextManager[Any]:
    """Each thread that is started within this gets the next `number`, from 1."""
    numbers = itertools.count(1)

    def preparation() -> Callable[[], None]:
        taken = next(numbers)
        return lambda: setattr(_own, "number", taken)

    return _starting(preparation)


def number() -> int:
    """That of the current thread, or 0 if it has none."""
    return getattr(_own, "number", 0)


def _starting(
    preparation: Callable[[], Callable[[], object]],
) -> contextlib.AbstractContextManager[Any]:
    """`preparation` runs in the starting thread, and what it gives runs in the new one."""
    stock = threading.Thread.start

    def start(thread: threading.Thread) -> None:
        prepare, work = preparation(), thread.run

        def run() -> None:
            prepare()
            work()

        vars(thread)["run"] = run
        stock(thread)

    return mock.patch.object(threading.Thread, "start", start)
