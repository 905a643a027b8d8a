"""Runs one side of a case on several ranks: this process, and others that are forked from it.

They form gloo's default group, over a file store and the loopback interface. Uses the caches of
DTensor's sharding propagation (torch 2.9 to 2.16).
"""

import contextlib
import ctypes
import gc
import os
import pickle
import signal
import sys
import tempfile
import threading
import traceback
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, NoReturn

import torch
import torch.distributed as dist
from torch.utils._pytree import tree_map_only

from oracles.difference import on_rank
from oracles.judge.facts import Facts, observe
from oracles.verdict import DEADLOCK, Outcome, Verdict

_PR_SET_PDEATHSIG = 1
_IDLE_SECONDS, _POLL_SECONDS = 3.0, 0.25
"""Ranks that have all been asleep for so long wait for each other."""
_rank = 0
_groups: "weakref.WeakSet[Any]" = weakref.WeakSet()
"""Earlier sides' groups that something still refers to."""

Work = Callable[[], tuple[Any, dict[str, Any]]]
"""Runs the case, and gives its result and its globals."""


class Ended(BaseException):
    """The side ends with this outcome, which no exception of this process shows."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


def is_forked() -> bool:
    """Whether this is a rank other than the first, which alone talks to the controller."""
    return _rank > 0


def run(count: int, work: Work, failure_of: Callable[[BaseException], Outcome]) -> Facts:
    """The facts of every rank. None but the first is alive once this returns or raises."""
    if not (dist.is_available() and dist.is_gloo_available()):
        raise Ended(Outcome(Verdict.SKIPPED, message="needs a torch with gloo"))
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    gc.collect()  # an earlier group's threads end with it
    with contextlib.ExitStack() as stack:
        store = Path(stack.enter_context(tempfile.TemporaryDirectory()), "store").as_uri()
        stack.callback(_leave_group)
        others = [
            stack.enter_context(_forked(rank, lambda: _facts(store, count, work), failure_of))
            for rank in range(1, count)
        ]
        watch = stack.enter_context(_Watch([pid for pid, _ in others]))
        try:
            facts = _facts(store, count, work)
        except Exception as error:
            watch.raise_if_deadlocked()
            # A rank that has failed or died breaks its connections, and is the cause of this.
            for pid, reports in others if "gloo/transport" in str(error) else ():
                _report(pid, reports, watch)
            raise
        for rank, (pid, reports) in enumerate(others, 1):
            for (path, aspect), fact in _report(pid, reports, watch).items():
                facts[on_rank(rank, path), aspect] = fact
        return facts


def _facts(store: str, count: int, work: Work) -> Facts:
    from torch.distributed._functional_collectives import AsyncCollectiveTensor

    dist.init_process_group("gloo", init_method=store, rank=_rank, world_size=count)
    _groups.add(dist.group.WORLD)
    result, names = work()
    leaves = torch.utils._pytree.tree_leaves(result)
    if any(isinstance(leaf, AsyncCollectiveTensor) for leaf in leaves):  # compiled code has waited
        result = tree_map_only(AsyncCollectiveTensor, AsyncCollectiveTensor.trigger_wait, result)
    return observe(result, {} if _rank else names)


@contextlib.contextmanager
def _forked(
    rank: int, facts: Callable[[], Facts], failure_of: Callable[[BaseException], Outcome]
) -> Iterator[tuple[int, IO[bytes]]]:
    """The process id of a new rank, and the pipe on which it reports."""
    reading, writing = os.pipe()
    if not (pid := os.fork()):
        _be_rank(rank, facts, failure_of, writing)
    os.close(writing)
    try:
        with open(reading, "rb") as reports:
            yield pid, reports
    finally:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)


def _be_rank(
    rank: int, facts: Callable[[], Facts], failure_of: Callable[[BaseException], Outcome], pipe: int
) -> NoReturn:
    """One that has finished stays, so that another which still waits for it is in a deadlock."""
    global _rank
    try:
        _rank = rank
        # Destroying an earlier group here would wait for threads that the fork has left behind.
        inherited = list(_groups)  # noqa: F841
        gc.freeze()
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        report: Facts | Outcome
        try:
            report = facts()
        except BaseException as error:
            report = failure_of(error)
        with torch.utils._python_dispatch._disable_current_modes(), open(pipe, "wb") as reports:
            pickle.dump(report, reports)
        while not isinstance(report, Outcome):
            signal.pause()
    finally:
        os._exit(1)


def _report(pid: int, reports: IO[bytes], watch: "_Watch") -> Facts:
    data = reports.read()
    watch.raise_if_deadlocked()
    if not data:
        end = os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
        killed = end and end.si_code != os.CLD_EXITED
        cause = signal.Signals(end.si_status).name if end and killed else "an exit"
        raise Ended(Outcome(Verdict.CRASH, "dead worker", f"a rank died with {cause}"))
    with torch.utils._python_dispatch._disable_current_modes():
        report: Facts | Outcome = pickle.loads(data)
    if isinstance(report, Outcome):
        raise Ended(report)
    return report


def _leave_group() -> None:
    """DTensor's caches would hand a mesh of this group to the next side."""
    if dist.is_initialized():
        dist.destroy_process_group()
    from torch.distributed.tensor import DTensor, _redistribute

    DTensor._op_dispatcher.sharding_propagator.propagate_op_sharding.cache.cache_clear()
    _redistribute._gen_transform_infos.cache_clear()
    getattr(_redistribute, "clear_redistribute_planner_cache", lambda: None)()
    getattr(torch._C, "_clear_DTensor_sharding_propagator_cache", lambda: None)()


class _Watch:
    """Notices that all ranks sleep, and then kills the others, which wakes the first."""

    def __init__(self, others: list[int]) -> None:
        self._others, self._first = others, threading.get_ident()
        self._done, self._stack = threading.Event(), ""
        self._thread = threading.Thread(target=self._watch, daemon=True)

    def __enter__(self) -> "_Watch":
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._done.set()
        self._thread.join()

    def raise_if_deadlocked(self) -> None:
        if self._stack:
            message = "a deadlock: the ranks wait for each other"
            raise Ended(Outcome(Verdict.TIMEOUT, DEADLOCK, message, detail=self._stack))

    def _watch(self) -> None:
        ranks, idle, before = [os.getpid(), *self._others], 0.0, None
        while not self._done.wait(_POLL_SECONDS):
            now = [_status(Path(f"/proc/{pid}/task/{pid}/stat")) for pid in ranks]
            sleep = now == before and all(state == "S" for state, _, _ in now)
            idle, before = idle + _POLL_SECONDS if sleep else 0.0, now
            if idle >= _IDLE_SECONDS and not _run_programs(ranks):
                frames = traceback.format_stack(sys._current_frames()[self._first], limit=12)
                self._stack = "The first rank waits at:\n" + "".join(frames)
                for pid in self._others:
                    os.kill(pid, signal.SIGKILL)
                return


def _run_programs(ranks: list[int]) -> bool:
    """Whether one of them has started another process, such as a C++ compiler."""
    others = (
        path for path in Path("/proc").glob("[0-9]*/stat") if int(path.parent.name) not in ranks
    )
    return any(parent in ranks and state != "Z" for state, parent, _ in map(_status, others))


def _status(path: Path) -> tuple[str, int, int]:
    """A thread's state, its parent process, and the processor time that it has used."""
    try:
        fields = path.read_text().rpartition(")")[2].split()
        return fields[0], int(fields[1]), int(fields[11]) + int(fields[12])
    except (OSError, IndexError):
        return "X", 0, 0
