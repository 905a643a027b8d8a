"""Ranks the functions of torch, or of a user's back end or pass, as suspects.

Coverage alone leaves hundreds of functions level, and misses a line that always runs. So a function
scores by the product of several signs, each a weight that is 1 where it says nothing.
"""

import ast
import builtins
import collections
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from fuzz.values import symptoms
from fuzz.values.judgement import Judgement
from oracles import switches, syntax
from oracles.cause import Cause
from oracles.verdict import Stage

_FILLER = {"aten", "torch", "config", "false", "true", "setting", "pass", "the", "and", "for"}
_RUNS_COMPILED_CODE = re.compile(r"eval_frame|output_code|_inductor/(runtime/|utils)|_wrappers")
"""An exception that passes only through these was raised by generated code, far from its cause."""
_TELLING_SYNTAX = (
    *(ast.Yield, ast.YieldFrom, ast.Try, ast.With, ast.Raise, ast.Delete, ast.Global, ast.Nonlocal),
    *(ast.ClassDef, ast.Is, ast.In, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow, ast.USub, ast.MatMult),
    *(ast.Mult, ast.Sub, ast.NotEq, ast.AugAssign),
)
# What nearly every case says, and what only builds its inputs.
_BOILERPLATE = {
    *("torch", "arange", "ones", "tensor", "reshape", "div", "append", "device", "backend"),
    *("compile", "fullgraph", "config", "_dynamo", "type", "Exception", "dtype"),
}


@dataclass(frozen=True)
class Spectrum:
    """The lines of the compiler that some runs executed, each as `FILE:FUNCTION:LINE`."""

    original: Sequence[str]
    """Of the failing case itself, in the order that they first ran."""
    failing: Sequence[Sequence[str]]
    """Of the variants of the case that fail too."""
    passing: Sequence[Sequence[str]]
    cured: Sequence[str] = ()
    """Of the same case, under the switch that cures it."""
    earlier: Sequence[str] = ()
    """Of the same case, when it stops at the stage before the one that fails."""
    plain: Sequence[str] = ()
    """Of a case with nothing special in it."""


def rank(spectrum: Spectrum, failure: Judgement, cause: Cause) -> list[str]:
    """The functions that the failing case ran, the likeliest first."""
    outcome = failure.outcome
    failing = _counts([spectrum.original, *spectrum.failing])
    passing = _counts([*spectrum.passing, spectrum.cured, spectrum.earlier, spectrum.plain])
    lines: dict[str, list[str]] = collections.defaultdict(list)
    for point in spectrum.original:
        lines[_function(point)].append(point)
    cured, earlier, plain = map(set, (spectrum.cured, spectrum.earlier, spectrum.plain))
    everyday = set(map(_function, spectrum.plain))
    home = re.compile(switches.home(cause.cure[0] if cause.cure else "", outcome.stage))
    topic = _topic(failure, cause, lines)
    raisers = [f for f in outcome.frames[:3] if not _RUNS_COMPILED_CODE.search(f)]
    runs = len(spectrum.failing) + 1

    def score(function: str) -> float:
        points = lines[function]
        ochiai = max(failing[p] / math.sqrt(runs * (failing[p] + passing[p])) for p in points)
        signs = [
            ochiai * (sum(failing[p] for p in points) / len(points) / runs) ** 0.5,
            math.log2(min(len(points), 64) + 1),  # more code has more room for a slip
            6.0 if home.search(function) else 1.0,
            0.25 if plain.issuperset(points) else 0.5 if function in everyday else 1.0,
            0.3 if earlier.issuperset(points) else 1.0,
            0.5 if cured.issuperset(points) else 1.0,
            1 + sum(topic.get(word, 0.0) for word in _words(function.partition(":")[2])),
            50 / 8 ** raisers.index(function) + 1 if function in raisers else 1.0,
        ]
        return math.prod(signs)

    ranked = sorted(lines, key=score, reverse=True) or list(outcome.frames)
    own = [function for function in ranked if not function.startswith("torch/")]
    own.sort(key=lambda function: function not in outcome.frames[:1])
    return own * _blames_own_code(failure) + [name for name in ranked if name not in own]


def _blames_own_code(failure: Judgement) -> bool:
    """Whether a user's back end fails, or their pass has changed a graph that torch gets right."""
    custom = any(re.match(f"{switches.PASS}.*custom", step) for step in failure.outcome.steps)
    return failure.outcome.stage is Stage.BACKEND or (custom and failure.is_introduced)


def _topic(failure: Judgement, cause: Cause, functions: Iterable[str]) -> dict[str, float]:
    """A weight for each word that the failure is about. A word in many names says little."""
    outcome = failure.outcome
    named = _words(" ".join([*cause.cure, cause.subsystem or "", cause.operator or ""]))
    if outcome.kind == "aliasing" or any(name.endswith("_") for name in outcome.operators):
        named |= _words("alias view mutation inplace")
    used = _words(" ".join(outcome.operators))
    if outcome.stage is Stage.DYNAMO:  # its classes are named after the Python that they model
        named |= _words(" ".join(_traits(failure.case.source)))
    uses = collections.Counter(w for name in functions for w in _words(name.partition(":")[2]))
    weights = dict.fromkeys(used, 1.5) | dict.fromkeys(named, 5.0)
    return {word: weight / math.sqrt(uses[word] or 1) for word, weight in weights.items()}


def _traits(source: str) -> list[str]:
    """The library names and the less usual syntax that a case uses."""
    tree = syntax.parse(source)
    own, found = symptoms.roles(tree), set()
    for node in ast.walk(tree):
        if isinstance(node, _TELLING_SYNTAX):
            found.add(type(node).__name__.lower())
        elif isinstance(node, ast.Attribute | ast.keyword | ast.FunctionDef):
            name = (
                getattr(node, "attr", None)
                or getattr(node, "arg", None)
                or getattr(node, "name", "")
            )
            if name not in own:
                found.add(name)
        elif isinstance(node, ast.Name) and hasattr(builtins, node.id) and node.id not in own:
            found.add(node.id)
        elif isinstance(node, ast.Constant) and re.fullmatch(r"__\w+__", str(node.value)):
            found.add(str(node.value))
    return sorted(found - _BOILERPLATE - {""})


def _words(text: str) -> set[str]:
    """The stems of the words in some names, such as `pool` for `avg_pool2d` and `_avg_poolnd`."""
    words = (word.lower() for word in re.findall(r"[A-Z]?[a-z]{3,}", text))
    return {
        word[:3] if word.startswith("fus") else word[:4] for word in words if word not in _FILLER
    }


def _counts(runs: Iterable[Sequence[str]]) -> collections.Counter[str]:
    return collections.Counter(point for run in runs for point in run)


def _function(point: str) -> str:
    return point.rpartition(":")[0]
