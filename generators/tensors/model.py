"""What a tensor graph is made of: values, the lines that compute them, and what it is given."""

import enum
import math
from dataclasses import dataclass, field, replace

from generators.builder import OperatorRotation, Unsuitable
from generators.model import mentions

RESULT = "RESULT"
"""Stands for the names that a proposed line assigns to, until it has run."""
FOREIGN = "foreign1"
"""The name of the tensor that a graph takes from another family."""
GRADIENT = "graph.backward"
"""The feature that makes arguments and weights require gradients."""
ALIASING_CHANGES = "graph.aliasing-changes"
"""The feature by which an argument is another part of another argument on each call."""


@dataclass(frozen=True)
class VaryingSize:
    """A size that differs from call to call. It prints as an expression that reads it."""

    by_call: tuple[int, ...]
    expression: str = field(default="", compare=False)

    def __repr__(self) -> str:
        return self.expression


Size = int | VaryingSize
Shape = tuple[Size, ...]


def size_of(by_call: tuple[int, ...], expression: str = "") -> Size:
    return by_call[0] if len(set(by_call)) == 1 else VaryingSize(by_call, expression)


def least(size: Size) -> int:
    return size if isinstance(size, int) else min(size.by_call)


def most(size: Size) -> int:
    return size if isinstance(size, int) else max(size.by_call)


def fixed(size: Size) -> int:
    """The size, for a rule that cannot work with one that varies."""
    if not isinstance(size, int):
        raise Unsuitable
    return size


def on_call(shape: Shape, call: int) -> tuple[int, ...]:
    return tuple(size if isinstance(size, int) else size.by_call[call] for size in shape)


@dataclass(frozen=True)
class Value:
    """What was measured of a tensor, over all calls. It prints as its name."""

    name: str
    dtype: str
    shape: Shape
    bound: float
    """The largest finite magnitude."""
    bits: int | None
    """The elements are multiples of `2 ** -bits`. None if rounding had a part in them."""
    precision: float = 0.0
    """The relative error of the coarsest rounding that had a part."""
    gain: float = 1.0
    """How much the lines since have magnified that error."""
    finite: bool = True
    constant: bool = False
    grad: bool = False
    memory: str = ""
    """The first value that had its storage."""
    overlaps: bool = False
    """Whether it is, or is a view of, a tensor in which several elements share an address."""
    portable: bool = True
    """Whether its strides are the same on every device."""

    def __str__(self) -> str:
        return self.name

    @property
    def exact(self) -> bool:
        return self.bits is not None

    @property
    def kind(self) -> str:
        """`f`, `i` or `b`."""
        return "f" if "float" in self.dtype else "b" if self.dtype == "bool" else "i"

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def count(self) -> int:
        """The most elements that it has."""
        return math.prod(map(most, self.shape))


class Arithmetic(enum.IntEnum):
    """What a line does to the elements."""

    MOVES = enum.auto()
    """Copies, selects or converts them."""
    EXACT = enum.auto()
    """Adds, multiplies or compares them, which is exact as long as the results have few bits."""
    ROUNDS = enum.auto()
    """Anything else. Its results count as rounded even where they happen not to be."""


@dataclass(frozen=True)
class Traits:
    """What running a line cannot show."""

    arithmetic: Arithmetic = Arithmetic.ROUNDS
    jumps: bool = False
    """It is discontinuous, and well defined at its jumps. Its operands must be exact."""
    fragile: bool = False
    """It is not well defined at ties or at its jumps, so the data must keep clear of them."""
    final: bool = False
    """Its results are random or sized by the data, so no line may read them."""
    non_finite: bool = False
    """It is well defined on infinities and NaN."""
    portable: bool = True
    """The strides of its results are the same on every device."""
    precision: float = 0.0
    """The relative error of rounding inside it, if that is coarser than its dtypes show."""
    read_only: bool = False
    """It gives a kind of view through which writes are not defined, overlapping or not."""
    recomputes: bool = False
    """Its backward pass reads its operands again, so no later line may write to them."""

    def __or__(self, other: "Traits") -> "Traits":
        """The traits of a line that does both."""
        return Traits(
            max(self.arithmetic, other.arithmetic),
            self.jumps or other.jumps,
            self.fragile or other.fragile,
            self.final or other.final,
            self.non_finite and other.non_finite,
            self.portable and other.portable,
            max(self.precision, other.precision),
            self.read_only or other.read_only,
            self.recomputes or other.recomputes,
        )


