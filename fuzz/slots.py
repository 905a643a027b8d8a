"""Shares the `--jobs` running workers among more threads than that."""

import collections
import contextlib
import threading
import time
from collections.abc import Iterator


class WorkerSlots:
    """A semaphore that serves threads in the order that they asked, and times each purpose."""

    def __init__(self, count: int) -> None:
        self.spent: dict[str, float] = {"search": 0.0, "triage": 0.0}
        """Seconds that slots were held, by purpose."""
        self._free = count
        self._waiting: collections.deque[threading.Event] = collections.deque()
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def take(self, purpose: str) -> Iterator[None]:
        turn = threading.Event()
        with self._lock:
            if self._free:
                self._free -= 1
                turn.set()
            else:
                self._waiting.append(turn)
        turn.wait()
        started = time.monotonic()
        try:
            yield
        finally:
            with self._lock:
                self.spent[purpose] += time.monotonic() - started
                if self._waiting:
                    self._waiting.popleft().set()
                else:
                    self._free += 1
