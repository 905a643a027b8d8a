"""A compiled graph whose calls are counted, and now and then checked."""

import contextlib
import functools
import math
import os
import re
import statistics
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch.utils._pytree import tree_leaves

from oracles.difference import ZEROS_FOR_NONE, Difference
from oracles.judge.regions import is_plain
from oracles.probes import replays
from oracles.verdict import Outcome, Stage, Verdict
from oracles.watch import chance, pieces, redrawing
from oracles.watch.call import Call, Found, Gradients, results_of
from oracles.watch.reference import Reference
from oracles.watch.report import GraphReport
from oracles.watch.state import Unjudged, bytes_of, checksum
from oracles.watch.tap import Entry, Tap, at_end_of_backward

if TYPE_CHECKING:
    from oracles.watch.watcher import Watcher

_MOST_SHAPES = 1000
_NOISY = 0.025
"""A mean error of eager's that would hide a slope 10% off in each layer of a deep model."""
_FIRST_REPLAY = 3
"""The call in which a CUDA graph is replayed at the earliest."""
_thread = threading.local()
"""`checking` is set while a check runs."""


def is_checking() -> bool:
    """Whether what this thread now compiles or calls is part of a check."""
    return getattr(_thread, "checking", False)


class WatchedGraph:
    """What one watcher knows of one compiled graph."""

    def __init__(
        self,
        watcher: "Watcher",
        report: GraphReport,
        reference: Callable[[], Reference],
        stage: Stage,
        graph: Any = None,
        backend: Any = None,
    ) -> None:
        """`reference` may raise `Unjudged`. With a `graph` and `backend` it can compile again."""
        self.report, self._watcher, self._stage = report, watcher, stage
        self._reference, self._graph, self._backend = functools.cache(reference), graph, backend
        self._shapes: set[object] = set()
        self._least_errors: dict[str, float] = {}
        self._is_over = self._has_tried_singles = False
        self._awaits_replay = self._records = pieces.replays(backend)

    def run(self, compiled: Callable[..., Any], inputs: Sequence[Any]) -> Any:
        """What the compiled function gives. No failure of a check reaches the job."""
        self.report.calls += 1
        number, call, entry = self.report.calls, None, None
        if self._is_due(inputs):
            with self._checking():
                call, entry = Call(self._reference(), inputs), Entry(inputs)
                self.report.device = max(device.type for device in call.reference.devices)
        before = replays.in_this_thread()
        outputs = compiled(*inputs)
        replayed = replays.in_this_thread() > before
        is_early = self._records and number < _FIRST_REPLAY
        self._awaits_replay = not (self.report.replays or (replayed and call)) and (
            replayed or is_early
        )
        if call and entry:
            with self._checking():
                is_random = call.ambient.has_drawn()
                found = call.forward(outputs, inputs)
                if found.differences and is_random:
                    self._judge_random(number, call, compiled, found, lambda: True)
                else:
                    self._conclude(number, call, found)
                self.report.checked += 1
                self.report.replays += replayed
                if call.inputs.trained and not self._is_over:
                    self._tap(number, call, entry, compiled, outputs, inputs, is_random)
            self._watcher.tell(self.report)
        return outputs

    def _is_due(self, inputs: Sequence[Any]) -> bool:
        if self._is_over:
            return False
        new_shapes = 0
        if len(self._shapes) < _MOST_SHAPES:  # a graph that is dynamic takes its sizes as numbers
            shapes = tuple(value for value in inputs if type(value) is int)
            new_shapes = 0 if shapes in self._shapes else len(self._shapes) + 1
            self._shapes.add(shapes)
        order, report = self._watcher.order, self.report
        if not (self._awaits_replay or order.checks(report.calls, report.checked, new_shapes)):
            return False
        if torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing():
            report.note("calls that the job captured in a CUDA graph of its own, and their replays")
            return False
        return True

    @contextlib.contextmanager
    def _checking(self) -> Iterator[None]:
        reserved = torch.cuda.memory_reserved() if torch.cuda.is_initialized() else 0
        was_checking, _thread.checking, started = is_checking(), True, time.monotonic()
        try:
            with torch.utils._python_dispatch._disable_current_modes():
                yield
        except Exception as error:
            self.report.note(reason_of(error))
            self._watcher.save()
        finally:
            _thread.checking = was_checking
        if reserved and torch.cuda.memory_reserved() > reserved:  # NCCL and kernels need some too
            torch.cuda.empty_cache()
        self.report.seconds += time.monotonic() - started

    def _judge_random(
        self, number: int, call: Call, compiled: Any, found: Found, by_chance: Callable[[], bool]
    ) -> None:
        """The compiled graph may only have drawn other numbers. That is settled once.

        `by_chance` says whether other numbers could explain what was found. It can take minutes, so
        it is asked only if no call is wrong by itself.
        """
        self._is_over = True
        if self._backend is None:
            raise Unjudged("it draws random numbers in its own way")
        order = self._watcher.order
        if piece := order.pieces and pieces.wrong_call(self._graph, call, self._backend, found):
            return self._conclude(number, call, found, piece)
        if not by_chance():
            return self._conclude(number, call, found)
        call.reference = Reference.of(self._graph, call.reference.names)
        again = pieces.judged_alone(self._graph, call, self._backend)
        if again.differences and self._stage is Stage.BACKEND:
            # It need not heed Inductor's settings, so only the calls that draw nothing can tell.
            if piece := pieces.narrowed(self._graph, call, self._backend, found):
                return self._conclude(number, call, found, piece)
            again = Found()
            self.report.note("its values, since its back end draws random numbers in its own way")
        again.differences = [d for d in again.differences if d.kind != ZEROS_FOR_NONE]
        if not again.differences and not pieces.replays(self._backend):
            again.differences = chance.wrong_distributions(call, compiled)
        if not again.differences:
            self.report.note(
                "its calls themselves, since it draws random numbers in its own way; a copy that "
                "was compiled with fallback_random stood in for the first"
            )
        return self._conclude(number, call, again, random_numbers="eager")

    def _tap(
        self,
        number: int,
        call: Call,
        entry: Entry,
        compiled: Any,
        outputs: Any,
        inputs: Any,
        is_random: bool,
    ) -> None:
        names = [f"output[{n}]" for n in range(len(tree_leaves(outputs)))]
        names += [f"input {name}" for name in call.reference.names]
        results = dict(zip(names, results_of(outputs, inputs), strict=True))
        bystanders = _Bystanders(results)
        leaves = {
            f"gradient of {call.reference.names[n]}": weakref.ref(inputs[n])
            for n in call.inputs.trained
            if inputs[n].is_leaf and inputs[n].grad is None
        }

        def begun() -> None:
            with self._checking():
                bystanders.note()

        def done(gradients: Callable[[], tuple[Gradients, Gradients]]) -> None:
            if self._is_over or self._watcher.has_ended:
                return
            with self._checking():
                incoming, outgoing = gradients()
                found = Found(bystanders.overwritten(call.reference)) if outgoing else Found()
                may_be_chance = is_random and self._graph is not None and not found.differences
                if outgoing:
                    found = found if found.differences else call.backward(incoming, outgoing)
                    self.report.checked_backward += 1
                zeros = [d for d in found.differences if d.kind == ZEROS_FOR_NONE]
                found.differences = [d for d in found.differences if d not in zeros]
                if found.differences and may_be_chance:
                    hides = functools.partial(redrawing.may_hide_a_draw, self._graph, call)
                    self._judge_random(number, call, compiled, found, hides)
                else:
                    self._conclude(number, call, found)
                if zeros:
                    at_end_of_backward(lambda: ended(zeros))
            self._watcher.tell(self.report)

        def ended(zeros: list[Difference]) -> None:
            """Zeros in place of no gradient count only if a leaf is left with nothing else."""
            with self._checking():
                left = [(d, leaves[d.path]()) for d in zeros if d.path in leaves]
                kept = [
                    d for d, t in left if t is not None and t.grad is not None and not t.grad.any()
                ]
                self._conclude(number, call, Found(kept))
            self._watcher.tell(self.report)

        Tap(entry, outputs, inputs, begun, done)

    def _conclude(
        self,
        number: int,
        call: Call,
        found: Found,
        piece: pieces.Piece | None = None,
        random_numbers: str = "",
    ) -> None:
        report = self.report
        report.lost_formats = report.lost_formats or found.formats
        for path in found.left_out[:3]:
            report.note(f"{path}, which is left to rounding or to a tie")
        may_try = not self._has_tried_singles and self._backend is not None
        if may_try and self._could_hide_a_fault(found):
            self._has_tried_singles = True  # a deep model's rounding can hide one operator's fault
            piece = pieces.wrong_call(self._graph, call, self._backend, found)
        if not (differences := found.differences or (piece.differences if piece else ())):
            return
        first, is_minor = differences[0], differences[0].kind == ZEROS_FOR_NONE
        if is_minor and report.failure:
            return
        self._is_over |= not is_minor
        within = f"call {number} of graph {report.number} ({report.place})"
        within = within if found.differences else f"a part of {within}, compiled alone"
        failure = Outcome(
            *(Verdict.WRONG, first.kind, f"{within}: {first.sentence()}", first.path),
            detail="\n".join([f"In {within}:", *map(Difference.sentence, differences)]),
            stage=self._stage,
            gap=first.gap,
            differences=tuple(differences),
            compiled=True,
            random_numbers=random_numbers,
        )
        with contextlib.suppress(Exception):  # the verdict stands without it
            if self._watcher.order.pieces and self._backend is not None and not is_minor:
                piece = piece or pieces.narrowed(self._graph, call, self._backend, found)
                self._name_culprits(piece)
        report.failure = failure

    def _could_hide_a_fault(self, found: Found) -> bool:
        """Errors grow as a model trains. A result that was once judged sharply needs no more."""
        least, errors = self._least_errors, found.eager_errors
        least.update({path: min(errors[path], least.get(path, math.inf)) for path in errors})
        is_noisy = bool(errors) and statistics.median(least[path] for path in errors) > _NOISY
        return not found.differences and (found.is_doubtful or is_noisy)

    def _name_culprits(self, piece: pieces.Piece | None) -> None:
        from oracles.probes.capture import Capture
        from oracles.probes.prefixes import site_of

        if piece is None:
            return
        report, site = self.report, functools.partial(site_of, file=self._watcher.file)
        calls = [node for node in piece.graph.graph.nodes if node.op.startswith("call")]
        report.culprits = list(map(site, calls))
        frames = re.findall(r'File "(.*)", line (\d+)', calls[-1].meta.get("stack_trace") or "")
        own = [frame for frame in frames if not frame[0].startswith(torch.__path__[0] + os.sep)]
        report.source = ":".join(own[-1]) if own else ""
        path = Path(self._watcher.order.pieces, f"graph-{os.getpid()}-{report.number}")
        options = getattr(self._backend, "config", None)
        with piece.call.started() as (inputs, _):
            Capture(piece.graph, path, [f"options={options!r}"] * bool(options), site)(*inputs)
        report.piece = f"{path}.json"


