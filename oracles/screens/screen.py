"""Puts a case through the screens that a `Screening` names."""

import contextlib
import functools
import random
import re
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from torch._inductor.decomposition import select_decomp_table

from oracles.aim import Aim
from oracles.case import Case
from oracles.judge.calls import untouched
from oracles.judge.subject import Side
from oracles.judge.trial import judge_roughly
from oracles.probes.tracer import Tracer
from oracles.routes.compilation import Context
from oracles.run import Run
from oracles.screening import Screen, Screened, Screening, Suspect
from oracles.screens import guards
from oracles.screens.calls import Operand, Recorder
from oracles.screens.graphs import Evaluated, EvaluatedWithoutDynamo
from oracles.screens.operators import Memory, OperatorScreen
from oracles.screens.variants import resizing
from oracles.sides.case_sides import CaseSides, WorkerState
from oracles.sides.hazards import new_hazards
from oracles.sides.script_sides import ScriptSides
from oracles.verdict import Outcome, Verdict
from oracles.worker import devices

_NEEDS_DYNAMO = re.compile(
    r"pre_grad|permute_fusion|conv_bn|freezing|dynamic=True|_dynamo|torch\.(cond|func|compiler)\b"
    r"|while_loop|higher_order|\.item\(|tolist\(|\bnp\.|__torch_|triton|checkpoint\("
    r"|(?s:= compile\(.*\bcompile\()"
)
"""Passes on Dynamo's graph, symbolic sizes, what only Dynamo can trace, and nested compiles."""
_WITH_DYNAMO = 0.05, 0.3
"""The share of the other cases that go through it too, for the passes that are always on.

Under an aim it is larger, since Dynamo also tells which line of a case each node comes from.
"""
_BUDGETS = 300, 20
"""For the calls of one case: by itself, and beside the graph screen. See `OperatorScreen`."""
_NO_OTHER_SIZE = Outcome(Verdict.SKIPPED, message="no trace could be run at another size")
_SIZES_A_TRACE = 24


class Screens:
    """The screens of one worker."""

    def __init__(self, state: WorkerState, aim: Aim) -> None:
        self._state, self._aim, self._memory = state, aim, Memory()

    def answer(self, order: Screening) -> Screened:
        started, screened = time.monotonic(), Screened(Outcome(Verdict.SKIPPED))
        kind = ScriptRecording if order.run.case.is_script else Recording
        with (sides := kind(self._state, order.run)):
            if Screen.GUARDS in order.screens:
                screened = self._guards(order, sides)
            elif Screen.GRAPHS in order.screens:
                screened = self._graphs(order, sides)
            elif failure := sides.eager().failure:
                screened = Screened(failure)
        if Screen.OPERATORS in order.screens and screened.outcome.verdict is not Verdict.INVALID:
            screened = self._operators(order, sides.recorder, screened)
        outcome = replace(screened.outcome, seconds={"screens": time.monotonic() - started})
        return replace(screened, outcome=outcome)

    def _graphs(self, order: Screening, sides: "Recording") -> Screened:
        by_chance = random.Random(order.key).random() < _WITH_DYNAMO[bool(self._aim.points)]
        does_without = not (by_chance or _NEEDS_DYNAMO.search(sides.case.source))
        outcome, compilation = _evaluated(
            sides, *[EvaluatedWithoutDynamo] * does_without, Evaluated
        )
        if compilation is None:
            return Screened(outcome)
        suspects = (Suspect(Screen.GRAPHS),) * outcome.verdict.fails
        calls = sides.distinct_calls * (outcome.verdict in (Verdict.PASS, Verdict.WRONG))
        return Screened(outcome, calls, suspects, tuple(compilation.forms), compilation.operations)

    def _operators(self, order: Screening, recorder: Recorder, so_far: Screened) -> Screened:
        tracer = Tracer(self._state.watchlist.covers, repeats=True)
        self._state.announce("eager")
        memory = self._memory if order.remembers else Memory()
        screen = OperatorScreen(memory, order, self._aim, lambda: self._take_lines(tracer))
        with self._state.isolation.side(compiles=False), self._watching(tracer), torch.no_grad():
            screen.screen(
                recorder.calls, _BUDGETS[len(order.screens) > 1] * (1 if order.remembers else 3)
            )
        devices.limit_met(self._state.device)
        cases = (case[0] for case in screen.cases.values() if self._is_suspect(*case))
        suspects = [Suspect(Screen.OPERATORS, source) for source in cases]
        outcome = so_far.outcome
        if Screen.GRAPHS not in order.screens:
            outcome = Outcome(Verdict.PASS if screen.compared else Verdict.SKIPPED)
        aimed, operators = (
            screen.aimed | dict(outcome.aimed),
            {*outcome.operators, *screen.operators},
        )
        return replace(
            so_far,
            outcome=replace(outcome, aimed=aimed, operators=tuple(sorted(operators))),
            calls=so_far.calls + screen.compared,
            suspects=(*suspects, *so_far.suspects),
        )

    def _is_suspect(self, source: str, needs_dynamo: bool) -> bool:
        """One stage by itself may differ where the next makes up for it, or where a tie is open."""
        with CaseSides(self._state, Run(Case.parse(source))) as sides:
            outcome, _ = _evaluated(sides, Evaluated if needs_dynamo else EvaluatedWithoutDynamo)
        return outcome.verdict.fails or outcome.verdict is Verdict.SKIPPED

    def _guards(self, order: Screening, sides: CaseSides) -> Screened:
        tracer = Tracer(self._state.watchlist.covers)
        found = [Screened(_NO_OTHER_SIZE)]

        def compile(function: Any, **options: Any) -> Any:
            def call(*args: Any) -> Any:
                with contextlib.suppress(Exception), self._watching(tracer):
                    found.append(_swept(function, args, random.Random(order.key)))
                raise _Swept

            return call

        failure = sides.eager(compile=compile).failure
        if failure and failure.kind != _Swept.__name__:
            return Screened(failure)
        aimed = dict.fromkeys(self._take_lines(tracer), ())
        return replace(found[-1], outcome=replace(found[-1].outcome, aimed=aimed))

    def _watching(self, tracer: Tracer) -> Context:
        return tracer.installed() if self._state.watchlist.size else contextlib.nullcontext()

    def _take_lines(self, tracer: Tracer) -> tuple[str, ...]:
        lines = self._state.watchlist.among(list(tracer.lines))
        tracer.lines.clear()
        return lines


