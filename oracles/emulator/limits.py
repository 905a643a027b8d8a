"""What the emulator cannot do. A case that meets a limit is `skipped`, and as early as possible.

Uses `GraphLowering` and Inductor's benchmarkers (torch 2.9 to 2.16).
"""

import math
import time
from typing import Any, NoReturn

from oracles.emulator.errors import EmulatorLimit

_UNSUPPORTED_OPTIONS = {
    "cpp_wrapper": "launches kernels from C++",
    "benchmark_fusion": "times kernels to decide what to fuse",
    "benchmark_combo_kernel": "times kernels to decide what to fuse",
    "profile_bandwidth": "times kernels",
    "triton.proton_profiling": "times kernels",
    "triton.autotune_at_compile_time": "times kernels",
    "annotate_training": "marks ranges for NVIDIA's profilers",
    "strict_static_cuda_launcher": "loads binaries through the driver",
    "triton.store_cubin": "stores binaries",
}
_SAMPLE_SECONDS = 0.1
"""How long a loop runs before its pace is taken to hold for the rest."""


class Limits:
    """The limits that one side of a case has met. The case may swallow the exceptions."""

    def __init__(self) -> None:
        self.timeout = math.inf
        """The seconds after which the controller would end this side."""
        self.spent_seconds = 0.0
        self._first: str | None = None

    @property
    def launch_seconds(self) -> float:
        """What the next launch may take: a twentieth of the timeout, and a quarter for all."""
        return min(self.timeout / 20, self.timeout / 4 - self.spent_seconds)

    def meet(self, reason: str) -> NoReturn:
        self._first = self._first or reason
        raise EmulatorLimit(reason)

    def take(self) -> str | None:
        """The first limit met since the last call, which also renews the allowance of time."""
        first, self._first, self.spent_seconds = self._first, None, 0.0
        return first


class Pace:
    """Gives up on a loop as soon as it is clear that the time allowed will not do."""

    def __init__(self, steps: int, deadline: float) -> None:
        self._steps, self._deadline = steps, deadline
        self._started = time.thread_time()

    def check(self, done: int) -> None:
        used = time.thread_time() - self._started
        left = used / done * (self._steps - done) if done and used > _SAMPLE_SECONDS else 0.0
        if time.monotonic() + left > self._deadline:
            raise EmulatorLimit("too large to emulate; a longer --timeout allows more")


limits = Limits()


def install() -> None:
    """Stop Inductor before it starts on what only a GPU can finish."""
    from torch._inductor import config
    from torch._inductor.graph import GraphLowering
    from torch._inductor.runtime.benchmarking import benchmarker

    run = GraphLowering.run

    def run_if_supported(graph: Any, *args: Any) -> Any:
        for option, reason in _UNSUPPORTED_OPTIONS.items():
            section, _, name = option.rpartition(".")
            homes = [getattr(config, section)] if section else [config, graph]
            if any(getattr(home, name, False) for home in homes):
                limits.meet(f"the option {option} {reason}, which needs a GPU")
        return run(graph, *args)

    GraphLowering.run = run_if_supported
    benchmarker.benchmark_gpu = lambda *args, **kwargs: limits.meet("timing kernels needs a GPU")
