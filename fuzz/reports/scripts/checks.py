"""The assertion of a script: as little source as tells whether the recorded difference is there."""

import ast
import contextlib
import re
from dataclasses import dataclass

from fuzz.reports.scripts import embedded
from oracles.case import Case
from oracles.difference import DISTRIBUTION, MEMORY_FORMAT, ZEROS_FOR_NONE, Difference
from oracles.verdict import Outcome, Stage, Verdict

# A path is text from a corpus, so only what is plainly an index or an attribute becomes source.
_PATH = re.compile(
    r"(?:result|global ([A-Za-z_]\w*))((?:\[(?:-?[1-9]\d*|0|'[\w -]*')\]|\.[A-Za-z_]\w*)*)",
    re.ASCII,
)
_VIEWS = {
    **{name: f"{{}}.{name}" for name in ("dtype", "shape", "device", "layout", "requires_grad")},
    **dict.fromkeys(("type", ZEROS_FOR_NONE), "type({}).__name__"),
    "zero sign": "torch.as_tensor({}).signbit().tolist()",
}
_SUBCLASS = re.compile(r"class \w+\([\w.]*(Tensor|Parameter)\)")
"""Each side may make such a class anew, and `assert_close` refuses tensors of unrelated classes."""
_ROUNDING_AT_MOST = 0.05
"""An error above this share of the result is no matter of rounding, even in half precision."""
_CLOSE = "torch.testing.assert_close({}, {}, {}equal_nan=True)"
_SHARED = """\
def shared(a, b):
    return a is b or torch.is_tensor(a) and a.untyped_storage() is b.untyped_storage()"""
_IN_FLOAT64 = """\
from torch._dynamo.utils import same
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

class InFloat64(TorchDispatchMode):
    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        widen = lambda t: t.double() if t.is_floating_point() else t
        return tree_map_only(torch.Tensor, widen, op(*args, **kwargs or {}))"""
_BASELINE = """\
try:
    with InFloat64():
        baseline = run(eager)
except Exception as error:
    print(f"It cannot run in float64: {{error!r}}")
    baseline = expected
if not same(expected{0}, actual{0}, fp64_ref=baseline{0}, equal_nan=True, tol=0):
    {1}"""
_DRAWS = """\
def draw(compile, seed):  # the same inputs, and other random numbers from the first call on
    torch.compiler.reset()
    seeds = [seed]
    values = {values}
    values = torch.as_tensor(values).detach().cpu().double().flatten()
    return values[:: len(values) // 65536 | 1]

usual = Distribution([draw(eager, seed) for seed in range(1, 57)], 2e-3, 0.0)
found = [usual.outliers(draw(torch.compile, seed)) for seed in range(57, 61)]
always = [found[0][measure] for measure in found[0] if all(measure in other for other in found)]
assert not always, "; ".join(f"eager {{said[0]}}, compiled {{said[1]}}" for said in always)"""
_RESEEDED = "run(watched(compile, before=lambda: seeds and torch.manual_seed(seeds.pop())))"
_ORACLE = """\
path = {path!r}  # where the sides differed
if not any(path == known for known, _ in expected):
    path = "result"
slack = {{key: {slack} for key in expected}}  # half of the largest error that was seen
found = differences(expected, actual, {exact}, {zero_signs}, {{}})
large = {{d.path for d in differences(expected, actual, True, {zero_signs}, slack)}}
found = [d for d in found if is_within(path, d.path) or is_within(d.path, path)]
found = [d for d in found if d.path in large]
assert not found, "the sides are not close: " + "; ".join(d.sentence() for d in found)"""


@dataclass(frozen=True)
class Check:
    """Source that raises while the bug is there."""

    test: str = ""
    """It reads `expected`, from eager mode, and `actual`. A crash needs none."""
    definitions: str = ""
    kept: str | None = None
    """What a side gives in place of the case's result: an expression over the case's globals."""
    runs_again: bool = False
    """Whether the test makes runs of its own, as `run(eager)`."""
    observes: bool = False
    """Whether a side gives the oracle's facts about its result and its globals."""


