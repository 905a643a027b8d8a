"""Loads a case afresh and runs one side of it."""

import builtins
import contextlib
import gc
import hashlib
import linecache
import sys
import time
import types
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch

from oracles.case import Case
from oracles.switches import AIM, COVERAGE
from oracles.target import Device
from oracles.verdict import Outcome, Stage, Verdict
from oracles.worker import devices, errors, launches, poison, script
from oracles.worker.backends import Backends
from oracles.worker.executed import Watchlist
from oracles.worker.facts import Facts, Flattener, observe
from oracles.worker.isolation import Isolation, compilations
from oracles.worker.regions import RegionMode
from oracles.worker.switching import Switching
from oracles.worker.unspecified import no_dropout_in_attention
from oracles.worker.without_gpu import Mover

Context = AbstractContextManager[Any]

_CACHE_HITS = ("aot_autograd", "autograd_cache_hit"), ("inductor", "fxgraph_cache_hit")


@dataclass(frozen=True)
class Side:
    """What one run showed: its facts, or else a failure."""

    facts: Facts
    failure: Outcome | None = None
    generators: tuple[bytes, ...] = ()
    """The state of torch's random generators at the end."""
    kernels: tuple[str, ...] = ()
    """The Triton kernels that the eager side launched, or that the compiled side had in graphs."""
    backends: Backends | None = None
    switching: Switching | None = None
    compilations: int = 0
    """How many frames Dynamo compiled."""
    graph_breaks: int = 0
    break_reasons: tuple[str, ...] = ()
    hit_recompile_limit: bool = False
    hit_cache: bool = False
    """Whether a compile cache supplied one of its graphs."""


@dataclass(frozen=True)
class Bench:
    """The parts of a worker that last from case to case."""

    device: Device
    folder: Path
    isolation: Isolation
    announce: Callable[[str], None]
    """Tells the controller what is running, so that it can judge a hang or a death."""
    watchlist: Watchlist = field(default_factory=lambda: Watchlist(()))
    """The lines in and near the campaign's aim."""


