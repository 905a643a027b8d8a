"""The builder: adds steps to a program, and knows which typed values are in scope."""

import collections
import contextlib
import copy
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from generators.choices import Choices
from generators.inductor_options import Device, Has
from generators.model import STATEMENT_GAP, Place, Sort, Step, mentions
from generators.plugins import Operation
from generators.values import Dim, Function, Number, Range, Tensor, Value

V = TypeVar("V", bound=Value)

_SORTS = {Tensor: Sort.TENSOR, Number: Sort.NUMBER, Function: Sort.FUNCTION}


class Unsuitable(Exception):
    """A feature does not fit the values at hand. Its steps are taken back."""


def require(condition: object) -> None:
    if not condition:
        raise Unsuitable


@dataclass(frozen=True)
class OperatorRotation:
    """A program's place among consecutive programs that share out the tensor operators.

    Independent draws would leave many operators out of a short campaign, and repeat others.
    """

    key: str
    """Seeds the order of the operators. The programs that share them out have the same key."""
    turn: int
    """How many of those programs come before this one."""


@dataclass(frozen=True)
class Frame:
    """The properties of a whole program that are drawn before its first statement."""

    families: frozenset[str]
    backend: str
    calls: int
    sizes: tuple[tuple[int, int], ...]
    """Rows and columns of the inputs on each call."""
    first_turn: int
    operations: tuple[Operation, ...] = ()
    """Those that plugins register."""
    device: Device = Device.EMULATED
    rotation: OperatorRotation = OperatorRotation("", 0)
    route: str = "compile"

    @property
    def gpu(self) -> bool:
        return self.device is Device.CUDA

    @property
    def exports(self) -> bool:
        """Whether the program is exported, which is for inference."""
        return self.route in ("export", "aoti")

    @property
    def rows(self) -> Dim:
        return Dim("rows", max(rows for rows, _ in self.sizes))

    @property
    def columns(self) -> Dim:
        return Dim("columns", max(columns for _, columns in self.sizes))

    def dim(self, by_call: Sequence[int]) -> Dim:
        """The dimension that has these sizes on the calls."""
        for dim in (self.columns, self.rows):
            if self.by_call(dim) == tuple(by_call):
                return dim
        numbers = by_call if len(set(by_call)) > 1 else by_call[:1]
        return Dim("/".join(map(str, numbers)), max(by_call))

    def by_call(self, dim: Dim) -> tuple[int, ...] | None:
        """The size of a dimension on each call, if its label tells that."""
        if dim in (self.rows, self.columns):
            return tuple(sizes[dim == self.columns] for sizes in self.sizes)
        numbers = dim.label.split("/")
        if not all(map(str.isdigit, numbers)):
            return None
        return tuple(map(int, numbers * (self.calls // len(numbers))))

    @property
    def may_be_empty(self) -> bool:
        return any(0 in size for size in self.sizes)


@dataclass
class Draft:
    """All that a feature can add, and that is taken back if it turns out unsuitable."""

    steps: list[Step] = field(default_factory=list)
    values: dict[str, Value] = field(default_factory=dict)
    """By the scope that made them, which is the same whatever else is muted."""
    shown: list[str] = field(default_factory=list)
    traits: set[str] = field(default_factory=set)
    """Facts about the whole program: `inexact`, `breaks`, `tunes`, `mutates`, `grad`, `graph`."""
    names: collections.Counter[str] = field(default_factory=collections.Counter)
    options: dict[str, str] = field(default_factory=dict)
    """By feature, entries for the `options` of `compile` that lines ask for, as source."""
    contents: Has = Has.NOTHING
    """What the tensor graphs have that options of Inductor can act on."""
    gpu_memory: int = 0
    """The GiB that huge tensors take."""

    def copy(self) -> "Draft":
        return Draft(*map(copy.copy, vars(self).values()))


class Builder(Choices):
    """A program under construction. Each statement gets it, to draw choices and add steps."""

    frame: Frame

    def __init__(
        self, key: str, muted: frozenset[str], favoured: frozenset[str] = frozenset()
    ) -> None:
        super().__init__(key, muted, favoured)
        self.draft = Draft()

    @contextlib.contextmanager
    def attempt(self) -> Iterator[None]:
        """Take back all that a block did if it raises `Unsuitable`, and carry on after it."""
        draft, drawn = self.draft.copy(), len(self.drawn)
        try:
            yield
        except Unsuitable:
            self.draft = draft
            del self.drawn[drawn:]

    def name(self, stem: str) -> str:
        """A new name."""
        self.draft.names[stem] += 1
        return f"{stem}{self.draft.names[stem]}"

    def avoid_names(self, source: str) -> None:
        """Make no name that this foreign source uses."""
        for name in mentions(source):
            stem = name.rstrip("0123456789")
            self.draft.names[stem] = max(self.draft.names[stem], int(name[len(stem) :]))

    def note(self, trait: str) -> None:
        self.draft.traits.add(trait)

    def has(self, trait: str) -> bool:
        return trait in self.draft.traits

    def emit(self, place: Place, code: str, *defines: str, writes: tuple[str, ...] = ()) -> None:
        """Add a step that defines no typed value."""
        self.draft.steps.append(Step(place, code, defines, writes=writes, statement=self.statement))

    def change(self, call: int, code: str, *writes: str, place: Place = Place.CHANGE) -> None:
        """Add a step before a call, or around it."""
        step = Step(place, code, writes=writes, call=call, statement=self.statement)
        self.draft.steps.append(step)

    def later_call(self) -> int:
        """The number of a call after the first, for this statement's change.

        Statements take turns: a change that recompiles would hide that another lacks its guard.
        """
        turn = self.frame.first_turn + self.statement // STATEMENT_GAP
        return 1 + turn % (self.frame.calls - 1)

    def define(self, code: str, *names: str, latest: Place = Place.BODY) -> Place:
        """Add a definition at module level, in a closure or in the trace, wherever it can stand."""
        place = self.place_for(code, latest)
        self.emit(place, code, *names)
        return place

    def place_of(self, name: str) -> Place:
        """Where a name is defined. Any other word counts as a module-level name."""
        return next((step.place for step in self.draft.steps if name in step.defines), Place.MODULE)

    def earliest_place(self, code: str, ignoring: Sequence[str] = ()) -> Place:
        """The first place at which all that the code names is defined."""
        places = [self.place_of(name) for name in mentions(code) if name not in ignoring]
        needs_scenario = re.search(r"(?<![.\w])(device\b(?!=)|compile\()", code)
        earliest = max([*places, Place.SETUP if needs_scenario else Place.MODULE])
        return Place.SETUP if earliest is Place.ARGUMENT else earliest

    def place_for(self, code: str, latest: Place = Place.BODY, in_trace: float = 0.3) -> Place:
        """A place for a definition, no later than `latest`. `in_trace` is the share of the last."""
        earliest = self.earliest_place(code)
        if re.search(r"^class ", code, re.MULTILINE):  # Dynamo does not trace class statements
            latest = min(latest, Place.SETUP)
        require(earliest <= latest)
        if earliest < Place.BODY <= latest and self.maybe("defined.in-trace", in_trace):
            return Place.BODY
        if earliest < Place.SETUP <= latest and self.maybe("defined.in-closure", 0.25):
            return Place.SETUP
        return earliest

    def add(self, value: V, code: str, *also: str, writes: tuple[str, ...] = ()) -> V:
        """Add the step that defines a typed value, and bring the value into scope."""
        if isinstance(value, Tensor):
            require(not value.range.overflows(value.dtype))
            value = replace(value, range=value.range.held_in(value.dtype))
        if isinstance(value, Number):
            require(not value.range.overflows("float64"))
        if isinstance(value, (Tensor, Number)) and not value.range.exact:
            self.note("inexact")
        defines, sort = (value.name, *also), _SORTS[type(value)]
        self.draft.steps.append(Step(value.place, code, defines, sort, writes, 0, self.statement))
        self.draft.values[self.ask("value")] = value
        return value

    def derive(self, like: V, expression: str, grown: Range, before: str = "") -> V:
        """Add a new tensor or number, of the same type as `like`, in the compiled function."""
        assert isinstance(like, (Tensor, Number))
        name = self.name("t" if isinstance(like, Tensor) else "s")
        value = replace(like, name=name, place=Place.BODY, range=grown)
        if isinstance(value, Tensor):
            value = replace(value, base="")
        return self.add(value, "\n".join(filter(None, [before, f"{name} = {expression}"])))

    def observe(self, expression: str, before: str = "", place: Place = Place.BODY) -> str:
        """Make an expression of any type an output of every call."""
        name = self.name("seen")
        self.emit(place, "\n".join(filter(None, [before, f"{name} = {expression}"])), name)
        self.show(name)
        return name

    def observe_outcome(self, expression: str, errors: str) -> None:
        """Make an output of an expression's value, or of the name of the error that it raises."""
        name = self.name("seen")
        handler = f"except {errors} as error:\n    {name} = type(error).__name__"
        self.emit(Place.BODY, f"try:\n    {name} = {expression}\n{handler}", name)
        self.show(name)

    def show(self, name: str) -> None:
        """Make a name an output. Results that nothing uses are outputs anyway."""
        self.draft.shown.append(name)

    def find(self, sort: type[V], fits: Callable[[V], object] = lambda value: True) -> V:
        """A value in scope, with recent ones preferred so that data flows on."""
        fitting = {
            key: value
            for key, value in self.draft.values.items()
            if isinstance(value, sort) and fits(value)
        }
        require(fitting)
        made_by = {name: step.statement for step in self.draft.steps for name in step.defines}
        weights = [(k, 3.0 ** (made_by[v.name] // STATEMENT_GAP)) for k, v in fitting.items()]
        return fitting[self.ranked(sort.__name__, weights)[0]]

    def forget(self, value: Value) -> None:
        """Take a value out of scope, since what it holds is no longer known."""
        self.draft.values = {k: v for k, v in self.draft.values.items() if v.name != value.name}

    def plain_tensor(self, kinds: str = "f", most: float = 2000) -> Tensor:
        """A tensor of modest, finite values and no gradient."""
        return self.find(Tensor, lambda t: t.kind in kinds and t.range.bound <= most and not t.grad)

    def widen(self, written: Tensor, now: Range) -> tuple[str, ...]:
        """Note that a tensor was written to. Gives every name that shares its memory."""
        root = written.base or written.name
        names = []
        for key, value in self.draft.values.items():
            if isinstance(value, Tensor) and root in (value.name, value.base):
                require(not now.overflows(value.dtype))
                held = (value.range | now).held_in(value.dtype)
                self.draft.values[key] = replace(value, range=held)
                names.append(value.name)
                if not held.exact:
                    self.note("inexact")
        self.note("mutates")
        return tuple(names)