class Recording(CaseSides):
    """Its first eager run is the one that the graph screen compares with, and gives the calls."""

    def __init__(self, state: WorkerState, run: Run) -> None:
        super().__init__(state, run)
        self.recorder, self._has_recorded = Recorder(file=self.file), False

    @property
    def distinct_calls(self) -> int:
        return len({call.key for call in self.recorder.calls})

    def eager(
        self,
        *contexts: Context,
        compile: Callable[..., Any] = untouched,
        launches: int | None = None,
    ) -> Side:
        if compile is untouched and not self._has_recorded:
            self._has_recorded = True
            return self.eager_under(self.recorder, *contexts)
        return super().eager(*contexts, compile=compile, launches=launches)


class ScriptRecording(Recording, ScriptSides):
    """The same for a script."""


def _evaluated(sides: CaseSides, *routes: type[Evaluated]) -> tuple[Outcome, Evaluated | None]:
    """By the first route that does not raise, or else by the last."""
    for route in routes:
        sides.take_route(route)
        if (outcome := sides.judged(judge_roughly)).verdict is not Verdict.CRASH:
            break
    if not isinstance(compilation := sides.first_compilation, Evaluated):
        return outcome, None
    if compilation.gave_up:
        return Outcome(Verdict.SKIPPED, message=outcome.message), None
    return outcome, compilation


class _Swept(Exception):
    """Ends a case after its first call."""


def _swept(function: Any, args: tuple[Any, ...], chance: random.Random) -> Screened:
    names = function.__code__.co_varnames[: len(args)]
    given = dict(zip(names, args, strict=True))
    tensors = {name: t.detach() for name, t in given.items() if isinstance(t, torch.Tensor)}

    def steps(lengths: guards.Lengths) -> dict[str, str]:
        return {name: resizing(t.shape, lengths)[0] for name, t in tensors.items()}

    def make(lengths: guards.Lengths) -> guards.Tensors:
        return [Operand(tensors[name], text).tensor() for name, text in steps(lengths).items()]

    def eager(others: guards.Tensors) -> Any:
        return function(**given | dict(zip(tensors, others, strict=True)))

    sweep, trace = guards.Sweep(eager, make), guards.traced(eager, make({}), select_decomp_table())
    lengths = sweep.first_difference(trace, chance, _SIZES_A_TRACE)
    outcome = Outcome(Verdict.PASS) if sweep.compared else _NO_OTHER_SIZE
    runs = (functools.partial(eager, make(sizes)) for sizes in ({}, lengths or {}))
    if lengths is None or new_hazards(*runs):
        return Screened(outcome)
    resized = {name: text for name, text in steps(lengths).items() if text}
    return Screened(outcome, suspects=(Suspect(Screen.GUARDS, resized=resized),))