class Sides:
    """Runs one case, eagerly or compiled, as often as asked."""

    def __init__(self, bench: Bench, case: Case, switches: Sequence[str] = ()) -> None:
        self.bench, self.case, self._switches = bench, case, switches
        self.seconds = {"eager": 0.0, "compiled": 0.0, "back ends": 0.0}
        self.seed = 0
        """Of the random generators, at the start of each side."""
        self.follows_eager = False
        """Whether each call in a compiled script starts from eager's state, as in eager reruns."""
        self._drops_attention = True
        self.mover = Mover() if case.is_script and bench.device is Device.EMULATED else None
        self._eager_recording: script.Recorder | None = None
        self._requests: list[tuple[tuple[Any, ...], dict[str, Any]]] = []
        self._name = f"case_{hashlib.sha256(case.source.encode()).hexdigest()[:12]}"
        self._file = bench.folder / f"{self._name}.py"  # Triton reads kernels from their file

    def __enter__(self) -> "Sides":
        self._file.write_text(self.case.source, encoding="utf-8")
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.unlink(missing_ok=True)
        linecache.cache.pop(str(self._file), None)

    def start_over(self, *, drops_attention: bool = True) -> None:
        """The next eager run is the one that later runs are held to."""
        self._eager_recording, self.follows_eager = None, False
        self._drops_attention = drops_attention

    def eager(self, *contexts: Context) -> Side:
        """Run with a `compile` that does nothing, inside the given contexts."""
        self._requests.clear()

        def compile(model: Any = None, *args: Any, **options: Any) -> Any:
            self._requests.append((args, options))
            return _untouched(model)

        with launches.watched() as launched:
            return replace(self._eager(compile, contexts), kernels=tuple(sorted(launched)))

    def eager_under(self, mode: RegionMode, *contexts: Context) -> Side:
        """Run eagerly, with a mode that alters the operators in what the case compiles."""
        return self._eager(mode.compile, (*contexts, mode))

    def refuses_options(self, failure: Outcome) -> bool:
        """Whether `torch.compile` fails so on the options alone that the eager side gave it."""
        refusals = []
        with self._isolated(compiles=True):
            for args, options in self._requests:
                try:
                    torch.compile(lambda: None, *args, **options)
                except Exception as error:
                    refusals.append(errors.compiled_failure(error, has_gpu=False))
        return any((r.kind, r.message) == (failure.kind, failure.message) for r in refusals)

    def eager_followed_by(self, action: Callable[[], object], *contexts: Context) -> Side:
        """Run eagerly, with an action after each call of what the case compiles."""
        return self._eager(_followed_by(lambda touched: action()), contexts)

    def _eager(self, compile: Callable[..., Any], contexts: tuple[Context, ...]) -> Side:
        self.bench.announce("eager")
        with self._isolated(compiles=False):
            return self._run(compile, contexts, errors.eager_failure)

    def raises_eagerly(self, *contexts: Context) -> bool:
        """Whether an exception leaves a function that the case hands to `compile`."""
        if self._eager_recording is not None:
            return bool(self._eager_recording.raised)
        recorder = script.Recorder(_untouched, str(self._file))
        self._eager(recorder.compile, contexts)
        return bool(recorder.raised)

    def backward_errors(self, *contexts: Context) -> list[str]:
        """What eager raises if a backward pass follows each call of what the case compiles."""
        raised: list[str] = []

        def backward(touched: list[Any]) -> None:
            (flattener := Flattener({})).add(touched, "")
            for _, part in flattener.tensors.values():
                if part.requires_grad:
                    try:
                        part.backward(torch.ones_like(part), retain_graph=True)
                    except RuntimeError as error:
                        raised.append(str(error))

        self._eager(script.Recorder(_followed_by(backward), str(self._file)).compile, contexts)
        return raised

    def compiled(self, limit: Stage | None, *contexts: Context, first: bool = False) -> Side:
        """Run with `torch.compile`, going no further than the stage `limit`.

        Only the `first` run of a trial is watched line by line, if the switches ask for that.
        """
        self.bench.announce(Stage.DYNAMO.value)
        names = [name for name in self._switches if first or name not in (COVERAGE, AIM)]
        switching = Switching(names, str(self._file), self.bench.watchlist)
        backends = Backends(limit, lambda stage: self.bench.announce(stage.value), switching.nodes)
        contexts += backends.installed(), poison.in_inductor(), switching.installed()
        with self._isolated(compiles=True):
            side = self._run(torch.compile, contexts, errors.compiled_failure)
            counters = torch._dynamo.utils.counters
            side = replace(
                side,
                kernels=launches.in_graphs(),
                backends=backends,
                switching=switching,
                compilations=compilations(),
                graph_breaks=sum(counters["graph_break"].values()),
                break_reasons=tuple(dict.fromkeys(map(_reason, counters["graph_break"]))),
                hit_recompile_limit=any(
                    "recompile" in r.lower() for r in counters["unimplemented"]
                ),
                hit_cache=any(counters[group][name] for group, name in _CACHE_HITS),
            )
        self.seconds["compiled"] -= backends.seconds
        self.seconds["back ends"] += backends.seconds
        return side

    def _isolated(self, *, compiles: bool) -> Context:
        return self.bench.isolation.side(compiles=compiles, seed=self.seed)

    def _run(
        self,
        compile: Callable[..., Any],
        contexts: tuple[Context, ...],
        explain: Callable[[BaseException, bool], Outcome],
    ) -> Side:
        has_gpu, started = self.bench.device is Device.CUDA, time.monotonic()
        contexts += () if self._drops_attention else (no_dropout_in_attention(),)
        try:
            with self._module() as module:
                with contextlib.ExitStack() as stack:
                    for context in contexts:
                        stack.enter_context(context)
                    result = self._execute(module, compile, has_gpu)
                    if has_gpu:
                        torch.cuda.synchronize()
                facts = result if self.case.is_script else observe(result, vars(module))
                side = Side(facts, generators=_generator_states(has_gpu))
        except BaseException as error:  # a case may raise SystemExit too
            side = Side({}, explain(error, has_gpu))
        spent = time.monotonic() - started
        self.seconds["compiled" if compile is torch.compile else "eager"] += spent
        if limit := devices.limit_met(self.bench.device):
            return Side({}, Outcome(Verdict.SKIPPED, message=limit))
        return side

    def _execute(self, module: types.ModuleType, compile: Callable[..., Any], has_gpu: bool) -> Any:
        if self.case.is_script:
            return self._run_script(module, compile)
        exec(self._code(), vars(module))
        return module.scenario(compile, "cuda" if has_gpu else "cpu")

    def _code(self) -> types.CodeType:
        if self.mover:
            return self.mover.compile(self.case.source, str(self._file))
        return builtins.compile(self.case.source, str(self._file), "exec", dont_inherit=True)

    def _run_script(self, module: types.ModuleType, compile: Callable[..., Any]) -> Facts:
        gc.collect()  # the last run's model, optimizer and records are held by cycles
        hints, eager = self.case.hints, self._eager_recording
        follows = not self.seed and (self.follows_eager or compile is not torch.compile)
        recorder = script.Recorder(
            compile, str(self._file), hints.calls, eager if follows else None
        )
        self._eager_recording = eager or recorder
        with contextlib.ExitStack() as stack:
            if self.mover and self.case.path:
                stack.enter_context(self.mover.importing_from(self.case.path.parent))
            other = eager if compile is torch.compile else None
            return script.run(self._code(), module, hints.arguments or [], recorder, other)

    @contextlib.contextmanager
    def _module(self) -> Iterator[types.ModuleType]:
        module = sys.modules[self._name] = types.ModuleType(self._name)
        module.__file__ = str(self.case.path or self._file)
        before = set(sys.modules) if self.case.path else set()
        if self.case.path:
            sys.path.insert(0, str(self.case.path.parent))
        try:
            yield module
        finally:
            gone = [self._name]
            if self.case.path:
                gone += _neighbours(set(sys.modules) - before, self.case.path.parent)
            for name in gone:
                del sys.modules[name]
            if compilations():
                _drop_aliases([*gone, "__main__"])


def _generator_states(has_gpu: bool) -> tuple[bytes, ...]:
    states = [torch.get_rng_state(), *([torch.cuda.get_rng_state()] if has_gpu else [])]
    return tuple(state.numpy().tobytes() for state in states)


def _reason(graph_break: str) -> str:
    """The first line of Dynamo's message, which names the kind of break."""
    return graph_break.strip().partition("\n")[0][:200]


def _untouched(model: Any = None, *args: Any, **options: Any) -> Any:
    if model is not None and not callable(model):
        raise TypeError(f"compile was given a {type(model).__name__}, which is not callable")
    return _untouched if model is None else model


def _followed_by(action: Callable[[list[Any]], object]) -> Callable[..., Any]:
    """A `compile` that only hands the action each call's result and arguments."""

    def compile(model: Any = None, **options: Any) -> Any:
        def call(*args: Any, **kwargs: Any) -> Any:
            result = model(*args, **kwargs)
            action([result, args, kwargs])
            return result

        return compile if model is None else call

    return compile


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
