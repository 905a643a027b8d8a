"""Replaces the timing in Triton's and Inductor's autotuners, so that a chosen config wins.

Configs are numbered in the order that the eager side meets them. One that only the compiled side
meets beats them all: eager pruned it away, and real timing might have picked it. Of the configs
for a kernel that Inductor wrote, the same number wins, counted round and round. So it is among
the templates for a product or for flex attention, of which only the winner is built.

Uses Triton's `Autotuner` (3.5 to 3.9) and Inductor's `triton_heuristics` and `select_algorithm`
(torch 2.9 to 2.16). Each `repro.py` that depends on a winner carries a copy, so this imports
nothing from the project.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch
from torch._inductor import select_algorithm
from torch._inductor.runtime import triton_heuristics
from triton.runtime.autotuner import Autotuner


class Tuning:
    """The configs of one case, and which of them wins."""

    def __init__(self, winner: int) -> None:
        self.winner = winner
        self.met: dict[tuple[str, ...], list[dict[str, Any]]] = {}

    def time(self, kernel: Any, config: Any, eager: bool) -> float:
        """The time to report for a config. Heuristics may have added to its keywords."""
        met = self.met.setdefault(tuple(kernel.arg_names), [])
        for rank, known in enumerate(met):
            if all(config.kwargs.get(name) == value for name, value in known.items()):
                return 2.0 + rank + (1000 if rank < self.winner else 0)
        if not eager:
            return 1.0
        met.append(dict(config.kwargs))
        return self.time(kernel, config, eager)

    def template(self, choices: list[Any]) -> list[Any]:
        """The winner alone. Neighbours in the list are much alike, so winners lie far apart."""
        found = [c for c in choices if isinstance(c, select_algorithm.TritonTemplateCaller)]
        return [found[self.winner * 7 % len(found)]] if found else choices

    @contextlib.contextmanager
    def installed(self, eager: bool, launches: int = 1) -> Iterator[None]:
        """Run a block in which benchmarking a config is `launches` untimed launches."""
        triton_bench, inductor_bench = Autotuner._bench, triton_heuristics.CachingAutotuner.bench
        make_autotuner = triton_heuristics.cached_autotune

        def launch(kernel_call: Callable[[], None]) -> float:
            for _ in range(launches):
                kernel_call()
            return 0.0

        def bench_triton(tuner: Any, *args: Any, config: Any, **meta: Any) -> list[float]:
            with mock.patch.dict(vars(tuner), do_bench=lambda call, **_: [launch(call)]):
                failed = triton_bench(tuner, *args, config=config, **meta)[0]
            return [failed + self.time(tuner, config, eager)] * 3

        def bench_inductor(tuner: Any, launcher: Any, *args: Any, **kwargs: Any) -> float:
            untimed = mock.Mock()
            untimed.benchmark = lambda fn, **_: launch(fn)
            untimed.benchmark_gpu = untimed.benchmark_cpu = untimed.benchmark
            with mock.patch.object(triton_heuristics, "benchmarker", untimed):
                failed = inductor_bench(tuner, launcher, *args, **kwargs)
            if tuner.custom_kernel:
                return float(failed + self.time(tuner.fn, launcher.config, eager))
            wins = launcher is tuner.launchers[self.winner % len(tuner.launchers)]
            return float(failed + (1.0 if wins else 2.0))

        def autotuner(sizes: Any, configs: list[Any], *args: Any, **kwargs: Any) -> Any:
            """Any pointwise config fits the hardware, so only the winner need be built."""
            if kwargs.get("heuristic_type") is triton_heuristics.HeuristicType.POINTWISE:
                configs = [configs[self.winner % len(configs)]]
            return make_autotuner(sizes, configs, *args, **kwargs)

        def ignore_disk_cache(tuner: Any, key: Any, configs: Any, bench: Any) -> None:
            bench()  # `cache_results=True` would bring back the winner of an earlier run

        selector = select_algorithm.get_algorithm_selector_cache()
        filters = [*selector.preprocessing_fns, self.template]
        with (
            mock.patch.object(selector, "preprocessing_fns", filters),
            mock.patch.object(Autotuner, "_bench", torch.compiler.disable(bench_triton)),
            mock.patch.object(Autotuner, "check_disk_cache", ignore_disk_cache),
            mock.patch.object(triton_heuristics, "cached_autotune", autotuner),
            mock.patch.object(triton_heuristics.CachingAutotuner, "bench", bench_inductor),
        ):
            yield
