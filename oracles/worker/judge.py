"""Eager against compiled: the verdict on one case in one worker."""

import contextlib
import gc
from collections.abc import Callable
from dataclasses import replace

import torch

from oracles.difference import ZEROS_FOR_NONE, Difference
from oracles.target import Device
from oracles.verdict import Outcome, Stage, Verdict
from oracles.worker import compare, devices, intended, poison, script
from oracles.worker.allowance import Allowance
from oracles.worker.declared_writes import DeclaredWrites
from oracles.worker.facts import UNREAD, Facts
from oracles.worker.regions import RegionMode
from oracles.worker.sides import Context, Side, Sides

_MOST_WINNERS = 8
_MOST_DIFFERENCES = 20
_OTHER_SEEDS = 2


def judge(sides: Sides, limit: Stage | None) -> Outcome:
    """Let each autotune config win in turn, unless the case names one, until a run fails."""
    chosen = sides.case.hints.winner
    trial = Trial(sides, limit, chosen or 0)
    outcome = trial.run()
    for winner in range(1, min(trial.configs, _MOST_WINNERS) if chosen is None else 0):
        if outcome.verdict is not Verdict.PASS:
            break
        outcome = Trial(sides, limit, winner).run()
    return outcome


class Trial:
    """Both sides of a case under one winning config.

    Differences are rare, so only they pay for the further runs that could explain them away.
    """

    def __init__(self, sides: Sides, limit: Stage | None, winner: int) -> None:
        self._sides, self._limit, self._winner = sides, limit, winner
        self._exact = sides.case.hints.exact
        timed = sides.case.hints.timed and sides.bench.device is Device.CUDA
        self._tuning = None if timed else devices.tuning(winner)
        # With the winner named, the other configs need not even be built.
        self._launches = 1 if sides.case.hints.winner is None else 0
        self._random_numbers = ""
        self._start()

    def _start(self, *, drops_attention: bool = True) -> None:
        self._sides.start_over(drops_attention=drops_attention)
        self.eager = self._run_eagerly()
        self.allowance = self._allowance_for(self.eager)

    @property
    def configs(self) -> int:
        """The most configs that the eager side considered for any one kernel."""
        return max(map(len, self._tuning.met.values()), default=0) if self._tuning else 0

    @property
    def _first_call(self) -> str:
        return script.event_of(next(iter(self.eager.facts))[0])

    def run(self) -> Outcome:
        if self.eager.failure:
            return self.eager.failure
        compiled = self._sides.compiled(self._limit, self._tuned(eager=False), first=True)
        assert compiled.backends is not None and compiled.switching is not None
        outcome = self._refusal(compiled) if compiled.failure else self._compare(compiled)
        return replace(
            outcome,
            stage=compiled.backends.stage if outcome.verdict.differs else None,
            compiled=compiled.backends.graphs > 0 and not compiled.hit_recompile_limit,
            moved_off_gpu=bool(self._sides.mover and self._sides.mover.moved),
            graph_breaks=compiled.graph_breaks,
            break_reasons=compiled.break_reasons,
            operators=tuple(sorted(compiled.backends.operators)),
            kernels=self.eager.kernels,
            kernels_in_graphs=tuple(k for k in self.eager.kernels if k in compiled.kernels),
            steps=tuple(compiled.switching.steps.taken),
            sites=tuple(compiled.switching.nodes.sites) if outcome.verdict.differs else (),
            traced_lines=tuple(compiled.switching.lines.traced),
            executed=compiled.switching.executed.points,
            random_numbers=self._random_numbers,
            aimed=compiled.switching.aimed,
            winner=self._winner,
        )

    def compile(self, *contexts: Context, limit: Stage | None = None) -> Side:
        """Run the compiled side, no further than `limit` or else than the trial's own."""
        contexts += (intended.eager_random(),) if self._random_numbers == "eager" else ()
        return self._sides.compiled(limit or self._limit, self._tuned(eager=False), *contexts)

    def differences(self, compiled: Side) -> list[Difference]:
        """How a compiled side differs, beyond what a correct compilation may."""
        return self._differences(self.eager, self.allowance, compiled)

    def _run_eagerly(self, *contexts: Context, launches: int | None = None) -> Side:
        launches = self._launches if launches is None else launches
        return self._sides.eager(self._tuned(eager=True, launches=launches), *contexts)

    def _tuned(self, *, eager: bool, launches: int = 1) -> Context:
        return self._tuning.installed(eager, launches) if self._tuning else contextlib.nullcontext()

    def _allowance_for(
        self, eager: Side, context: Callable[[], Context] = contextlib.nullcontext
    ) -> Allowance:
        """`context` gives what else that eager side ran under."""

        def rerun(mode: RegionMode) -> Facts:
            tuned = self._tuned(eager=True, launches=self._launches)
            return self._aligned(self._sides.eager_under(mode, tuned, context()), eager)

        return Allowance(eager.facts, self._exact, rerun)

    def _aligned(self, side: Side, eager: Side) -> Facts:
        is_script = self._sides.case.is_script and not side.failure
        return script.aligned(side.facts, eager.facts) if is_script else side.facts

    def _differences(self, eager: Side, allowance: Allowance, compiled: Side) -> list[Difference]:
        """Dynamo alone runs eager's operators, though a library may call others while it traces."""
        assert compiled.backends is not None
        facts, zero_signs = self._aligned(compiled, eager), compiled.backends.zero_signs_hold
        if compiled.backends.stage is Stage.DYNAMO:
            found = compare.differences(eager.facts, facts, self._exact, zero_signs, {})
            if not all(d.kind == "values" and (d.path, "dtype") in facts for d in found):
                return found
        return allowance.differences(facts, zero_signs)

    def _between(self, one: Side, other: Side) -> list[Difference]:
        """How two eager runs differ."""
        if one.failure or other.failure:
            return []
        return compare.differences(one.facts, self._aligned(other, one), self._exact, True, {})

    def _agrees(self, compiled: Side) -> bool:
        return not compiled.failure and not self.differences(compiled)

    def _compare(self, compiled: Side) -> Outcome:
        assert compiled.backends is not None
        found, label = self.differences(compiled), None
        past_dynamo = compiled.backends.stage is not Stage.DYNAMO
        if found and past_dynamo and self.allowance.is_random:
            compiled, found, label = self._compare_random(compiled)
            if compiled.failure:
                return self._refusal(compiled)
        if found and self._sides.case.is_script:
            compiled, found = self._compare_from_same_state(compiled, found)
            if compiled.failure:
                return self._refusal(compiled)
        unread = [path for path, aspect in self.eager.facts if aspect == UNREAD]
        if not found:
            unjudged = self.allowance.unjudged(self._aligned(compiled, self.eager))
            return Outcome(Verdict.PASS, unjudged=tuple(unjudged + unread)[:_MOST_DIFFERENCES])
        if past_dynamo and (breach := self._undeclared_write()):
            return Outcome(Verdict.INVALID, "undeclared write", breach)
        unstable = self._unstable()
        for difference in unstable:
            if not difference.path.startswith("global"):
                message = f"the eager side disagrees with itself: {difference.sentence('then')}"
                return Outcome(Verdict.INVALID, "unstable", message)
        # A global that holds a timing, say, is no result of the case.
        moving = {_root(difference.path) for difference in unstable}
        found = [difference for difference in found if _root(difference.path) not in moving]
        if not found:
            return Outcome(Verdict.PASS, unjudged=tuple(sorted(moving) + unread))
        found.sort(key=lambda d: (not d.beyond_default, d.kind == ZEROS_FOR_NONE))
        del found[_MOST_DIFFERENCES:]
        return Outcome(
            Verdict.WRONG,
            kind=found[0].kind,
            message=found[0].sentence(),
            where=found[0].path,
            gap=found[0].gap,
            differences=tuple(found),
            detail="\n".join(difference.sentence() for difference in found),
            intended=label or self._shortcut_at_fault(compiled),
            needs_cache=compiled.hit_cache and self._agrees_uncached(),
        )

    def _compare_from_same_state(
        self, compiled: Side, found: list[Difference]
    ) -> tuple[Side, list[Difference]]:
        """The side that counts for a script, and its differences in the first call that has any.

        Any difference after the first forward pass may be rounding that the script has amplified.
        So it runs again, with each call starting from eager's state.
        """
        own_checks = [difference for difference in found if difference.kind == "ending"]
        at_once = script.event_of(found[0].path) == self._first_call and not script.is_gradient(
            found[0].path
        )
        if not (at_once or self._sides.follows_eager or found == own_checks):
            self._sides.follows_eager = True
            compiled = self.compile()
            found = [] if compiled.failure else self.differences(compiled) or own_checks
        first = found and script.event_of(found[0].path)
        return compiled, [d for d in found if script.event_of(d.path) == first]

    def _compare_random(self, compiled: Side) -> tuple[Side, list[Difference], str | None]:
        """The side that counts for a case with random numbers, its differences, and their label.

        What does not depend on the numbers is compared as users compile it. The rest is compared
        once Inductor draws as eager mode does, unless it then draws more numbers or fewer.
        """
        by_chance, self._random_numbers = self.allowance.left_to_chance(), "inductor"
        # Beside random results, a near miss would not get the further runs that may account for it.
        random = {key: fact for key, fact in self.eager.facts.items() if key[0] in by_chance}
        found = self.differences(replace(compiled, facts=compiled.facts | random))
        certain = {difference.path for difference in found} - by_chance
        if self._sides.case.is_script:  # whatever follows its first call may hang on those numbers
            certain = {path for path in certain if script.event_of(path) == self._first_call}
        for seed in range(1, _OTHER_SEEDS + 1):  # a rare event may only seem certain
            certain = certain and certain & self._differing_paths(seed)
        if certain:
            return compiled, [d for d in found if d.path in certain], None
        self._random_numbers = "eager"
        if self.allowance.drops_attention:
            self._start(drops_attention=False)
        self._sides.follows_eager = True
        compiled = self.compile()
        found = [] if compiled.failure else self.differences(compiled)
        certain_ones = [difference for difference in found if difference.path not in by_chance]
        if compiled.generators == self.eager.generators:
            return compiled, found, None
        return compiled, certain_ones or found, None if certain_ones else intended.RANDOM_STREAMS

    def _differing_paths(self, seed: int) -> set[str]:
        """Where the sides differ when both start from another seed."""
        self._sides.seed = seed
        try:
            eager, compiled = self._run_eagerly(), self.compile()
            if eager.failure or compiled.failure:
                return set()
            return {d.path for d in self._differences(eager, self._allowance_for(eager), compiled)}
        finally:
            self._sides.seed = 0

    def _agrees_uncached(self) -> bool:
        return self._agrees(
            self.compile(
                torch._functorch.config.patch(enable_autograd_cache=False),
                torch._inductor.config.patch(fx_graph_cache=False),
                torch._dynamo.config.patch(recompile_limit=256),  # a hit may have spared recompiles
            )
        )

    def _undeclared_write(self) -> str:
        tuned = self._tuned(eager=True, launches=self._launches)
        self._sides.eager_under(mode := DeclaredWrites(), tuned)
        return mode.breach

    def _unstable(self) -> list[Difference]:
        """What depends on unwritten memory, on how often tuning launches, or on chance.

        The allowance was measured on such results too, so it must not excuse them.
        """
        zeroed, filled = (
            self._run_eagerly(poison.Poison(byte), launches=launches)
            for launches, byte in enumerate(poison.BYTES, start=1)
        )
        unstable = self._between(zeroed, filled)
        if zeroed.failure or filled.failure or self._between(self.eager, zeroed):
            # The case may be able to see the mode that poisons, so this run does without.
            unstable += self._between(self.eager, self._run_eagerly(launches=2))
        return unstable + self._left_to_the_collector()

    def _left_to_the_collector(self) -> list[Difference]:
        """What depends on when a reference cycle is collected, which Python does not promise."""
        gc.collect()
        gc.freeze()  # or each collection would go through all that earlier compilations have left
        late, early = (
            self._sides.eager_followed_by(action, self._tuned(eager=True))
            for action in (lambda: None, gc.collect)
        )
        return self._between(late, early)

    def _refusal(self, compiled: Side) -> Outcome:
        """The outcome for an exception, which is the program's own only if eager raises it too."""
        failure = compiled.failure
        assert failure is not None and compiled.backends is not None
        if failure.verdict is Verdict.CRASH and self._sides.refuses_options(failure):
            message = f"torch.compile refuses the case's options: {failure.message}"
            return Outcome(Verdict.INVALID, failure.kind, message, detail=failure.detail)
        label = intended.refusal(failure, compiled.backends.operators)
        tuned = self._tuned(eager=True)
        if label == intended.OWN_EXCEPTION and not self._sides.raises_eagerly(tuned):
            label = None
        elif label == intended.OWN_BACKWARD:
            causes = {error.partition(": ")[0] for error in self._sides.backward_errors(tuned)}
            label = label if failure.message.partition(": ")[0] in causes else None
        if label is None and intended.may_lack_a_guard(failure):
            label = self._guard_at_fault(compiled)
        return replace(failure, intended=label)

    def _shortcut_at_fault(self, compiled: Side) -> str | None:
        """The documented liberty of the compiler without which a wrong result comes right."""
        assert compiled.backends is not None
        uncached = self._run_eagerly(intended.caches_off())
        if self._between(self.eager, uncached):
            again = self.compile(intended.caches_off())
            allowance = self._allowance_for(uncached, intended.caches_off)
            if not again.failure and not self._differences(uncached, allowance, again):
                return intended.CACHE_TRACED_THROUGH
        widens = compiled.backends.has_halves and compiled.backends.stage is Stage.INDUCTOR
        if (
            widens
            and not self._has_new_nan(compiled)
            and self._agrees(self.compile(intended.eager_precision()))
        ):
            return intended.HALVES_KEPT_WIDE
        return self._guard_at_fault(compiled)

    def _has_new_nan(self, compiled: Side) -> bool:
        """More precision excuses no NaN. One comes when a saved value and its wide twin meet."""
        eager = self.eager.facts
        return any(
            actual.isnan().any() and eager[key].isfinite().all()
            for key, actual in compiled.facts.items()
            if key[1] == "values" and key in eager
        )

    def _guard_at_fault(self, compiled: Side) -> str | None:
        """The label of a guard that Dynamo leaves out by design, and that would have helped."""
        assert compiled.backends is not None
        backends = compiled.backends

        def matters(labels: list[str]) -> bool:
            guarded = self.compile(intended.guarding(labels), limit=Stage.DYNAMO)  # which is quick
            if backends.stage is Stage.DYNAMO:
                return self._agrees(guarded)
            return guarded.compilations != compiled.compilations

        labels = intended.skipped_guards()
        for label in labels if matters(labels) else ():
            if matters([label]) and self._agrees(self.compile(intended.guarding([label]))):
                return label
        return None


def _root(path: str) -> str:
    """Such as `global LOG`, for a path into that variable."""
    return path.partition("[")[0].partition(".")[0]
