"""The choices that hold for a whole graph, such as sizes and dtype, and its new arguments."""

import collections
import math
import random
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

from generators.builder import require
from generators.layouts import layout_weight, layouts
from generators.tensors.model import (
    GRADIENT,
    Given,
    Request,
    Role,
    Shape,
    Size,
    Style,
    Suffix,
    Value,
    VaryingSize,
    most,
    on_call,
)

if TYPE_CHECKING:
    from generators.tensors.graph import Graph

T = TypeVar("T")


_SMALL_SIZES = {2: 3, 3: 4, 4: 4, 5: 3, 6: 3, 7: 2, 8: 3, 9: 2, 12: 2, 16: 1.5, 17: 1, 33: 1}
# Each is past a threshold of Inductor: a looped reduction (64 across rows, 1024 along them), a
# split reduction or scan (8192), tiling, or padded strides (1024).
_LARGE_SHAPES = (
    *((3, 1031), (2, 2050), (5, 1025), (131, 37), (67, 129), (300, 5), (9001,), (2, 16411)),
    *((2, 4100), (3, 5003)),
    *((3, 67, 35), (2, 3, 1100), (2, 5, 23, 47), (70, 70), (4, 1024), (20000,)),
)
_LONG_SIZES = 67, 130, 257, 300, 1031, 2050, 4100
"""One of these gives a kernel several blocks, or a reduction a loop, and costs no more time."""
_HUGE_SHAPES = (
    *(
        (1031, 515),
        (5, 100003),
        (40001, 33),
        (8300, 3),
        (1_000_003,),
        (8, 67, 1025),
        (4, 45, 67, 67),
    ),
    *((5632, 1024), (4100, 1280), (2048, 768)),
)
_DTYPES = {"float32": 20, "float64": 1.5, "float16": 2, "bfloat16": 2}
_INTEGERS = {"int64": 5, "int32": 3, "int16": 0.4, "int8": 0.7, "uint8": 0.7}
_NON_FINITE = (("nans", "math.nan"),) * 2 + (
    ("infinities", "math.inf"),
    ("infinities", "-math.inf"),
)
_DOMAINS = {
    "": "{}",
    "positive": "({}.abs() + 1)",
    "nonzero": "({} * 4 + 1)",
    "probability": "({} / 16 + 0.5)",
    "signs": "({}.gt(0) * 2 - 1)",
}


def sample(shape: Shape, dtype: str, seed: int, call: int, helper: str = "small_values") -> str:
    """Source for a tensor of exact values, the same on every device."""
    made = "int64" if dtype in ("bool", "uint8") else dtype
    typed = "" if made == "float32" else f", torch.{made}"
    suffix = {"bool": ".gt(0)", "uint8": ".abs().byte()"}.get(dtype, "")
    return f"{helper}({on_call(shape, call)}, {seed}, device{typed}){suffix}"


