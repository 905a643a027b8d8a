"""The terms in which a fix is written.

A place is `FILE:FUNCTION`, as in `torch/_inductor/ir.py:FallbackKernel.__init__`. The function may
be a method, or lie inside another. An anchor is a short piece of its source that occurs there just
once, and any run of white space in it matches any other.

New code says when it changes what torch does: by the statement `acts()`, or by wrapping a
condition, as in `if acts(size == 1):`, which counts when it is true. Code that Dynamo traces, such
as `torch._numpy`, may use only the statement.
"""

import enum
import inspect
import textwrap
from dataclasses import dataclass


class Kind(enum.Enum):
    """What an edit does. Each is described at the function of the same name."""

    REPLACE = enum.auto()
    BEFORE = enum.auto()
    AFTER = enum.auto()
    FIRST = enum.auto()
    ADD = enum.auto()
    NEEDS = enum.auto()
    UNLESS = enum.auto()


@dataclass(frozen=True)
class Edit:
    """One change to a function, or one condition on its source."""

    kind: Kind
    place: str
    anchor: str = ""
    code: str = ""

    @property
    def file(self) -> str:
        return self.place.partition(":")[0]


@dataclass(frozen=True)
class OneOf:
    """Lists of edits for different releases. The first that fits is taken."""

    forms: tuple[tuple[Edit, ...], ...]


@dataclass(frozen=True)
class Fix:
    """The cure for one bug. It applies only if all of its parts fit."""

    name: str
    summary: str
    parts: tuple[Edit | OneOf, ...]
    declines: bool
    """Whether it only keeps the compiler away from the code, which then runs in eager mode."""


FIXES: dict[str, Fix] = {}
"""By name. Importing `oracles.fixes.library` fills it."""


def fix(name: str, summary: str, *parts: Edit | OneOf, declines: bool = False) -> None:
    """Declare a fix. Its name is the id of the bundled bug that it cures."""
    assert name not in FIXES, name
    FIXES[name] = Fix(name, " ".join(inspect.cleandoc(summary).split()), parts, declines)


def replace(place: str, anchor: str, code: str) -> Edit:
    """Put code in place of the anchor. Further lines are indented as the anchor's line is."""
    return Edit(Kind.REPLACE, place, anchor, _dedented(code))


def before(place: str, anchor: str, code: str) -> Edit:
    """Put statements before the innermost statement in which the anchor starts."""
    return Edit(Kind.BEFORE, place, anchor, _dedented(code))


def after(place: str, anchor: str, code: str) -> Edit:
    """Put statements after that statement, and after its block if it has one."""
    return Edit(Kind.AFTER, place, anchor, _dedented(code))


def first(place: str, code: str) -> Edit:
    """Put statements at the start of the function."""
    return Edit(Kind.FIRST, place, code=_dedented(code))


def add(place: str, code: str) -> Edit:
    """Add one undecorated function to a class, or to a module if the place is just its file."""
    return Edit(Kind.ADD, place, code=_dedented(code))


def needs(place: str, text: str = "") -> Edit:
    """The fix fits only if this function, class or file is there, and has the text."""
    return Edit(Kind.NEEDS, place, text)


def unless(place: str, text: str = "") -> Edit:
    """A torch that has this function, class or file with the text does not have the bug."""
    return Edit(Kind.UNLESS, place, text)


def one_of(*forms: Edit | list[Edit]) -> OneOf:
    """Alternatives for different releases, the newest first."""
    return OneOf(tuple((form,) if isinstance(form, Edit) else tuple(form) for form in forms))


def _dedented(code: str) -> str:
    return textwrap.dedent(code).strip("\n").rstrip()
