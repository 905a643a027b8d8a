"""A case as the judge's subject: loaded afresh for each run, in a worker that stays warm."""

import builtins
import contextlib
import gc
import hashlib
import linecache
import sys
import time
import types
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch

from oracles.case import Case
from oracles.judge import poison, trial
from oracles.judge.calls import untouched
from oracles.judge.facts import Facts, observe
from oracles.judge.subject import CompiledSide, Side, Subject
from oracles.probes.switching import Seen, Switching
from oracles.probes.tracer import Watchlist
from oracles.routes import ROUTES
from oracles.routes.compilation import Compilation, Compiled, Context
from oracles.routes.warm_cache import Twin
from oracles.run import Run
from oracles.sides import errors, launches, ranks
from oracles.target import Device
from oracles.verdict import Outcome, Stage, Verdict
from oracles.worker import devices, gpu_memory, gpus
from oracles.worker.isolation import Isolation, compilations

_MOST_WINNERS = 8


@dataclass(frozen=True)
class WorkerState:
    """The parts of a worker that last from case to case."""

    device: Device
    folder: Path
    isolation: Isolation
    announce: Callable[[str], None]
    """Tells the controller what is running, so that it can judge a hang or a death."""
    watchlist: Watchlist = field(default_factory=lambda: Watchlist(()))
    """The lines in and near the campaign's aim."""
    say: Callable[[str], None] = lambda doing: None
    """Tells whoever waits for a long check how far it is."""


def judge_case(state: WorkerState, run: Run) -> Outcome:
    if run.case.judges_kernel:
        return _judge_kernel(state, run.case)
    needed = run.case.hints.gpu_memory
    if needed and state.device is not Device.CUDA:
        return Outcome(Verdict.SKIPPED, message=f"needs a GPU with {needed} GiB of memory")
    try:
        with (
            gpu_memory.reserved(needed, state.folder.parent, lambda: state.announce("eager")),
            CaseSides(state, run) as sides,
        ):
            if run.route.is_twin:
                sides.take_route(Twin)
                return sides.compiled().failure or Outcome(Verdict.PASS)
            return sides.judged_with_each_winner()
    except gpu_memory.DoesNotFit as error:
        return Outcome(Verdict.SKIPPED, message=str(error))


def _judge_kernel(state: WorkerState, case: Case) -> Outcome:
    if state.device is Device.CPU:
        return Outcome(Verdict.SKIPPED, message="a kernel needs --device cuda or emulated")
    from oracles.kernels.case_verdict import judge_kernel  # which needs Triton

    return judge_kernel(case, state.device, state.folder, state.announce)


