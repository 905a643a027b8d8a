"""The functions that flex attention takes: `score_mod` and `mask_mod`, with what they capture.

Both are drawn from expressions of the four indices. Scores stay small and smooth, and a term that
gives minus infinity comes last.
"""

from dataclasses import dataclass, field

from generators.builder import Builder
from generators.families.events import turns
from generators.families.gpu import company
from generators.features import Group
from generators.model import Place
from generators.render import indent


@dataclass
class Problem:
    """The sizes of one attention. Each is the largest over the calls."""

    batch: int
    heads: int
    queries: int
    keys: int
    dtype: str
    query: str
    """The name of the query, whose sizes a function may read."""
    trains: bool
    trained: list[str] = field(default_factory=list)
    """The captured tensors that need gradients."""

    def size(self, index: str) -> int:
        return {"b": self.batch, "h": self.heads, "row": self.queries, "col": self.keys}[index]


@dataclass(frozen=True)
class Index:
    """An integer expression, and the bounds of its values."""

    code: str
    low: int
    high: int

    def __str__(self) -> str:
        return self.code

    def inside(self, b: Builder) -> int:
        """A value somewhere between the bounds."""
        return self.low + (self.high - self.low) * b.pick(2, 3, 4, 5) // 7


STEPS: Group[[Problem, Index], Index] = Group("index")
TERMS: Group[[Problem], str] = Group("score")
TESTS: Group[[Problem], str] = Group("mask")


def _captured(b: Builder, stem: str, source: str) -> str:
    name = b.name(stem)
    place = b.variant("captured", {"closure": Place.SETUP, "argument": Place.ARGUMENT}, 0.3)
    b.emit(place, f"{name} = {source}", name)
    return name


def _changing(b: Builder, *numbers: float) -> str:
    """The first number, or a name for one that changes between calls, in Python or in a tensor."""
    forms = {"literal": "", "python": "{}", "tensor": "torch.tensor({}, device=device)"}
    if isinstance(numbers[0], float):  # eager mode traces these functions too, and fails on one
        del forms["python"]
    if not (form := b.variant("flex-number", forms, 0.3)):
        return str(numbers[0])
    name = b.name("k")
    company.each_call(b, name, [form.format(n) for n in numbers * b.frame.calls])
    return name


def _plain(p: Problem, index: str) -> Index:
    return Index(index, 0, p.size(index) - 1)


def _derived(b: Builder, p: Problem, start: Index) -> Index:
    for _ in range(b.pick(0, 1, 1, 2)):
        start = STEPS(b, p, start)
    return start


def _position(b: Builder, p: Problem) -> Index:
    starts = (
        Index("(row - col)", 1 - p.keys, p.queries - 1),
        Index("(col - row)", 1 - p.queries, p.keys - 1),
        Index("(row + col)", 0, p.queries + p.keys - 2),
        _plain(p, "row"),
        _plain(p, "col"),
    )
    return _derived(b, p, b.pick(*starts))


@STEPS.add(0.1)
def unchanged(b: Builder, p: Problem, i: Index) -> Index:
    return i


@STEPS.add(3)
def shifted(b: Builder, p: Problem, i: Index) -> Index:
    by = b.pick(1, 3, 17, 64, 100)
    if b.chance("up", 0.4):
        return Index(f"({i} + {_changing(b, by, by + 2)})", i.low + by, i.high + by + 2)
    return Index(f"({i} - {_changing(b, by, by + 2)})", i.low - by - 2, i.high - by)