def item_of(outcome: Outcome) -> tuple[int, str] | None:
    """If one item of a list of results shows the difference: its index, and the path within it."""
    found = re.fullmatch(r"result\[(\d{1,6})\](.*)", outcome.where)
    is_simple = outcome.kind != "aliasing" and _PATH.fullmatch(outcome.where)
    return (int(found[1]), f"result{found[2]}") if found and is_simple else None


def may_be_rounding(case: Case, outcome: Outcome) -> bool:
    """Whether the values are near enough that only a more precise run can tell which are right."""
    if outcome.kind != "values" or case.hints.exact or outcome.stage is Stage.DYNAMO:
        return False
    first = _first(outcome)
    try:
        eager, compiled = map(complex, _sides(first))
    except ValueError:
        return not outcome.differences
    most = _ROUNDING_AT_MOST * max(abs(eager), 1)
    return not _is_whole(first) and outcome.gap < most and abs(eager - compiled) < most


def has_baseline(case: Case, outcome: Outcome) -> bool:
    """A run in float64 would draw other random numbers."""
    is_plain = not (outcome.random_numbers or case.is_script) and _PATH.fullmatch(outcome.where)
    return bool(is_plain) and outcome.beyond_default_tolerance and may_be_rounding(case, outcome)


def may_be_indices(case: Case, outcome: Outcome) -> bool:
    """Whether the result that differs may hold the indices of a maximum, a minimum or a sort."""
    if outcome.kind != "values":
        return False
    pairs = r"\b(a?min|a?max|sort|topk|kthvalue|\w*median|mode|cumm(ax|in))\(|return_indices"
    if re.search(r"arg(max|min|sort)|\.indices\b", case.source):
        return True
    return bool(re.search(pairs, case.source)) and _is_whole(_first(outcome))


def write(case: Case, outcome: Outcome, path: str, by_the_form: bool) -> Check:
    """The check of the value at this path.

    `by_the_form` follows PyTorch's issue form: default tolerances and a float64 baseline.
    Otherwise an error counts from half the size that was seen, so that rounding never does.
    """
    if outcome.verdict is not Verdict.WRONG:
        faults = outcome.kind == "KernelFault" and not by_the_form
        return oracle(case, outcome) if faults else Check(kept="")
    if case.is_script:
        return oracle(case, outcome)
    if mode := embedded.ambient_modes().get(path):
        return Check(_equal("{}"), kept=mode)
    found = _PATH.fullmatch(path)
    if found is None or re.search(r"\.state\[", path):
        return _of_distribution(outcome, None) or oracle(case, outcome)
    kept, part = found[1], found[2]
    if outcome.kind == "values":
        return _of_values(case, outcome, kept, part, by_the_form)
    if outcome.kind == "aliasing":
        other = _PATH.fullmatch(_first(outcome).shared_with)
        if other and other[1] == kept:
            return Check(_equal(f"shared({{0}}{part}, {{0}}{other[2]})"), _SHARED, kept)
    elif view := _view(outcome):
        return Check(_equal(view.replace("{}", f"{{0}}{part}")), kept=kept)
    return _of_distribution(outcome, None if kept else part) or oracle(case, outcome)


def oracle(case: Case, outcome: Outcome) -> Check:
    """The oracle's own comparison, for a difference that no short expression shows."""
    test = _ORACLE.format(
        path=outcome.where if outcome.verdict is Verdict.WRONG else "result",
        exact=case.hints.exact,
        zero_signs=outcome.kind == "zero sign",
        slack=_half(outcome.gap),
    )
    definitions = embedded.modules("difference.py", "judge/facts.py", "judge/compare.py")
    return Check(test, definitions, observes=True)


