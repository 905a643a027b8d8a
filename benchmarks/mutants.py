"""Makes mutants of torch 2.11.0, and keeps those that a real compile of some program shows.

It compiles a pool of generated programs, with no screen, and notes the lines that each runs. Each
mutant edits one such line, drawn evenly from the lines of its stage, and is tried on the quickest
programs that run it. Those that show are split by a hash into the halves `tuned` and `untuned`, and
written to `faults/mutants.json`, from where `benchmarks.detection` takes them.
"""

import argparse
import collections
import functools
import hashlib
import itertools
import json
import random
import re
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from benchmarks import live_edit, planted
from benchmarks.edited_install import Edit, packages_of
from benchmarks.mutation import Mutator
from fuzz.runner import Runner, Setup
from fuzz.search.programs import generate
from generators import Recipe
from oracles import syntax
from oracles.case import Case
from oracles.run import Probes
from oracles.target import Device, Target
from oracles.verdict import Verdict

STAGES = {
    "decompositions": r"torch/(_decomp/decompositions|_refs/.*|_inductor/decomposition)\.py",
    "lowerings": r"torch/_inductor/(lowering|ir)\.py",
    "passes": r"torch/_inductor/fx_passes/(post_grad|joint_graph|reinplace|split_cat|pre_grad)\.py",
    "scheduler": r"torch/_inductor/(scheduler|dependencies)\.py",
    "codegen": r"torch/_inductor/codegen/(triton|simd|wrapper)\.py",
}
_TRIES = 2
_PATIENCE = 15


@dataclass(frozen=True)
class _Witness:
    case: Case
    seconds: float


Covered = dict[tuple[str, int], list[_Witness]]


def pool(runner: Runner, seed: int, programs: int) -> Covered:
    """For each line of the stages, the passing programs that run it."""

    def run(index: int) -> tuple[_Witness, tuple[str, ...]]:
        screen = "graphs" * (index % 2)  # those are shorter, and so quicker to try
        recipe = Recipe(seed, index, ("tensors",), backend="inductor", screen=screen)
        case = Case.parse(generate(runner, recipe).source)
        outcome = runner.impatient(_PATIENCE).run(case, probes=Probes(lines=True))
        lines = outcome.executed if outcome.verdict is Verdict.PASS else ()
        return _Witness(case, sum(outcome.seconds.values())), lines

    covered: Covered = collections.defaultdict(list)
    for witness, lines in runner.map(run, range(programs)):
        for file, _, line in (point.split(":") for point in lines):
            covered[file, int(line)].append(witness)
    return covered


def snippet(edit: Edit, source: str) -> str:
    """Python that makes the edit in a running worker."""
    edited, name = edit.applied_to(source), edit.function.partition(".")[0]
    ends = edited.count("\n") - source.count("\n")
    same = itertools.takewhile(lambda pair: pair[0] == pair[1], zip(source, edited, strict=False))
    line = source.count("\n", 0, sum(1 for _ in same)) + 1
    top = next(n for n in syntax.parse(source).body if line <= (n.end_lineno or 0))
    assert getattr(top, "name", name) == name and top.end_lineno
    first = min(node.lineno for node in [top, *getattr(top, "decorator_list", ())])
    old = "\n".join(source.split("\n")[first - 1 : top.end_lineno])
    new = "\n".join(edited.split("\n")[first - 1 : top.end_lineno + ends])
    module = edit.file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    return f"{Path(live_edit.__file__).read_text()}\nswap{module, first, old, new!r}"


class _Mutants:
    def __init__(self, runner: Runner, covered: Covered, seed: int) -> None:
        self._runner, self._covered, self._chance = runner, covered, random.Random(seed)
        root = packages_of(runner.setup.target.python)
        self._source = functools.cache(lambda file: (root / file).read_text("utf-8"))
        self._mutator = functools.cache(lambda file: Mutator(file, self._source(file)))

    def of(self, stage: str) -> Iterator[tuple[str, str, Edit, int]]:
        """At most one for each function."""
        lines = sorted(place for place in self._covered if re.fullmatch(STAGES[stage], place[0]))
        used: set[str] = set()
        for file, line in self._chance.sample(lines, len(lines)):
            if options := self._mutator(file).by_line.get(line):
                kind, edit = self._chance.choice(options)
                if edit.place not in used and self._mutator(file).fits(edit):
                    used.add(edit.place)
                    yield stage, kind, edit, line

    def shown(self, mutant: tuple[str, str, Edit, int]) -> dict[str, object] | None:
        stage, kind, edit, line = mutant
        probes = Probes(snippet=snippet(edit, self._source(edit.file)))
        for witness in sorted(self._covered[edit.file, line], key=lambda w: w.seconds)[:_TRIES]:
            outcome = self._runner.impatient(_PATIENCE).run(witness.case, probes=probes, fresh=True)
            if outcome.verdict in (Verdict.WRONG, Verdict.CRASH) and not outcome.intended:
                digest = hashlib.sha256(repr(edit).encode()).hexdigest()
                half = "tuned" if int(digest, 16) % 2 else "untuned"
                effect = "silent" if outcome.verdict is Verdict.WRONG else "loud"
                named = {
                    "name": f"{stage}_{digest[:6]}",
                    "group": f"{half}-{effect}",
                    "area": stage,
                }
                return named | {"description": kind, "edit": asdict(edit)}
        return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", required=True, help="an interpreter with torch 2.11.0")
    parser.add_argument("--seed", type=int, default=900)
    parser.add_argument("--programs", type=int, default=100, help="in the pool")
    parser.add_argument("--minutes", type=float, default=10, help="for trying mutants")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--out", type=Path, default=planted.FOLDER / "mutants.json")
    args = parser.parse_args()
    with Runner(Setup(Target(args.python, Device.EMULATED), "none", args.jobs)) as runner:
        mutants = _Mutants(runner, pool(runner, args.seed, args.programs), args.seed)
        turns = itertools.zip_longest(*map(mutants.of, STAGES))
        deadline, tried, kept = time.monotonic() + 60 * args.minutes, 0, list[dict[str, object]]()
        while time.monotonic() < deadline and (turn := next(turns, None)):
            batch = list(filter(None, turn))
            kept += filter(None, runner.map(mutants.shown, batch))
            tried += len(batch)
            args.out.write_text(json.dumps(kept, indent=1) + "\n", encoding="utf-8")
            groups = collections.Counter(str(mutant["group"]) for mutant in kept)
            print(f"{tried} tried, {len(kept)} shown: {dict(sorted(groups.items()))}", flush=True)


if __name__ == "__main__":
    main()