@STEPS.add(3)
def divided(b: Builder, p: Problem, i: Index) -> Index:
    by = b.pick(2, 3, 4, 16, 50)
    forms = {"floor": f"({i} // {by})", "trunc": f'torch.div({i}, {by}, rounding_mode="trunc")'}
    return Index(b.variant("division", forms, 0.2), i.low // by, -(-i.high // by))


@STEPS.add(2)
def remainder(b: Builder, p: Problem, i: Index) -> Index:
    by = b.pick(2, 3, 7, 32, 100)
    return Index(f"({i} % {by})", 0, by - 1)


@STEPS.add(1.5)
def absolute(b: Builder, p: Problem, i: Index) -> Index:
    return Index(f"{i}.abs()", 0, max(-i.low, i.high))


@STEPS.add(1)
def clamped(b: Builder, p: Problem, i: Index) -> Index:
    low, high = sorted((i.inside(b), i.inside(b) + 1))
    return Index(f"{i}.clamp({low}, {high})", low, high)


@STEPS.add(1)
def by_head(b: Builder, p: Problem, i: Index) -> Index:
    index, step = b.pick("h", "b"), b.pick(1, 5, 32)
    return Index(f"({i} + {index} * {step})", i.low, i.high + (p.size(index) - 1) * step)


@STEPS.add(0.7)
def bits(b: Builder, p: Problem, i: Index) -> Index:
    return b.pick(Index(f"({i} >> 2)", i.low >> 2, i.high >> 2), Index(f"({i} & 21)", 0, 21))


@STEPS.add(2)
def looked_up(b: Builder, p: Problem, i: Index) -> Index:
    """As the document or the page of a position is."""
    at, size = _subscript(b, i)
    dtype = b.variant("table-dtype", {name: name for name in ("int64", "int32", "int8")}, 0.4)
    table = company.values((size,), company.seed(b), dtype) + b.pick("", ".sort().values")
    return Index(f"{_captured(b, 'ids', table)}[{at}]{'.int()' * (dtype == 'int8')}", -8, 8)


def _subscript(b: Builder, i: Index) -> tuple[str, int]:
    """Source that indexes a table by the expression, and the length that the table needs."""
    if i.low >= 0:
        return i.code, i.high + 1
    if b.maybe("table.from-the-end", 0.3):
        return i.code, max(-i.low, i.high + 1)
    return f"{i} + {-i.low}", i.high - i.low + 1


def _weights(b: Builder, p: Problem, shape: tuple[int, ...]) -> str:
    """A captured tensor of values from -1 to 1. Torch differentiates only one that is read once."""
    dtype = b.variant("weights", {"float32": "float32", "like-query": p.dtype}, 0.4)
    source = f"{company.values(shape, company.seed(b), dtype)}.div(4)"
    if shape:
        views = {"contiguous": "", "strided": ".repeat_interleave(2, -1)[..., ::2]"}
        views |= {"transposed": ".mT.contiguous().mT"} if len(shape) > 1 else {}
        source += b.variant("weights", views, 0.2)
    # Eager mode cannot differentiate one that is not indexed.
    trained = p.trains and bool(shape) and b.maybe("weights.trained", 0.5)
    name = _captured(b, "bias", source + ".requires_grad_()" * trained)
    p.trained += [name] * trained
    return name


@TERMS.add(1)
def scaled(b: Builder, p: Problem) -> str:
    return f"score * {_changing(b, 0.5, 0.75, 1.25)}"


@TERMS.add(2)
def capped(b: Builder, p: Problem) -> str:
    cap = _changing(b, 2.0, 3.0, 1.5)
    return f"torch.tanh(score / {cap}) * {cap}"


@TERMS.add(1.5)
def curved(b: Builder, p: Problem) -> str:
    curves = "score.sigmoid()", "score.sin()", "F.silu(score)", "F.softplus(score)"
    return b.pick(*curves, "(score * score + 1).log()", "score * (score * score + 1).rsqrt()")


@TERMS.add(3)
def linear_bias(b: Builder, p: Problem) -> str:
    i = _position(b, p)
    slopes = {"constant": "", "by-head": " * (h + 1)", "geometric": " * torch.exp2(-h - 1.0)"}
    slope = b.variant("slope", slopes, 0.6)
    return f"score + {i} / {max(-i.low, i.high, 1)}{slope}"


@TERMS.add(3)
def relative_bias(b: Builder, p: Problem) -> str:
    at, size = _subscript(b, _position(b, p))
    if b.maybe("table.by-head", 0.3):
        return f"score + {_weights(b, p, (p.heads, size))}[h, {at}]"
    return f"score + {_weights(b, p, (size,))}[{at}]"


@TERMS.add(4)
def table(b: Builder, p: Problem) -> str:
    some = b.pick("h", "col", "row", "b h", "row col", "col row", "h row col", "b col", "")
    indices = b.variant("table", {"some": some, "whole": "b h row col"}, 0.1).split()
    name = _weights(b, p, tuple(map(p.size, indices)))
    # Eager mode cannot differentiate a chain of subscripts.
    is_chained = name not in p.trained and b.maybe("table.chained", 0.15)
    at = ("][" if is_chained else ", ").join(indices)
    return f"score {b.pick('+', '+', '*')} {name}{f'[{at}]' * bool(at)}"


@TERMS.add(1.5)
def reads_size(b: Builder, p: Problem) -> str:
    index, dim = b.pick(("b", 0), ("h", 1), ("row", 2), ("col", 2))
    size = f"{p.query}.shape[{dim}]"
    # Eager mode would capture the query itself, and fail for want of a gradient for it.
    if p.query in p.trained or b.maybe("size.read-outside", 0.5):
        b.emit(Place.BODY, f"{(name := b.name('size'))} = {size}", name)
        size = name
    return f"score * ({index} % {size} + 1) / {size}"


@TERMS.add(2)
def branch(b: Builder, p: Problem) -> str:
    return f"torch.where({TESTS(b, p)}, score, {b.pick('score / 2', '-score', '0.25')})"


def score_mod(b: Builder, p: Problem) -> str:
    """The name of a new `score_mod`."""
    terms = [TERMS(b, p) for _ in turns(b, 1, 1, 2, 3)]
    if tensor := company.result_in_scope(b, "score.reads-result"):
        flat = b.name("bias")
        b.emit(Place.BODY, f"{flat} = {tensor}.flatten().sin()", flat)
        terms.append(f"score + {flat}[(row + col) % {flat}.shape[0]]")
    if number := company.number_in_scope(b, "score.reads-number"):
        gain = b.name("gain")
        b.emit(Place.BODY, f"{gain} = torch.full((), {number} / 8, device=device)", gain)
        terms.append(f"score * {gain}")
    if b.maybe("score.hides", 0.15):
        terms.append(f'torch.where({TESTS(b, p)}, score, -float("inf"))')
    lines = [*(f"score = {term}" for term in terms[:-1]), f"return {terms[-1]}"]
    name = b.name("score_mod")
    code = f"def {name}(score, b, h, row, col):\n" + indent("\n".join(lines))
    b.define(code, name)
    return name


@TESTS.add(3)
def causal(b: Builder, p: Problem) -> str:
    return "(row >= col)"


@TESTS.add(2)
def after_cache(b: Builder, p: Problem) -> str:
    cached = max(p.keys - p.queries, 1)
    return f"(row + {_changing(b, cached, cached // 2, cached + 3)} >= col)"


@TESTS.add(4)
def threshold(b: Builder, p: Problem) -> str:
    i = _position(b, p)
    return f"({i} {b.pick('<=', '>=', '<', '!=')} {i.inside(b)})"


@TESTS.add(4)
def alike(b: Builder, p: Problem) -> str:
    """The same function of both positions, as in a mask of documents, chunks or strides."""
    i = STEPS(b, p, _derived(b, p, Index("AT", 0, max(p.queries, p.keys) - 1)))
    of_row, of_col = (i.code.replace("AT", index) for index in ("row", "col"))
    return f"({of_row} {b.pick('==', '==', '>=')} {of_col})"


@TESTS.add(1.5)
def padding(b: Builder, p: Problem) -> str:
    index = b.pick("col", "col", "row")
    lengths = [p.size(index) * b.pick(1, 2, 3, 4) // 4 for _ in range(p.batch)]
    return f"({index} < {_captured(b, 'lengths', f'torch.tensor({lengths}, device=device)')}[b])"


@TESTS.add(1)
def listed(b: Builder, p: Problem) -> str:
    indices = b.pick("col", "row col", "b col", "h col").split()
    flags = f"{company.values(tuple(map(p.size, indices)), company.seed(b))} > -2"
    return f"{_captured(b, 'visible', flags)}[{', '.join(indices)}]"


def mask_mod(b: Builder, p: Problem) -> tuple[str, str]:
    """Source for a new `mask_mod`, and for all the tests that it makes."""
    tests = [TESTS(b, p) for _ in turns(b, 1, 1, 2, 3)]
    joint = b.pick("&", "|")
    apart = len(tests) > 1 and b.maybe("mask.combined", 0.3)
    names = []
    for body in tests if apart else [f" {joint} ".join(tests)]:
        names.append(name := b.name("mask_mod"))
        b.define(f"def {name}(b, h, row, col):\n    return {body}", name, latest=Place.SETUP)
    combined = f"{'and' if joint == '&' else 'or'}_masks({', '.join(names)})"
    return combined if apart else names[0], " ".join(tests)
