"""Whether Inductor's `numerics="strict"`, from torch 2.16 on, would allow a bitwise oracle.

Counts the tensor programs that round, and whose compiled results have all of eager's bits. Run it
with the target's interpreter. Without a GPU, it uses the emulator, beside eager's CPU kernels.
"""

import argparse
import collections
import contextlib
import functools
import os
import tempfile
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from generators import Recipe, generate


def _results(source: str, device: str, numerics: str | None) -> list[Any]:
    case: dict[str, Any] = {"__name__": "__main__"}
    exec(source, case)
    torch._dynamo.reset()
    torch.manual_seed(0)
    compile = functools.partial(torch.compile, options={"numerics": numerics})
    returned = case["scenario"](compile if numerics else lambda function, **_: function, device)
    return [leaf for leaf in tree_leaves(returned) if isinstance(leaf, torch.Tensor)]


def _are_equal(one: list[Any], other: list[Any]) -> bool:
    return all(((a == b) | (a.isnan() & b.isnan())).all() for a, b in zip(one, other, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=int, default=30)
    programs = parser.parse_args().programs
    device = "cuda" if torch.cuda.is_available() else "cpu"
    if device == "cpu":
        from oracles.emulator import backend

        backend.install()
    counts: collections.Counter[str] = collections.Counter()
    favoured = frozenset({"tensors.dtypes"})
    for index in range(100 * programs):
        program = generate(Recipe(9, index, ("tensors",), backend="inductor", favoured=favoured))
        if program.exact or "options=" in program.source or "mode=" in str(program.options):
            continue
        with contextlib.suppress(Exception):  # a crash says nothing of rounding
            eager = _results(program.source, device, None)
            modes = "default", "strict"
            equal = [m for m in modes if _are_equal(eager, _results(program.source, device, m))]
            counts.update(["programs", *equal])
        if counts["programs"] == programs:
            break
    print(dict(counts))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(TORCHINDUCTOR_CACHE_DIR=folder, TORCHINDUCTOR_COMPILE_THREADS="1")
        main()
