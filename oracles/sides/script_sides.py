"""A script as the judge's subject. Each run has a process of its own, in the user's folder.

It runs eagerly, then as written with the watcher judging each graph, and then with Dynamo alone.
That last run and the eager one are compared call by call, which shows Dynamo's own faults.
"""

import contextlib
import multiprocessing.spawn
import os
import signal
import sys
import tempfile
import traceback
import types
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar
from unittest import mock

import torch

from oracles.fixes import live
from oracles.judge import threads, trial
from oracles.judge.calls import untouched
from oracles.judge.facts import Facts
from oracles.judge.regions import RegionMode
from oracles.judge.subject import CompiledSide, Side, Subject, call_of
from oracles.judge.unspecified import no_dropout_in_attention
from oracles.probes import own_code
from oracles.routes.backends import Choice
from oracles.routes.compilation import Context
from oracles.run import Run
from oracles.sides import errors
from oracles.sides.case_sides import CaseSides, WorkerState
from oracles.sides.recording import LAST, Enough, Recorder, Recording
from oracles.sides.without_gpu import Mover
from oracles.target import Device
from oracles.verdict import Outcome, Stage, Verdict
from oracles.watch import summary
from oracles.watch.report import GraphReport, Order, ProcessReport, read_reports
from oracles.watch.watcher import Watcher

T = TypeVar("T")

_CHECKED_IN_A_ROW = 200
_SHARED = "_first", "_launched", "_in_graphs", "_fault", "_seconds", "_tuning", "_recording"
"""What a run adds to the sides, and its process hands back."""


def judge_script(state: WorkerState, run: Run) -> Outcome:
    with ScriptSides(state, run, forks=True) as sides:
        return sides.judged_with_each_winner()


def sides_of(state: WorkerState, run: Run) -> CaseSides:
    """For runs within this process, of a case or a script."""
    return (ScriptSides if run.case.is_script else CaseSides)(state, run)


