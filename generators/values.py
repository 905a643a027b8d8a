"""What the builder knows about the values in scope: their types, and whether they are exact."""

import math
from dataclasses import dataclass, field

from generators.model import Place

SIGNIFICAND = {"bfloat16": 8, "float16": 11, "float32": 24, "float64": 53}
FLOATS = tuple(SIGNIFICAND)
INTEGERS = ("int8", "int16", "int32", "int64")
_LARGEST = {"bool": 1, "int8": 127, "int16": 32767, "float16": 2048, "bfloat16": 2048}


@dataclass(frozen=True)
class Range:
    """Values no larger than `bound`. If `bits` is set, they are multiples of `2 ** -bits`.

    Such values are exact: no order of evaluation changes them, so only they may enter
    comparisons, casts, indices and branches. An infinite bound allows NaN and infinities.
    """

    bound: float
    bits: int | None = 0

    @property
    def exact(self) -> bool:
        return self.bits is not None

    @property
    def wild(self) -> bool:
        return not math.isfinite(self.bound)

    def __add__(self, other: "Range") -> "Range":
        return Range(self.bound + other.bound, (self | other).bits)

    def __mul__(self, other: "Range") -> "Range":
        bits = None if self.bits is None or other.bits is None else self.bits + other.bits
        return Range(max(self.bound, 1) * max(other.bound, 1), bits)

    def __or__(self, other: "Range") -> "Range":
        bits = None if self.bits is None or other.bits is None else max(self.bits, other.bits)
        return Range(max(self.bound, other.bound), bits)

    def rounded(self) -> "Range":
        return Range(self.bound, None)

    def held_in(self, dtype: str) -> "Range":
        """These values after they are stored in a tensor."""
        if dtype not in FLOATS:
            return Range(1 if dtype == "bool" else self.bound)
        fits = self.bits is not None and self.bound * 2**self.bits <= 2 ** SIGNIFICAND[dtype]
        return self if fits else self.rounded()

    def overflows(self, dtype: str) -> bool:
        """Whether values could leave the dtype, or grow until they drown all that is added."""
        return not (self.wild and dtype in FLOATS) and self.bound > _LARGEST.get(dtype, 100_000)


WILD = Range(math.inf, None)


@dataclass(frozen=True)
class Dim:
    """A dimension. Equal labels mean equal sizes on every call, and none exceeds `most`."""

    label: str
    most: int


ONE = Dim("1", 1)
Shape = tuple[Dim, ...]


def broadcast(a: Shape, b: Shape) -> Shape | None:
    """The shape of a pointwise result, or None if the shapes may not fit."""
    rank = max(len(a), len(b))
    pairs = list(zip((ONE,) * (rank - len(a)) + a, (ONE,) * (rank - len(b)) + b, strict=True))
    if any(x != y and ONE not in (x, y) for x, y in pairs):
        return None
    return tuple(y if x == ONE else x for x, y in pairs)


def promote(a: str, b: str) -> str:
    """The dtype of a pointwise result of two tensors that both have dimensions."""
    if {a, b} == {"float16", "bfloat16"}:
        return "float32"
    return max(a, b, key=("bool", *INTEGERS, *FLOATS).index)


@dataclass(frozen=True)
class Value:
    """A name in scope. It prints as that name."""

    name: str
    place: Place = field(default=Place.BODY, kw_only=True)

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Tensor(Value):
    dtype: str
    shape: Shape
    range: Range
    base: str = ""
    """The tensor whose memory it may share."""
    grad: bool = False

    @property
    def kind(self) -> str:
        """`f`, `i` or `b`."""
        return "f" if self.dtype in FLOATS else self.dtype[0]

    @property
    def count(self) -> int:
        """The most elements that it has."""
        return math.prod(dim.most for dim in self.shape)


@dataclass(frozen=True)
class Number(Value):
    kind: str
    """`float`, `int` or `bool`."""
    range: Range
    unbacked: bool = False
    """Read from a tensor, so the compiler cannot branch on it."""


@dataclass(frozen=True)
class Function(Value):
    """A callable of one value. Its result is within `gain` times the argument's size plus one."""

    gain: Range
    takes: str = "any"
    """`any`, `tensor`, or `int` for cached functions, whose arguments must hash by value."""
    pure: bool = True
    named: bool = True
    """Whether it has `__name__`."""
    wrapper: bool = False
    """Whether it has `__wrapped__`."""
