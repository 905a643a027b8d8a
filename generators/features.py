"""Groups of features, of which a generator draws one. Each feature registers itself by name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Concatenate, Generic, ParamSpec, TypeVar

from generators.builder import Builder, Unsuitable, require

P = ParamSpec("P")
R = TypeVar("R")

_ATTEMPTS = 12


class Group(Generic[P, R]):
    """Alternatives with one signature. The first is the plainest: it replaces any that is muted."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.members: dict[str, tuple[float, Callable[Concatenate[Builder, P], R]]] = {}

    def add(
        self, weight: float = 1.0, name: str = ""
    ) -> Callable[[Callable[Concatenate[Builder, P], R]], Callable[Concatenate[Builder, P], R]]:
        """Register a function, under its own name unless another is given."""

        def register(
            function: Callable[Concatenate[Builder, P], R],
        ) -> Callable[Concatenate[Builder, P], R]:
            label = name or _label(function)
            assert f"{self.name}.{label}" not in self.members
            self.members[f"{self.name}.{label}"] = weight, function
            return function

        return register

    def __call__(self, b: Builder, /, *args: P.args, **kwargs: P.kwargs) -> R:
        """Run one member that suits the values at hand."""
        plain = next(iter(self.members))
        scope = b.ask(self.name)
        weights = [(name, weight) for name, (weight, _) in self.members.items()]
        order = (name for name in b.ranked(self.name, weights) if name == plain or b.in_swarm(name))
        for _, name in zip(range(_ATTEMPTS), order, strict=False):
            with b.attempt(), b.inside(scope):
                require(not b.skips(name))
                chosen = name if name == plain or b.use(name) else plain
                b.forget_questions()
                return self.members[chosen][1](b, *args, **kwargs)
        raise Unsuitable


@dataclass(frozen=True)
class Statement:
    """Something that a program does. A muted one is left out; one of no weight is not drawn."""

    name: str
    family: str
    weight: float
    build: Callable[[Builder], object]


STATEMENTS: dict[str, Statement] = {}


def statement(
    family: str, weight: float, name: str = ""
) -> Callable[[Callable[[Builder], R]], Callable[[Builder], R]]:
    """Register a function as a statement of a family, which `--focus` can then name."""

    def register(function: Callable[[Builder], R]) -> Callable[[Builder], R]:
        full = f"{family}.{name or _label(function)}"
        STATEMENTS[full] = Statement(full, family, weight, function)
        return function

    return register


def _label(function: Callable[..., object]) -> str:
    return function.__name__.replace("_", "-")