class CaseSides(Subject):
    """Runs one case, eagerly or compiled, as often as asked."""

    def __init__(self, state: WorkerState, run: Run) -> None:
        self._state, self._run, self.case = state, run, run.case
        self._route = ROUTES[run.route.name or run.case.hints.route]
        self.exact = run.case.hints.exact
        self.has_ranks = bool(run.case.hints.ranks)
        self._seconds = {"eager": 0.0, "compiled": 0.0, "back ends": 0.0}
        self._requests: list[tuple[tuple[Any, ...], dict[str, Any]]] = []
        self._fault: Outcome | None = None
        """The failure after which the GPU can no longer be used."""
        # A cache's key may name the module, which a twin shares as an edited file would.
        named_by = run.route.twin_folder or run.case.source
        self._name = f"case_{hashlib.sha256(named_by.encode()).hexdigest()[:12]}"
        self._file = state.folder / f"{self._name}.py"  # Triton reads kernels from their file
        self.let_win(run.case.hints.winner or 0)

    def __enter__(self) -> "CaseSides":
        self._file.write_text(self.case.source, encoding="utf-8")
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.unlink(missing_ok=True)
        linecache.cache.pop(str(self._file), None)

    def let_win(self, winner: int) -> None:
        """Start on a trial in which this autotune config wins."""
        timed = self.case.hints.timed and self._state.device is Device.CUDA
        self._winner, self._tuning = winner, None if timed else devices.tuning(winner)
        self._launched: tuple[str, ...] | None = None
        """The kernels that the trial's first eager run launched."""
        self._first: tuple[Compilation, Seen] | None = None
        """Its first compiled run, which the outcome describes."""
        self._in_graphs: tuple[str, ...] = ()

    def take_route(self, route: type[Compilation]) -> None:
        """Start on a trial that compiles in this way."""
        self._route, self._first = route, None

    @property
    def configs(self) -> int:
        """The most configs that the eager side considered for any one kernel."""
        return max(map(len, self._tuning.met.values()), default=0) if self._tuning else 0

    @property
    def file(self) -> str:
        """The name that the case's code has in tracebacks."""
        return str(self._file)

    @property
    def first_compilation(self) -> Compilation | None:
        return self._first[0] if self._first else None

    def judged_with_each_winner(self) -> Outcome:
        """Let each autotune config win in turn, unless the case names one, until a run fails."""
        outcome = self.judged()
        for winner in range(1, min(self.configs, _MOST_WINNERS)):
            if outcome.verdict is not Verdict.PASS or self.case.hints.winner is not None:
                break
            self.let_win(winner)
            outcome = self.judged()
        return outcome

    def judged(self, judge: Callable[[Subject], Outcome] = trial.judge) -> Outcome:
        """The judge's outcome, with what the compiler did."""
        try:
            outcome = judge(self)
        except Exception:
            if self._fault is None:
                raise
        if self._fault:
            stage = self._first[0].stage if self._first and self._fault.verdict.differs else None
            outcome = replace(self._fault, stage=stage)
        if self._first is None:
            return replace(outcome, seconds=self._seconds)
        (compilation, seen), kernels = self._first, self._launched or ()
        return replace(
            outcome,
            compiled=compilation.graphs > 0 and not compilation.hit_recompile_limit,
            backend=compilation.backend,
            own_backend=compilation.own_backend,
            exported_as=compilation.exported_as,
            hit_recompile_limit=compilation.hit_recompile_limit,
            skipped_cuda_graphs=compilation.cuda_graph_replays is not None
            and self._state.device is not Device.CUDA,
            cuda_graph_replays=compilation.cuda_graph_replays,
            notes=(*outcome.notes, *_about_replays(compilation, self._state.device)),
            graph_breaks=sum(compilation.graph_breaks.values()),
            break_reasons=tuple(compilation.graph_breaks),
            operators=tuple(sorted(compilation.operators)),
            kernels=kernels,
            kernels_in_graphs=tuple(name for name in kernels if name in self._in_graphs),
            steps=seen.steps,
            sites=seen.sites if outcome.verdict.differs else (),
            traced_lines=seen.traced_lines,
            executed=seen.executed,
            aimed=seen.aimed,
            winner=self._winner,
            seconds=self._seconds,
        )

    def aligned(self, side: Side, eager: Side) -> Facts:
        if isinstance(side, CompiledSide) and self.case.is_exported:
            is_open = side.compilation.leaves_open
            return side.facts | {key: fact for key, fact in eager.facts.items() if is_open(*key)}
        return side.facts

    def eager(
        self,
        *contexts: Context,
        compile: Callable[..., Any] = untouched,
        launches: int | None = None,
    ) -> Side:
        if launches is None:  # with the winner named, the other configs need not even be built
            launches = int(self.case.hints.winner is None)
        contexts = self._tuned(eager=True, launches=launches), *contexts
        self._state.announce("eager")
        with self._isolated(compiles=False):
            if self._launched is None and compile is untouched:
                return self._first_eager(contexts)
            return self._side(compile, contexts, is_eager=True)

    def _first_eager(self, contexts: tuple[Context, ...]) -> Side:
        def compile(model: Any = None, *args: Any, **options: Any) -> Any:
            self._requests.append((args, options))
            return untouched(model)

        with launches.watched() as launched:
            side = self._side(compile, contexts, is_eager=True)
        self._launched = tuple(sorted(launched))
        return side

    def refuses_options(self, failure: Outcome) -> bool:
        refusals = []
        with self._isolated(compiles=True):
            for args, options in self._requests:
                try:
                    torch.compile(lambda: None, *args, **options)
                except Exception as error:
                    refusals.append(errors.compiled_failure(error, has_gpu=False))
        return any((r.kind, r.message) == (failure.kind, failure.message) for r in refusals)

    def compiled(
        self,
        *contexts: Context,
        last_stage: Stage | None = None,
        around: Callable[[Compiled], Compiled] | None = None,
    ) -> CompiledSide:
        """Only the first run of a trial is watched line by line."""
        state, run, is_first = self._state, self._run, self._first is None
        state.announce(Stage.DYNAMO.value)
        probes = run.probes if is_first else replace(run.probes, lines=False, aim=False)
        switching = Switching(run.switches, probes, str(self._file), state.watchlist)
        compilation = self._route(
            *(last_stage or run.route.last_stage, self._announce, switching.nodes, around),
            instead=run.route.backend,
        )
        compilation.hints, compilation.twin_folder = run.case.hints, run.route.twin_folder
        contexts = self._tuned(eager=False), *contexts, compilation.installed()
        contexts += poison.in_inductor(), switching.installed()
        with self._isolated(compiles=True):
            side = self._side(compilation.compile, contexts, is_eager=False)
            self._in_graphs = launches.in_graphs() if is_first else self._in_graphs
        self._first = self._first or (compilation, switching.seen)
        self._seconds["compiled"] -= compilation.seconds
        self._seconds["back ends"] += compilation.seconds
        return CompiledSide(**vars(side), compilation=compilation)

    def _announce(self, stage: Stage) -> None:
        if not ranks.is_forked():
            self._state.announce(stage)

    def _tuned(self, *, eager: bool, launches: int = 1) -> Context:
        return self._tuning.installed(eager, launches) if self._tuning else contextlib.nullcontext()

    def _isolated(self, *, compiles: bool) -> Context:
        return self._state.isolation.side(compiles=compiles, seed=self.seed)

    def _side(
        self, compile: Callable[..., Any], contexts: tuple[Context, ...], *, is_eager: bool
    ) -> Side:
        has_gpu, started = self._state.device is Device.CUDA, time.monotonic()
        if self.case.hints.gpu_memory:
            gc.collect()  # the last run's tensors are held by cycles
        try:
            with self._module() as module:
                with contextlib.ExitStack() as stack:
                    for context in contexts:
                        stack.enter_context(context)
                    observed = self._started(module, compile, is_eager)
                    if is_open := has_gpu and torch.cuda.is_initialized():
                        torch.cuda.synchronize()
                side = Side(observed(), generators=_generator_states(is_open))
        except BaseException as error:  # a case may raise SystemExit too
            failure = self._failure(error, is_eager, has_gpu)
            side = Side({}, failure)
            if has_gpu and self._fault is None and gpus.fault_in(failure.detail):
                self._fault = failure
        self._seconds["eager" if is_eager else "compiled"] += time.monotonic() - started
        if limit := devices.limit_met(self._state.device):
            return Side({}, Outcome(Verdict.SKIPPED, message=limit))
        return side

    def _run_ranks(
        self, module: types.ModuleType, compile: Callable[..., Any], is_eager: bool
    ) -> Facts:
        def work() -> tuple[Any, dict[str, Any]]:
            exec(self._code(), vars(module))
            return module.scenario(compile, "cpu"), vars(module)

        failure = errors.eager_failure if is_eager else errors.compiled_failure
        return ranks.run(self.case.hints.ranks, work, lambda error: failure(error, False))

    def _started(
        self, module: types.ModuleType, compile: Callable[..., Any], is_eager: bool
    ) -> Callable[[], Facts]:
        """Run the case. Gives what reads its facts, which is called outside the run's modes."""
        if self.has_ranks:
            facts = self._run_ranks(module, compile, is_eager)
            return lambda: facts
        exec(self._code(), vars(module))
        result = module.scenario(compile, "cuda" if self._state.device is Device.CUDA else "cpu")
        return lambda: observe(result, vars(module))

    def _failure(self, error: BaseException, is_eager: bool, has_gpu: bool) -> Outcome:
        return (errors.eager_failure if is_eager else errors.compiled_failure)(error, has_gpu)

    def _code(self) -> types.CodeType:
        return builtins.compile(self.case.source, str(self._file), "exec", dont_inherit=True)

    @contextlib.contextmanager
    def _module(self) -> Iterator[types.ModuleType]:
        path = self.case.path
        module = sys.modules[self._name] = types.ModuleType(self._name)
        module.__file__ = str(path or self._file)
        before = set(sys.modules) if path else set()
        if path:
            sys.path.insert(0, str(path.parent))
        try:
            yield module
        finally:
            gone = [self._name]
            if path:
                gone += _neighbours(set(sys.modules) - before, path.parent)
            for name in gone:
                del sys.modules[name]
            if compilations():
                _drop_aliases([*gone, "__main__"])