def _of_values(
    case: Case, outcome: Outcome, kept: str | None, part: str, by_the_form: bool
) -> Check:
    may_round = not (case.hints.exact or outcome.stage is Stage.DYNAMO or by_the_form)
    is_lenient = may_round and outcome.gap > 0 and not _is_whole(_first(outcome))
    is_strict = not outcome.beyond_default_tolerance
    tolerance = f"rtol=0, atol={_half(outcome.gap)}, " if is_lenient or is_strict else ""
    view = f"{{}}{part}"
    if _SUBCLASS.search(case.source) and not re.search(r"\.\w+$", part):
        view = f"torch.as_tensor({view}).as_subclass(torch.Tensor)"
    test = _CLOSE.format(view.format("actual"), view.format("expected"), tolerance)
    if by_the_form and has_baseline(case, outcome):
        return Check(_BASELINE.format(part, test), _IN_FLOAT64, kept, runs_again=True)
    return Check(test, kept=kept)


def _of_distribution(outcome: Outcome, part: str | None) -> Check | None:
    if outcome.kind != DISTRIBUTION:
        return None
    definitions = f"{embedded.modules('judge/distribution.py')}\n\n{embedded.WATCHED}"
    values = f"{_RESEEDED}{part}"
    if part is None:
        definitions += f"\n\n{embedded.modules('judge/facts.py')}"
        values = f'{_RESEEDED}[{outcome.where!r}, "values"]'
    test = _DRAWS.format(values=values)
    return Check(test, definitions, runs_again=True, observes=part is None)


def _view(outcome: Outcome) -> str | None:
    """An expression around `{}` whose value differs between the sides."""
    first = _first(outcome)
    if outcome.kind == "type" and len({side.split(".")[-1] for side in _sides(first)}) == 1:
        return "type({}).__qualname__"
    if outcome.kind == MEMORY_FORMAT:
        last = "channels_last_3d" if _sides(first)[1].count(",") == 4 else "channels_last"
        named = "" if first.eager == "contiguous" else f"memory_format=torch.{last}"
        return f"{{}}.is_contiguous({named})"
    eager, compiled = map(_literal, _sides(first))
    if outcome.kind == "value":
        # Text that spells a number may be a class's name, but hardly on both sides.
        is_plain = isinstance(eager, int | list) and isinstance(compiled, int | list)
        return "{}" if is_plain else 'repr(getattr({}, "__name__", {}))'
    if outcome.kind == "contents" and isinstance(eager, list) and isinstance(compiled, list):
        odd = sorted({*map(str, eager)} ^ {*map(str, compiled)})
        if attributes := [name for name in odd if re.fullmatch(r"\.\w+", name)]:
            return f'hasattr({{}}, "{attributes[0][1:]}")'
        if len(eager) != len(compiled):
            return "len({})"
        return "repr(list({}))" if all(str(name)[:1] == "[" for name in eager) else None
    return _VIEWS.get(outcome.kind)


def _equal(view: str) -> str:
    actual, expected = view.format("actual"), view.format("expected")
    if actual == "actual":
        return 'assert actual == expected, f"eager {expected}, compiled {actual}"'
    return f"expected, actual = {expected}, {actual}\n{_equal('{}')}"


def _first(outcome: Outcome) -> Difference:
    """Entries of version 0.1.0 have only a sentence."""
    return next(iter(outcome.differences), Difference(outcome.where, outcome.kind, "", ""))


def _sides(difference: Difference) -> tuple[str, str]:
    return str(difference.eager), str(difference.compiled)


def _is_whole(difference: Difference) -> bool:
    return bool(re.fullmatch(r"-?\d+|True|False", str(difference.eager)))


def _literal(text: str) -> object:
    with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return ast.literal_eval(text)
    return None


def _half(gap: float) -> str:
    return f"{min(gap, 1e300) / 2:.3g}" if gap > 0 else "0"