@dataclass(frozen=True)
class Line:
    """One statement of the compiled function."""

    feature: str
    code: str
    traits: Traits
    results: tuple[str, ...] = ()
    written: str = ""
    """The value that it writes to. Such a line has no results."""


class Role(enum.Enum):
    ARGUMENT = enum.auto()
    UNMEASURED = enum.auto()
    """An argument that is no plain tensor, such as a Python number."""
    LAYER = enum.auto()
    """An `nn.Module` that the compiled function closes over."""
    DEFINITION = enum.auto()
    """A class or function at module level."""
    FOREIGN = enum.auto()
    """Stands in for a tensor that another family computes, and whose values are not known."""


Suffix = tuple[str, str | tuple[str, ...]]
"""A feature, and what it appends to an expression: the same on all calls, or a text for each."""


@dataclass(frozen=True)
class Given:
    """Something that is made outside the compiled function."""

    name: str
    role: Role
    sources: tuple[str, ...]
    """An expression for each call. A layer has one for all, and a definition one statement."""
    suffixes: tuple[Suffix, ...] = ()
    written: bool = False
    """Whether its line updates it on the side, as `batch_norm` does its running statistics."""

    @property
    def features(self) -> list[str]:
        moves = (
            self.role is Role.ARGUMENT and mentions(self.sources[0]) and len({*self.sources}) > 1
        )
        return [feature for feature, _ in self.suffixes] + [ALIASING_CHANGES] * bool(moves)

    def without(self, features: frozenset[str]) -> "Given":
        sources = self.sources
        if ALIASING_CHANGES in features.intersection(self.features):
            sources = tuple(f"{source.removesuffix('.clone()')}.clone()" for source in sources)
        suffixes = tuple(pair for pair in self.suffixes if pair[0] not in features)
        return replace(self, sources=sources, suffixes=suffixes)

    def statement(self, call: int, template: str = "{}") -> str:
        """The template converts the value, before that is made to require a gradient."""
        if self.role is Role.DEFINITION:
            return self.sources[0]
        source = self.sources[min(call, len(self.sources) - 1)]
        source += "".join(s if isinstance(s, str) else s[call] for _, s in self.suffixes)
        source = source.replace(".requires_grad_(False).requires_grad_()", "")
        plain = source.removesuffix(".requires_grad_()")
        return f"{self.name} = {template.format(plain)}{source[len(plain) :]}"


@dataclass(frozen=True)
class Sketch:
    """A finished graph, with no tensors in it."""

    givens: tuple[Given, ...]
    lines: tuple[tuple[int, Line], ...]
    """Each with its number, which stays the same when others are muted."""
    values: dict[str, Value]
    shown: frozenset[str]
    """The results that are outputs even if a line reads them, and the arguments to look at."""
    options: tuple[tuple[str, str], ...] = ()
    """Features, each with the options of Inductor without which some line's rewrite is off."""


@dataclass(frozen=True)
class Style:
    """A kind of graph."""

    lengths: tuple[int, ...]
    groups: tuple[tuple[str, float], ...]
    """The share of each group of rules."""
    gradients: float = 0.0
    """The share of such graphs that are differentiated."""
    varying: float = 0.0
    """The share whose sizes change from call to call, which takes far longer to compile."""
    views: float = 0.0
    """The share of lines before which a view is taken of their first operand."""
    numbers: float = 0.0
    """The share of lines in which a literal becomes an argument that changes from call to call."""
    is_about_dtypes: bool = False
    """Whether every float dtype is as likely as float32, and most operators promote."""
    even: bool = False
    """Whether rare rules come nearly as often as common ones. A group's share is then a factor."""
    long: float = 0.3
    """The share in which one size is long enough for several blocks."""
    large: bool = False
    symbolic: bool = False
    """Whether it may be compiled for any sizes even if none of them changes."""
    subclassed: bool = False
    """Whether the arguments are of a tensor subclass."""
    plain: bool = False
    """Whether to keep to small, finite arguments that are never written to."""


@dataclass(frozen=True)
class Foreign:
    """A tensor that another family has computed, and from which the graph goes on."""

    shape: Shape
    dtype: str
    bound: float


@dataclass(frozen=True)
class Request:
    """All that a graph depends on."""

    key: str
    style: Style
    calls: int
    gpu: bool
    rotation: OperatorRotation
    foreign: Foreign | None = None
    favoured: frozenset[str] = frozenset()