def _about_replays(compilation: Compilation, device: Device) -> Iterator[str]:
    if (replays := compilation.cuda_graph_replays) is None or device is not Device.CUDA:
        return
    never = "no CUDA graph was replayed: that takes three like calls, of a graph that torch records"
    yield f"replays of CUDA graphs: {replays}" if replays else never


def _generator_states(has_gpu: bool) -> tuple[bytes, ...]:
    states = [torch.get_rng_state(), *([torch.cuda.get_rng_state()] if has_gpu else [])]
    return tuple(state.numpy().tobytes() for state in states)


def _neighbours(names: set[str], folder: Path) -> Iterator[str]:
    """Modules beside the case are part of it, and are loaded afresh with it."""
    for name in names:
        file = getattr(sys.modules[name], "__file__", None)
        top = name.partition(".")[0]
        if file and (Path(file) == folder / f"{top}.py" or folder / top in Path(file).parents):
            yield name


def _drop_aliases(modules: list[str]) -> None:
    """Dynamo leaves a name for each module in the globals of the other frames that it compiled."""
    aliases = {f"__import_{name.replace('.', '_dot_')}" for name in modules}
    for other in list(sys.modules.values()):
        for alias in aliases & other.__dict__.keys() if type(other) is types.ModuleType else ():
            del other.__dict__[alias]
