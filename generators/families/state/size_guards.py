"""Decisions that rest on a size or an integer which changes, and which the compiler may not fix."""

from generators.builder import Builder
from generators.families.state.changes import read
from generators.features import statement
from generators.model import Place

_CONDITIONS = {
    "above": "{n} > 5",
    "at-most": "{n} <= 5",
    "equal": "{n} == 6",
    "unequal": "{n} != 4",
    "between": "3 < {n} < 7",
    "member": "{n} in (4, 7, 9)",
    "odd": "{n} % 2",
    "multiple": "{n} % 3 == 0",
    "divisible": "{n} % {m} == 0",
    "quotient": "{n} // 3 == 1",
    "ceiling": "math.ceil({n} / 4) == 2",
    "ratio": "{n} / {m} > 1.5",
    "same": "{n} == {m}",
    "larger": "{n} > {m} + 1",
    "product": "{n} * {m} >= 24",
    "least": "min({n}, {m}) > 3",
    "either": "({n} < 4) | ({m} > 4)",
    "power-of-two": "{n} & ({n} - 1) == 0",
}
# These take the number's value, or a part of it, into the Python code.
_FIXINGS = {
    "loop": "list(range({n}))",
    "repeat": "[0] * {n}",
    "index": "(0, 1, 4, 9)[{n} % 4]",
    "key": "{{4: 1, 6: 2}}.get({n})",
    "pieces": "len({t}.new_ones({n}).split(3))",
    "squeezed": "{t}.new_ones({n} // 4, 2).squeeze().dim()",
    "clipped": "{t}.new_ones({n})[2:5].shape[0] == 3",
    "contiguous": "{t}.new_ones({n}, 2)[:, : {m} - 2].is_contiguous()",
}
_TERMS = (
    *("({a} + {b})", "({a} - {b})", "({b} - {a})", "{a} * {b}", "({a} // {d})", "({a} % {d})"),
    *("min({a}, {b})", "max({a}, {b})", "abs({a} - {b})", "(-{a} // {d})"),
)


def _numbers(b: Builder) -> tuple[str, str]:
    """Expressions for two integers, which change from call to call."""
    name, order = b.name("given"), b.ranked("sizes", [(n, 1.0) for n in "23456789"])
    if b.maybe("sizes.unit", 0.15):
        order[b.pick(*range(b.frame.calls))] = b.pick("0", "1")
    pairs = [f"{n}, {b.pick(3, 4, 6)}" for n in order[: b.frame.calls]]
    if b.maybe("sizes.equal", 0.25):  # the compiler may give both one symbol
        pairs[b.pick(0, 0, 1)] = b.pick("4, 4", "6, 6")
    as_numbers = b.maybe("sizes.as-numbers", 0.25)
    sources = pairs if as_numbers else [f"torch.ones({pair}, device=device)" for pair in pairs]
    b.emit(Place.ARGUMENT, f"{name} = {sources[0]}", name)
    for call, source in enumerate(sources[1:], start=1):
        b.change(call, f"{name} = {source}", name)
    if as_numbers:
        return f"{name}[0]", f"{name}[1]"
    if b.maybe("input.marked-dynamic", 0.65):
        b.change(0, f"torch._dynamo.maybe_mark_dynamic({name}, [0, 1])", name)
    return f"{name}.shape[0]", f"{name}.shape[1]"


@statement("guards", 5)
def size_decides(b: Builder) -> None:
    """Branch on the sizes, or make them part of the Python code."""
    t, (n, m) = b.plain_tensor(most=200), _numbers(b)
    if b.maybe("sizes.fixed", 0.25):
        read(b, b.variant("size-use", _FIXINGS, 0.87).format(t=t, n=n, m=m))
    else:
        condition = b.variant("size-test", _CONDITIONS, 0.94).format(n=n, m=m)
        read(b, f"{t} + 1 if {condition} else {t} - 1")


def _term(b: Builder, numbers: tuple[str, ...], depth: int) -> str:
    """An integer expression. Every divisor is positive, whatever the sizes are."""
    if not depth or b.chance("leaf", 0.2):
        return b.pick(*numbers)
    term, constant = _term(b, numbers, depth - 1), str(b.pick(1, 2, 2, 3, 4, 5, 7))
    other = _term(b, numbers, depth - 1) if b.chance("two terms", 0.4) else constant
    divisor = b.pick(constant, constant, f"({b.pick(*numbers)} + 1)")
    return b.pick(*_TERMS).format(a=term, b=other, d=divisor)


@statement("guards", 2)
def size_arithmetic(b: Builder) -> None:
    """Compute with the sizes, and branch on the result."""
    t, numbers = b.plain_tensor(most=200), _numbers(b)
    term = _term(b, numbers, b.pick(1, 2, 2, 3))
    other = _term(b, numbers, 1) if b.chance("two terms", 0.3) else b.pick(0, 1, 2, 3, 4, 6, 9)
    condition = f"{term} {b.pick('<', '<=', '>', '>=', '==', '!=')} {other}"
    read(b, f"({t} + 1 if {condition} else {t} - 1), {_term(b, numbers, 2)}")
