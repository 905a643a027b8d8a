"""One attempt at a line: its first operand, and the holes of its template.

`{a|b|c}` is one of the alternatives, which may have holes themselves. `{name}` is what the
function of that name in `holes.py` draws, and is the same wherever it recurs in the line.
"""

import functools
from collections.abc import Callable, Iterator

from generators.builder import require
from generators.tensors.model import Given, Role, Shape, Size, Traits, Value, least
from generators.tensors.scene import Scene

HOLES: dict[str, Callable[["Proposal"], object]] = {}


class Proposal:
    """A line while a rule writes it: its first operand `t`, and ways to get other operands."""

    def __init__(self, scene: Scene, t: Value, traits: Traits) -> None:
        self.scene, self.t, self.traits = scene, t, traits
        self.pick, self.chance, self.between = scene.pick, scene.chance, scene.between
        self.written: Value | None = None
        """Set by a rule that writes. Other operands then keep clear of that memory."""
        self.feature = ""
        """Set by a rule that stands for many operators."""
        self.options: dict[str, str] = {}
        """Features, each with the options of Inductor that switch on the rewrite in question."""
        self._drawn: dict[str, object] = {}

    def fill(self, template: str) -> str:
        """The template with its holes drawn."""
        text = ""
        for part, is_hole in _parts(template):
            if not is_hole:
                text += part
            elif part in HOLES:
                text += str(self.drawn(part))
            else:
                alternatives = _alternatives(part)
                assert len(alternatives) > 1, f"{part} is no hole"
                text += self.fill(self.pick(*alternatives))
        return text

    def drawn(self, hole: str) -> object:
        if hole not in self._drawn:
            self._drawn[hole] = HOLES[hole](self)
        return self._drawn[hole]

    @functools.cached_property
    def dim(self) -> int:
        """A dimension of `t`, counted from either end."""
        rank = max(self.t.rank, 1)
        long = [dim for dim, size in enumerate(self.t.shape) if least(size) > 1]
        if long and self.scene.style.large and self.chance(0.6):
            long = [max(long, key=lambda dim: least(self.t.shape[dim]))]
        dim: int = self.pick(*long if long and self.chance(0.9) else range(rank))
        return dim - rank * self.chance(0.45)

    @property
    def size(self) -> Size:
        """The size of that dimension."""
        return self.t.shape[self.dim] if self.t.rank else 1

    def resized(self, size: Size) -> Shape:
        """The shape of `t` with another size in that dimension."""
        require(self.t.rank)
        dim = self.dim % self.t.rank
        return (*self.t.shape[:dim], size, *self.t.shape[dim + 1 :])

    def new(self, shape: Shape, dtype: str = "", domain: str = "", *, grad: bool = True) -> Value:
        """A new argument that only this line reads, by default of the dtype of `t`."""
        return self.scene.argument(shape, dtype or self.t.dtype, domain=domain, grad=grad)

    def operand(self, shape: Shape, dtype: str = "") -> Value:
        """A value of this shape: one in scope, or a new argument."""
        dtype = dtype or self.t.dtype
        return self.partner(lambda v: (v.shape, v.dtype) == (shape, dtype), shape, dtype)

    def partner(self, fits: Callable[[Value], object], shape: Shape, dtype: str) -> Value:
        """A value in scope that fits, or a new argument of this shape and dtype."""

        def usable(value: Value) -> object:
            return (
                fits(value)
                and (value.exact or not self.traits.jumps)
                and (value.finite or self.traits.non_finite)
                and (self.written is None or value.memory != self.written.memory)
                and (value not in self._drawn.values() or self.chance(0.1))
                and (value.name != self.t.name or self.chance(0.1))
            )

        if self.chance(0.8) and (found := self.scene.find(usable)):
            return found
        value = self.scene.argument(shape, dtype, non_finite=self.traits.non_finite)
        self.scene.shared.add(value.name)
        return value

    def indices(self, shape: Shape, size: Size, *, negative: bool = False) -> Value:
        """A new argument of indices below a size. Some are repeated."""
        count = least(size)
        require(count)
        wrapped = f"{{}}{f' * {count // 16 + 1}' * (count > 16)} % {count}"
        shifted = f"{{}} % {2 * count} - {count}" if negative and count < 9 else wrapped
        return self.scene.argument(shape, "int64", domain=f"({shifted})", changing=self.chance(0.3))

    def distinct_indices(self, size: Size, count: int = 0) -> Value:
        """A new vector of indices below a size, none of them repeated."""
        count = count or self.between(1, min(least(size), 6))
        require(count <= least(size))
        chosen = self.scene.random.sample(range(least(size)), count)
        return self.scene.given([f"torch.tensor({chosen}, device=device)"])

    def layer(
        self, maker: str, dtype: str = "", *, training: bool | None = None, written: bool = False
    ) -> str:
        """The name of a new `nn.Module` with exact weights, in training or evaluation mode.

        It is `written` if a call changes what the next one gives.
        """
        name, dtype = self.scene.name("layer"), dtype or self.t.dtype
        typed = "" if dtype == "float32" else f", torch.{dtype}"
        source = f"with_weights({self.fill(maker)}, {self.between(1, 99)}, device{typed})"
        if not (self.chance(0.55) if training is None else training):
            source += ".eval()"
        self.scene.graph.declare(self.scene.layer(name, source, written=written))
        return name

    def define(self, stem: str, source: str) -> str:
        """The name of a new class or function, which the source calls `NAME`."""
        name = self.scene.name(stem)
        statement = self.fill(source).replace("NAME", name)
        self.scene.graph.declare(Given(name, Role.DEFINITION, (statement,)))
        return name

    def peek(self, template: str) -> Value:
        """The value of a part of the line, which prints as its source."""
        return self.scene.graph.peek(self.fill(template), self.between(0, 11))

    def about(self, t: Value) -> "Proposal":
        """A proposal for another part of the same line."""
        inner = Proposal(self.scene, t, self.traits)
        inner.written, inner.options = self.written, self.options
        return inner


def hole(function: Callable[[Proposal], object]) -> Callable[[Proposal], object]:
    HOLES[function.__name__.strip("_")] = function
    return function


def _parts(template: str) -> Iterator[tuple[str, bool]]:
    """The text between the outermost holes, and what is inside each."""
    depth = start = 0
    for at, character in enumerate(template):
        depth += (character == "{") - (character == "}")
        if (character, depth) in (("{", 1), ("}", 0)):
            yield template[start:at], character == "}"
            start = at + 1
    yield template[start:], False


def _alternatives(text: str) -> list[str]:
    alternatives = [""]
    for part, is_hole in _parts(text):
        first, *others = [f"{{{part}}}"] if is_hole else part.split("|")
        alternatives[-1] += first
        alternatives += others
    return alternatives