class Scene:
    """The draws that all of a graph's proposals share."""

    def __init__(self, request: Request, graph: "Graph") -> None:
        style, gpu = request.style, request.gpu
        self.graph, self.style, self.calls = graph, style, request.calls
        self.gpu = gpu
        self.random = random.Random(request.key)
        self.visible: list[str] = []
        """The values that a line may take as operands, oldest first."""
        self.unread: set[str] = set()
        self.shared: set[str] = set()
        """The arguments that become visible once a line reads them."""
        self.favoured: frozenset[str] = frozenset()
        self.write_next = ""
        """The value that the next line should write to, if the last one prepared for that."""
        start = random.Random(request.rotation.key).random()
        self.turn = int(start * 10**6) + request.rotation.turn * max(style.lengths)
        """Counts the lines that are tried, on from those of the rotation's earlier graphs."""
        self.differentiated = (start + request.rotation.turn * math.sqrt(2)) % 1 < style.gradients
        self.dtype = self.pick(*_DTYPES) if style.is_about_dtypes else self.weighted(_DTYPES)
        self._names: collections.Counter[str] = collections.Counter()
        # Equal sizes let operators meet, buffers be reused, and a mixed-up dimension go unrefused.
        sizes = [self.weighted(_SMALL_SIZES) for _ in range(self.pick(2, 3, 5, 5))]
        self._sizes: list[Size] = [*(sizes * 3)[:5]]
        self._room = 200 if style.plain else 700
        """About how many elements a new argument has at most."""
        if not style.plain and self.chance(style.long):
            self._sizes[-1] = long = self.pick(*_LONG_SIZES)
            self._room = 9000 if style.long > Style.long else max(4000, 2 * long)
        self._large: Shape = self.pick(*_HUGE_SHAPES if gpu and self.chance(0.5) else _LARGE_SHAPES)
        if self.chance(style.varying):
            self._sizes[0] = self._sizes[1] = self._varying(most(self._sizes[0]))
            dim = self.between(0, len(self._large) - 1)
            varying = self._varying(most(self._large[dim]))
            self._large = (*self._large[:dim], varying, *self._large[dim + 1 :])

    def pick(self, *options: T) -> T:
        require(options)
        return self.random.choice(options)

    def weighted(self, options: dict[T, float] | dict[T, int]) -> T:
        require(options)
        return self.random.choices(list(options), list(options.values()))[0]

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def between(self, low: int, high: int) -> int:
        require(low <= high)
        return self.random.randint(low, high)

    def name(self, stem: str) -> str:
        self._names[stem] += 1
        return f"{stem}{self._names[stem]}"

    def find(self, fits: Callable[[Value], object]) -> Value | None:
        """A value in scope. Recent and unread ones are likelier, so that data flows on."""
        weights = {}
        for age, name in enumerate(reversed(self.visible)):
            value = self.graph.values[name]
            if fits(value):
                weight = (3 if name in self.unread else 1) / (2 + age)
                weights[name] = weight / (8 if value.constant or value.count < 3 else 1)
        return self.graph.values[self.weighted(weights)] if weights else None

    def _varying(self, size: int) -> VaryingSize:
        """Sizes near this one, or across a bound at which the compiler specializes."""
        if self.style.large:
            others = [size // 2 + 1, size + 7, self.pick(9, 60, 1000, size - 1)]
            others = [other for other in others if 1 < other < size + 8] or [size + 1]
        else:
            others = [size + 1, size + self.pick(2, 3, 8), self.pick(1, 2 * size, size + 4)]
            # What holds only by chance when a graph is compiled must not be built into it.
            others += [other for other in map(most, self._sizes[2:4]) if other != size]
        self.random.shuffle(others)
        return VaryingSize((size, *others * self.calls)[: self.calls])

    def size(self) -> Size:
        """One of the sizes that the graph's arguments have."""
        return self.pick(*self._sizes)

    def shape(self, ranks: tuple[int, int]) -> Shape:
        """A shape for a new argument, of sizes that others in this graph have too."""
        if self.style.large and ranks[0] <= len(self._large) <= ranks[1]:
            return self._large
        shares = {0: 0.3, 1: 1.5, 2: 8, 3: 5, 4: 2, 5: 0.2}
        rank = self.weighted({n: share for n, share in shares.items() if ranks[0] <= n <= ranks[1]})
        shape = [self.size() if self.chance(0.94) else 1 for _ in range(rank)]
        if rank and self._sizes[-1] in _LONG_SIZES and self.chance(max(0.5, self.style.long)):
            shape[self.between(0, rank - 1)] = self._sizes[-1]
        for dim in range(rank):  # leading dimensions give way, as batches and channels
            if math.prod(map(most, shape)) > self._room:
                shape[dim] = self.pick(2, 3)
        if shape and not self.style.plain and self.chance(0.015):
            shape[self.between(0, rank - 1)] = 0
        return tuple(shape)

    def any_dtype(self, kinds: str) -> str:
        kind = self.weighted(
            {k: share for k, share in (("f", 16), ("i", 3), ("b", 1)) if k in kinds}
        )
        if kind == "f":
            return self.dtype if self.chance(0.88) else self.weighted(_DTYPES)
        return "bool" if kind == "b" else self.weighted(_INTEGERS)

    def other_dtype(self, dtype: str) -> str:
        """A dtype of numbers that is not this one."""
        shares = {"float32": 5, "float64": 3, "float16": 2, "bfloat16": 2} | _INTEGERS
        return self.weighted({name: share for name, share in shares.items() if name != dtype})

    def argument(
        self,
        shape: Shape,
        dtype: str,
        *,
        domain: str = "",
        grad: bool = True,
        changing: bool = False,
        non_finite: bool = False,
        written: bool = False,
    ) -> Value:
        """A new argument. A `changing` one has other values on each call.

        `domain` is a key of `_DOMAINS`, `distinct`, or a template for the expression.
        """
        require(math.prod(map(most, shape)) <= self.graph.most_elements)
        self.graph.afford(math.prod(map(most, shape)))
        seed, helper = self.between(1, 99), "small_values"
        if domain == "distinct":
            domain, helper = "", "distinct_values"
        sources = [
            _DOMAINS.get(domain, domain).format(
                sample(shape, dtype, seed + call * changing, call, helper)
            )
            for call in range(self.calls)
        ]
        suffixes: list[Suffix] = []
        grad = grad and self.differentiated and "float" in dtype and self.chance(0.8)
        non_finite = non_finite and not (self.differentiated or self.style.plain)
        if non_finite and "float" in dtype and self.chance(0.15):
            name, fill = self.pick(*_NON_FINITE)
            where = sample(shape, "float32", seed + 50, 0)
            if all(isinstance(size, int) for size in shape):
                suffixes.append((f"data.{name}", f".masked_fill({where} > 3, {fill})"))
        if shape and not written and self.chance(0.25 if changing else 0.1):
            suffixes.append(self._layout(shape))
        if grad:
            suffixes.append((GRADIENT, ".requires_grad_()"))
        return self.given(sources, suffixes, written=written)

    def given(
        self,
        sources: Sequence[str],
        suffixes: Sequence[Suffix] = (),
        *,
        written: bool = False,
    ) -> Value:
        """A new argument, from an expression for each call or one for all."""
        name = self.name("x")
        self.graph.declare(Given(name, Role.ARGUMENT, tuple(sources), tuple(suffixes), written))
        return self.graph.values[name]

    def _layout(self, shape: Shape) -> Suffix:
        sources = layouts(shape)
        name = self.weighted({name: layout_weight(name) for name in sources})
        # Other strides cost a compile, which changing sizes cost anyway. Another offset costs none.
        if self.calls > 1 and self.chance(0.5 if name == "offset" else self.style.varying / 2):
            plain = self.between(0, self.calls - 1)
            return "layout.changing", tuple(sources[name] * (n != plain) for n in range(self.calls))
        return f"layout.{name}", sources[name]

    def layer(self, name: str, source: str, *, written: bool = False) -> Given:
        """A layer whose weights have gradients only if the graph is differentiated."""
        trained = [(GRADIENT, ".requires_grad_()")] * self.differentiated
        frozen = f"{source}.requires_grad_(False)"
        return Given(name, Role.LAYER, (frozen,), tuple(trained), written)
