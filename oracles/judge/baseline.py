"""An eager run that others are held to, and how far a correct compilation may stray from it."""

import contextlib
from collections.abc import Callable
from typing import Any

from oracles.difference import Difference
from oracles.judge import compare
from oracles.judge.allowance import Allowance
from oracles.judge.facts import Facts
from oracles.judge.regions import RegionMode
from oracles.judge.subject import CompiledSide, Side, Subject, call_of
from oracles.routes.compilation import Context
from oracles.verdict import Stage


class Baseline:
    """Runs the subject eagerly once, and again whenever a comparison needs that."""

    def __init__(
        self, subject: Subject, context: Callable[[], Context] = contextlib.nullcontext
    ) -> None:
        """Every run, of either side, is made within a new `context`."""
        self.subject, self.context = subject, context
        self.compiling: Callable[[], Context] = contextlib.nullcontext
        """Gives what else each compiled side runs within."""
        self.eager = self.run()
        self.allowance = Allowance(self.eager.facts, subject.exact, self._facts_under)

    @property
    def first_call(self) -> str:
        return call_of(next(iter(self.eager.facts))[0])

    def run(self, *contexts: Context, **options: Any) -> Side:
        """Another eager run, with the arguments of `Subject.eager`."""
        return self.subject.eager(self.context(), *contexts, **options)

    def run_under(self, mode: RegionMode) -> Side:
        return self.subject.eager_under(mode, self.context())

    def compile(self, *contexts: Context, **options: Any) -> CompiledSide:
        """A compiled run, with the arguments of `Subject.compiled`."""
        return self.subject.compiled(self.context(), self.compiling(), *contexts, **options)

    def facts_of(self, side: Side) -> Facts:
        return self.subject.aligned(side, self.eager)

    def _facts_under(self, mode: RegionMode) -> Facts:
        return self.facts_of(self.run_under(mode))

    def differences(self, compiled: CompiledSide) -> list[Difference]:
        """How a compiled side differs, beyond what a correct compilation may.

        Dynamo alone runs eager's operators, though a library may call others while it traces.
        """
        facts, zero_signs = self.facts_of(compiled), compiled.compilation.zero_signs_hold
        if compiled.compilation.stage is Stage.DYNAMO:
            found = compare.differences(self.eager.facts, facts, self.subject.exact, zero_signs, {})
            if not all(d.kind == "values" and (d.path, "dtype") in facts for d in found):
                return found
        return self.allowance.differences(facts, zero_signs)

    def agrees(self, compiled: CompiledSide) -> bool:
        return not compiled.failure and not self.differences(compiled)

    def between(self, one: Side, other: Side) -> list[Difference]:
        """How two eager runs differ."""
        if one.failure or other.failure:
            return []
        facts = self.subject.aligned(other, one)
        return compare.differences(one.facts, facts, self.subject.exact, True, {})
