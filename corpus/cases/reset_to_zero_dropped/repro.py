"""reset_to_zero is forgotten when Dynamo rebuilds the autotuner after pruning, so the tuning call leaves old contents."""
import torch
import triton
import triton.language as tl


def keep_wide(configs, named_args, **kwargs):
    return [c for c in configs if c.kwargs["TILE"] >= 32]


@triton.autotune(
    configs=[triton.Config({"TILE": t}) for t in (16, 32, 64)],
    key=["count"],
    reset_to_zero=["total"],
    prune_configs_by={"early_config_prune": keep_wide},
)
@triton.jit
def add_into(src, total, count, TILE: tl.constexpr):
    i = tl.program_id(0) * TILE + tl.arange(0, TILE)
    tl.atomic_add(total + i, tl.load(src + i, mask=i < count), mask=i < count)


def scenario(compile, device):
    add_into.cache.clear()  # eager only zeroes on a call that tunes

    def fn(x, total):
        n = x.numel()
        add_into[lambda m: (triton.cdiv(n, m["TILE"]),)](x, total, n)
        return total + 1

    f = compile(fn, backend="inductor", fullgraph=True)
    x = torch.arange(64.0, device=device)
    total = torch.full_like(x, 500.0)
    return [f(x, total), total]


if __name__ == "__main__":  # exits with 1 while the bug is there
    import builtins, os, random, shlex, sys, tempfile, traceback, types
    from unittest import mock

    cache = tempfile.TemporaryDirectory()  # a cached graph could hide the bug, or a fix
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = cache.name
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    import numpy, torch

    device = "cuda" if torch.cuda.is_available() else "cpu"

    if device == "cpu":
        case = shlex.quote(os.path.join(os.path.dirname(__file__), "case.py"))
        print(f"This needs a GPU. Without one, run: python -m fuzz check --device emulated {case}")
        sys.exit(2)

    import contextlib
    from collections.abc import Callable, Iterator
    from typing import Any
    from unittest import mock

    import torch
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

        @contextlib.contextmanager
        def installed(self, eager: bool, launches: int = 1) -> Iterator[None]:
            """Run a block in which benchmarking a config is `launches` untimed launches."""
            triton_bench, inductor_bench = Autotuner._bench, triton_heuristics.CachingAutotuner.bench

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
                return float(failed + self.time(tuner.fn, launcher.config, eager))

            with (
                mock.patch.object(Autotuner, "_bench", torch.compiler.disable(bench_triton)),
                mock.patch.object(triton_heuristics.CachingAutotuner, "bench", bench_inductor),
            ):
                yield

    tuning = Tuning(winner=0)

    def side(name, compile):
        random.seed(0), numpy.random.seed(0), torch.manual_seed(0)
        module = sys.modules["case"] = types.ModuleType("case")  # fresh globals for each side
        with mock.patch.dict(os.environ), torch.enable_grad(), open(__file__, "rb") as file:
            torch.set_default_dtype(torch.float32), torch.use_deterministic_algorithms(False)
            exec(builtins.compile(file.read(), __file__, "exec"), vars(module))
            with tuning.installed(eager=compile is not torch.compile):
                result = module.scenario(compile, device)
            print(f"{name}: {result}")
            return result[0]

    expected = side("eager", lambda fn=None, **options: (lambda f: f) if fn is None else fn)

    try:
        actual = side("compiled", torch.compile)
        torch.testing.assert_close(actual, expected, rtol=0, atol=313, equal_nan=True)
    except Exception:
        traceback.print_exc()
        sys.exit(1)

    print("The two sides agree.")