class _Bystanders:
    """A call's inputs and results, which its backward pass must leave as they are."""

    def __init__(self, results: dict[str, Any]) -> None:
        kinds, waiting = (torch.Tensor, torch.nn.Parameter), list(results.items())
        for name, result in waiting:
            if torch.utils._python_dispatch.is_traceable_wrapper_subclass(result):
                waiting += [
                    (f"{name}.{n}", getattr(result, n)) for n in result.__tensor_flatten__()[0]
                ]
        plain = {name: t for name, t in waiting if type(t) in kinds and is_plain(t)}
        self._tensors = {name: weakref.ref(tensor) for name, tensor in plain.items()}
        self._checksums: dict[str, torch.Tensor] = {}

    def note(self) -> None:
        self._checksums = self._now()

    def overwritten(self, reference: Reference) -> list[Difference]:
        """A custom backward pass may write on purpose, and then its graph shows a write."""
        if reference.has_own_backward:
            return []
        now = self._now()
        return [
            Difference(name, "values", "unchanged by the backward pass", "overwritten")
            for name, before in self._checksums.items()
            if name in now and now[name] != before
        ]

    def _now(self) -> dict[str, torch.Tensor]:
        sums = {}
        for name, reference in self._tensors.items():
            with contextlib.suppress(Unjudged, RuntimeError):  # its memory may be gone
                if (tensor := reference()) is not None:
                    sums[name] = checksum(bytes_of([tensor])[0])
        return sums


def reason_of(error: Exception) -> str:
    """Why a check that raised this has left something unjudged."""
    if isinstance(error, Unjudged):
        return str(error)
    said = str(error).strip().partition("\n")[0][:200]
    if isinstance(error, torch.OutOfMemoryError | MemoryError) or "can't allocate memory" in said:
        return "a check ran out of memory"
    return f"a check raised {type(error).__name__}: {said}"
