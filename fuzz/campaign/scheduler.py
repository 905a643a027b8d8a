"""Gives each free worker its next step: triage by priority, as far as its share goes, or search.

Everything here runs on the campaign's event loop. Only the stages themselves run on other threads.
"""

import asyncio
import contextlib
import heapq
import itertools
import math
from collections.abc import AsyncIterator, Mapping

from fuzz.campaign.priorities import Priority, Step, Urgency
from oracles.worker.limits import Cancelled

_OF_THE_SHARE = {Urgency.SOON: 1.12, Urgency.LATER: 1.0, Urgency.SPARE: 0.5}
_MOST_QUEUED = 2000
"""A long search gives up the last of more steps than this. What they were for is on disk."""


class Scheduler:
    """Lets `jobs` steps run at a time."""

    def __init__(self, jobs: int, share: float, spent: Mapping[str, float]) -> None:
        """Triage that can wait gets `share` of the workers' time, which `spent` keeps count of."""
        self.searching = False
        """While this is false, no step has a reason to wait."""
        self.least_urgent = Urgency.SPARE
        """Steps that are less urgent than this wait for as long as the search goes on."""
        self._share, self._spent = share, spent
        self._free = jobs
        # A step's time is known only afterwards, so too many at once would overdraw the share.
        self._free_for_triage = math.ceil(jobs * share * 1.25)
        self._triage: list[tuple[Priority, int, asyncio.Future[None]]] = []
        self._search: list[tuple[Priority, int, asyncio.Future[None]]] = []
        self._serial = itertools.count(0, -1)
        self._stopped = self._only_the_gate = False

    @contextlib.asynccontextmanager
    async def turn(self, priority: Priority) -> AsyncIterator[None]:
        """Wait for a worker, and hold it. Raises `Cancelled` if the step is given up."""
        granted = asyncio.get_running_loop().create_future()
        queue = self._search if priority.urgency is Urgency.SEARCH else self._triage
        heapq.heappush(queue, (priority, next(self._serial), granted))
        if self.searching and len(queue) > _MOST_QUEUED:
            queue.sort()
            queue.pop()[2].set_exception(Cancelled())
        self.wake()
        await granted
        try:
            yield
        finally:
            self._free += 1
            self._free_for_triage += priority.urgency in _OF_THE_SHARE
            self.wake()

    def wake(self) -> None:
        """Hand out the free workers, once the running step has had time to queue the next one."""
        asyncio.get_running_loop().call_soon(self._hand_out)

    def stop(self) -> None:
        """Start no more steps."""
        self._stopped = True
        self.wake()

    def stop_all_but_the_gate(self) -> None:
        """Start no more steps but those that decide a gate."""
        self._only_the_gate = True

    def _hand_out(self) -> None:
        while self._free or self._stopped:
            due = self._triage and (self._stopped or self._is_due(self._triage[0][0].urgency))
            if not (queue := self._triage if due else self._search):
                return
            priority, _, granted = heapq.heappop(queue)
            if granted.cancelled():
                continue
            if self._stopped or (self._only_the_gate and priority != Step.DECIDE_GATE.priority()):
                granted.set_exception(Cancelled())
            else:
                self._free -= 1
                self._free_for_triage -= priority.urgency in _OF_THE_SHARE
                granted.set_result(None)

    def _is_due(self, urgency: Urgency) -> bool:
        if urgency is Urgency.NOW or not self.searching:
            return True
        triage, search = self._spent.get("triage", 0.0), self._spent.get("search", 0.0)
        affordable = triage <= (triage + search) * self._share * _OF_THE_SHARE[urgency]
        return affordable and self._free_for_triage > 0 and urgency <= self.least_urgent
