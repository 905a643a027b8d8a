"""Runs a trace that is for any sizes at the other sizes that its guards accept.

The sizes lie on both sides of each bound that tracing met. Where the guards accept one, the trace
must give eager mode's results. Uses `ShapeEnv` and `make_fx` (torch 2.9 to 2.16).
"""

import contextlib
import itertools
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sympy
import torch
from torch.fx.experimental.proxy_tensor import make_fx

from oracles.screens.calls import leaves
from oracles.screens.stages import same

Tensors = list[torch.Tensor]
Lengths = Mapping[int, int]
"""For some sizes, the size that they change to. Equal sizes share a symbol, and so stay equal."""

_LONGEST = 300


@dataclass(frozen=True)
class Trace:
    run: Callable[[Tensors], Sequence[Any]]
    fakes: Tensors
    """Its inputs, with symbolic sizes."""


def traced(function: Callable[[Tensors], Any], tensors: Tensors, decompositions: Any) -> Trace:
    def flat(*args: torch.Tensor) -> list[Any]:
        return leaves(function(list(args)))

    trace = make_fx(flat, decompositions, "symbolic", _allow_non_fake_inputs=True)
    graph = trace(*tensors)
    fakes = [node.meta["val"] for node in graph.graph.find_nodes(op="placeholder")]
    return Trace(lambda others: graph(*others), fakes)


class Sweep:
    """Compares a trace with eager mode at one set of sizes after another."""

    def __init__(self, eager: Callable[[Tensors], Any], make: Callable[[Lengths], Tensors]) -> None:
        """`make` gives new inputs."""
        self._eager, self._make = eager, make
        self.compared = 0

    def first_difference(self, trace: Trace, chance: random.Random, most: int) -> Lengths | None:
        """Of at most so many that the guards accept."""
        shapes = trace.fakes[0].fake_mode.shape_env
        guards = shapes.produce_guards_expression(trace.fakes, ignore_static=False)
        code, limit = compile(guards or "True", "<guards>", "eval"), self.compared + most
        for lengths in _candidates(shapes, trace.fakes, chance):
            expected = None
            with contextlib.suppress(Exception):  # these sizes do not suit the function
                if shapes.evaluate_guards_expression(code, tensors := self._make(lengths)):
                    expected = leaves(self._eager(tensors))
            if expected is None:
                continue
            self.compared += 1
            try:
                if not same(expected, trace.run(self._make(lengths))):
                    return lengths
            except NotImplementedError:
                raise
            except Exception:
                return lengths
            if self.compared >= limit:
                break
        return None


def _candidates(shapes: Any, fakes: Tensors, chance: random.Random) -> Iterator[Lengths]:
    """The sizes take turns to move beside each bound. Then several move at once."""
    symbolic = (size for fake in fakes for size in fake.shape if isinstance(size, torch.SymInt))
    sizes = sorted({int(size.node.hint) for size in symbolic})
    facts = [guard.expr for guard in shapes.guards]
    facts += [end for known in shapes.var_to_range.values() for end in (known.lower, known.upper)]
    bounds = {abs(int(n)) for fact in facts for n in sympy.sympify(fact).atoms(sympy.Integer)}
    near = sorted({n + step for n in bounds for step in (-1, 0, 1, 2) if 1 < n + step <= _LONGEST})
    options = {old: [*{*near, *sizes, old - 1, old + 1, old + 4, 2 * old} - {old}] for old in sizes}
    each = ([{old: n} for n in chance.sample(options[old], len(options[old]))] for old in sizes)
    yield from (singles := [one for turn in itertools.zip_longest(*each) for one in turn if one])
    for _ in range(len(singles) * (len(sizes) > 1)):
        yield {old: chance.choice([old, *options[old]]) for old in sizes}
