"""Judges the numbers that a compiled graph draws in its own way, by their distribution."""

from collections.abc import Callable
from typing import Any

import torch

from oracles.difference import DISTRIBUTION, Difference
from oracles.judge import compare
from oracles.judge.distribution import MODEL_DRAWS, Distribution
from oracles.watch.call import Call
from oracles.watch.state import reseed

_EAGER_DRAWS, _COMPILED_DRAWS = MODEL_DRAWS + 48, 4
"""Four compiled results all lie beyond 48 of eager's, by chance, in under 1 of 250,000 tries."""


def wrong_distributions(call: Call, compiled: Callable[..., Any]) -> list[Difference]:
    """The results that lie far from eager's, in the same way for each of several seeds."""
    tolerance = compare.tolerance_of(torch.zeros(0, dtype=call.reference.coarsest, device="cpu"))

    def draw(function: Callable[..., Any], seed: int) -> dict[str, torch.Tensor]:
        def seeded(*inputs: Any) -> Any:
            reseed(call.reference.devices, seed)
            return function(*inputs)

        facts = call.eager_forward(seeded).items()
        drawn = {path: values for (path, aspect), values in facts if aspect == "values"}
        return {
            p: compare.widen(compare.sample(v)).flatten() for p, v in drawn.items() if v.numel()
        }

    eager = [draw(call.reference.function, seed) for seed in range(_EAGER_DRAWS)]
    actual = [draw(compiled, _EAGER_DRAWS + seed) for seed in range(_COMPILED_DRAWS)]
    found = []
    for path, first in eager[0].items():
        alike = all(path in other and other[path].shape == first.shape for other in eager + actual)
        if alike and not all(other[path].equal(first) for other in eager):
            distribution = Distribution([other[path] for other in eager], tolerance, 0.0)
            outliers = [distribution.outliers(other[path]) for other in actual]
            always = [said for key, said in outliers[0].items() if all(key in o for o in outliers)]
            found += [Difference(path, DISTRIBUTION, *said) for said in always[:1]]
    return found