class ScriptSides(CaseSides):
    """Runs one script, eagerly or compiled, as often as asked."""

    records_calls = True

    def __init__(self, state: WorkerState, run: Run, forks: bool = False) -> None:
        super().__init__(state, run)
        self._forks = forks and not torch.cuda.is_initialized()  # which a fork would spoil
        self._recording: Recording | None = None
        """That of the first eager run, which later ones are held to."""
        self._watching: Path | None = None
        """The folder for the watchers' reports, in a run that has watchers."""
        self._reports: list[ProcessReport] = []
        self._last_stage: Stage | None = None
        self._waiting: dict[str, Any] = {}
        """Runs that have been made, which the judge is yet to ask for."""
        self._is_moved = False
        self._is_traced = False
        """Whether the compiled run at hand stops after Dynamo."""

    def judged(self, judge: Callable[[Subject], Outcome] | None = None) -> Outcome:
        """A `judge` of another kind, such as a screen's, does without the watcher."""
        outcome = super().judged(judge or (lambda _: self._verdict()))
        graphs = [graph for report in self._reports for graph in report.graphs]
        notes = (*outcome.notes, *summary.lines(self._reports), *self._about_dynamo())
        is_unjudged = (
            outcome.verdict is Verdict.PASS and graphs and not any(g.checked for g in graphs)
        )
        return replace(
            outcome,
            compiled=(outcome.compiled or bool(graphs)) and not outcome.hit_recompile_limit,
            judged_nothing=bool(is_unjudged or (outcome.judged_nothing and not graphs)),
            moved_off_gpu=self._is_moved,
            notes=notes,
            unjudged=(*outcome.unjudged, *summary.unjudged(self._reports)),
        )

    def _verdict(self) -> Outcome:
        self.start_over()
        self._state.say("the eager run")
        eager, found = self._watched(self.eager)
        if found or eager.failure:
            return found or eager.failure  # type: ignore[return-value]
        assert self._recording is not None
        has_children = not all(report.is_script for report in self._reports)
        if not (self._recording.raised or has_children):
            return Outcome(Verdict.PASS)
        if self._run.route.last_stage is not Stage.DYNAMO:
            self._state.say("the compiled run")
            compiled, found = self._watched(self.compiled)
            if found:
                return found
            self._waiting["compiled"] = compiled.failure and compiled
            # What runs in place of a graph that a back end has refused is seen by no watcher.
            needs_backend = compiled.failure or compiled.compilation.fell_back
            self._last_stage = None if needs_backend else Stage.DYNAMO
            if not (compiled.failure or self._recording.raised):
                return Outcome(Verdict.PASS)
        self._waiting["eager"] = eager
        self._state.say("the runs that test Dynamo")
        return trial.judge(self, started=True)

    def _watched(self, run: Callable[[], T]) -> tuple[T, Outcome | None]:
        """A run with a watcher in each of its processes, and the first failure that they found."""
        with tempfile.TemporaryDirectory(
            dir=self._state.folder, ignore_cleanup_errors=True
        ) as folder:
            self._watching = Path(folder)
            side = run()
            self._watching, self._reports = None, read_reports(Path(folder))
        stages = list(Stage)
        last = stages.index(self._run.route.last_stage or Stage.BACKEND)
        found = (graph.failure for report in self._reports for graph in report.graphs)
        failures = [f for f in found if f and f.stage and stages.index(f.stage) <= last]
        if error := next((report.error for report in self._reports if report.error), None):
            message = f"a process that it started could not be watched: {error}"
            return side, Outcome(Verdict.INVALID, "unwatched", message)
        return side, min(failures, key=summary.is_minor, default=None)

    def _about_dynamo(self) -> Iterator[str]:
        recording = self._recording or Recording()
        if recording.recorded < len(recording.raised):
            calls = f"{recording.recorded:,} of {len(recording.raised):,} calls"
            yield f"Dynamo's tracing was compared for the first {calls}"
        if any(report.graphs and not report.is_script for report in self._reports):
            yield "Dynamo's tracing was not compared in the processes that the script started"

    def start_over(self) -> None:
        super().start_over()
        self._recording, self._last_stage = None, None

    def aligned(self, side: Side, eager: Side) -> Facts:
        """With eager's facts in place of those of calls that a clock left out."""
        if side.failure:
            return side.facts
        made, expected = ({call_of(path) for path, _ in s.facts} for s in (side, eager))
        unmade = expected - made | ({call_of(LAST)} if made != expected else set())
        filled = {
            k: fact if call_of(k[0]) in unmade else "unchanged" for k, fact in eager.facts.items()
        }
        return {
            k: f for k, f in filled.items() if k[1] != "strides" or f != "unchanged"
        } | side.facts

    def eager(
        self,
        *contexts: Context,
        compile: Callable[..., Any] = untouched,
        launches: int | None = None,
    ) -> Side:
        if side := self._waiting.pop("eager", None):
            return side  # type: ignore[no-any-return]
        run, choice = super().eager, Choice(self._run.route.backend)
        return self.apart(
            lambda: run(
                no_dropout_in_attention(),
                choice.installed(),
                *contexts,
                compile=compile,
                launches=launches,
            )
        )

    def eager_under(self, mode: RegionMode, *contexts: Context) -> Side:
        run = super().eager_under

        def work() -> tuple[Side, dict[str, Any]]:
            side = run(mode, *contexts)
            return side, {k: v for k, v in vars(mode).items() if isinstance(v, bool | str)}

        side, learnt = self.apart(work)
        for name, value in learnt.items():
            setattr(mode, name, value)
        return side

    def compiled(self, *contexts: Context, **options: Any) -> CompiledSide:
        if side := self._waiting.pop("compiled", None):
            return side  # type: ignore[no-any-return]
        options["last_stage"] = last = options.get("last_stage") or self._last_stage
        self._is_traced = Stage.DYNAMO in (last, self._run.route.last_stage)
        # A library may pick another attention kernel while it is traced, and each has its own mask.
        contexts = (no_dropout_in_attention(), *contexts) if self._is_traced else contexts
        run = super().compiled
        self._state.announce("eager")  # which gives this run a time limit of its own
        return self.apart(lambda: run(*contexts, **options))

    def apart(self, work: Callable[[], T]) -> T:
        """Work in a forked process. If that dies, so does this one, for the controller to see."""
        if not self._forks:
            return work()
        with tempfile.TemporaryFile(dir=self._state.folder) as file:
            if not (child := os.fork()):
                self._work_in_child(work, file)
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            if status < 0:
                with contextlib.suppress(OSError):  # SIGKILL has no handler
                    signal.signal(-status, signal.SIG_DFL)
                os.kill(os.getpid(), -status)
            if status or not file.tell():
                os._exit(status)
            file.seek(0)
            result, shared, acted = torch.load(file, "cpu", weights_only=False)
        vars(self).update(shared)
        live.note_acted(acted)
        return result  # type: ignore[no-any-return]

    def _work_in_child(self, work: Callable[[], Any], file: Any) -> None:
        try:
            self._forks, had_recording, me = False, self._recording, os.getpid()
            result = work()
            shared = {name: getattr(self, name) for name in (*_SHARED, "_is_moved")}
            if had_recording:
                del shared["_recording"]
            if me == os.getpid():  # and not a process that the script has forked
                torch.save((result, shared, live.take_acted()), file)
                file.flush()
            os._exit(0)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(70)

    def _failure(self, error: BaseException, is_eager: bool, has_gpu: bool) -> Outcome:
        of_export = errors.export_failure(error, has_gpu) if is_eager else None
        return of_export or super()._failure(error, is_eager, has_gpu)

    def _started(
        self, module: types.ModuleType, compile: Callable[..., Any], is_eager: bool
    ) -> Callable[[], Facts]:
        eager, hints = self._recording, self.case.hints
        follows = not self.seed and (self.follows_eager or is_eager)
        keeps_facts = is_eager or not self._watching
        instead = None if compile is torch.compile else compile
        recorder = Recorder(
            instead, self.file, hints.calls, eager if follows else None, keeps_facts
        )
        mover = Mover() if self._state.device is Device.EMULATED else None
        escaped: BaseException | None = None
        torch.cuda.manual_seed_all(self.seed)  # which waits until the script opens the GPU
        try:
            with (
                self._as_main(module, mover),
                self._watchers(is_eager),
                threads.numbered(),
                recorder.installed(),
            ):
                code = mover.compile(self.case.source, self.file) if mover else self._code()
                exec(code, vars(module))
        except Enough:
            pass
        except (Exception, SystemExit) as error:
            escaped = None if isinstance(error, SystemExit) and not error.code else error
        self._is_moved |= bool(mover and mover.moved)
        self._recording = eager or recorder.recording
        if eager and not is_eager:
            self._raise_what_differs(recorder, eager, escaped)
        if isinstance(escaped, SystemExit):
            raise errors.ScriptExit(f"the script {_rejection(escaped, self.file)}")
        if escaped:
            raise escaped
        return lambda: recorder.finish().facts

    def _raise_what_differs(
        self, recorder: Recorder, eager: Recording, escaped: BaseException | None
    ) -> None:
        for call, has_raised in recorder.recording.raised.items():
            if has_raised and not eager.raised.get(call):
                raise recorder.errors[call]  # even if the script caught it
            if eager.raised.get(call) and not has_raised:
                raise errors.Rejected(f"result[{call}]", "raised", "raises", "returns")
        if (
            isinstance(escaped, AssertionError | SystemExit)
            and escaped not in recorder.errors.values()
        ):
            said = _rejection(escaped, self.file)
            raise errors.Rejected("result[script]", "ending", "runs to its end", said)

    @contextlib.contextmanager
    def _as_main(self, module: types.ModuleType, mover: Mover | None) -> Iterator[None]:
        case, prepare = self.case, multiprocessing.spawn.get_preparation_data
        saved = case.path.read_bytes() if case.path and case.path.is_file() else b"none"
        is_saved = case.source.startswith(saved.decode(errors="replace").replace("\r", "").rstrip())

        def prepared(name: str) -> dict[str, Any]:
            """A spawned process reads the script again, which may be a notebook or a reduction."""
            data = prepare(name)
            is_script = "init_main_from_path" in data and not is_saved
            return data | {"init_main_from_path": self.file} if is_script else data

        module.__name__, worker = "__main__", sys.modules["__main__"]
        os.chdir(own_code.working_folder)
        folders = [Path(own_code.working_folder), *([case.path.parent] if case.path else [])]
        with (
            mock.patch.object(sys, "argv", [module.__file__, *(case.hints.arguments or [])]),
            mock.patch.object(multiprocessing.spawn, "get_preparation_data", prepared),
            mover.importing_from(folders) if mover else contextlib.nullcontext(),
        ):
            sys.modules["__main__"] = module
            try:
                yield
            finally:
                sys.modules["__main__"] = worker

    @contextlib.contextmanager
    def _watchers(self, is_eager: bool) -> Iterator[None]:
        """Have the processes that the script starts compile as this one does, and be watched."""
        run, me = self._run, os.getpid()
        if is_eager or self._is_traced:
            run = replace(run, route=replace(run.route, last_stage=Stage.DYNAMO))
        script = {"run": run.to_json(), "device": self._state.device.value}
        patches = *own_code.diffs, *own_code.patches
        order = Order(
            _CHECKED_IN_A_ROW, pieces=run.probes.pieces_in, patches=patches, script=script
        )

        def told(graph: GraphReport) -> None:
            if me == os.getpid():
                self._state.say(f"call {graph.calls} of graph {graph.number}")
                limit = self._run.route.last_stage
                if graph.failure and not (summary.is_minor(graph.failure) or (is_eager and limit)):
                    raise Enough

        with tempfile.TemporaryDirectory(
            dir=self._state.folder, ignore_cleanup_errors=True
        ) as unread:
            os.environ.update(order.environment(self._watching or Path(unread)))
            watcher = Watcher(order, self._watching, self.file, told)
            watcher.report.is_script = True
            with watcher.at_work() if self._watching else contextlib.nullcontext():
                yield


def _rejection(error: BaseException, file: str) -> str:
    """How the script's own check ended it."""
    if isinstance(error, SystemExit):
        return f"exits with {'status ' * isinstance(error.code, int)}{error.code!r}"
    frames = traceback.walk_tb(error.__traceback__)
    line = [line for frame, line in frames if frame.f_code.co_filename == file][-1]
    return f"fails its assertion on line {line}: {' '.join(str(error).split())}".rstrip(": ")
