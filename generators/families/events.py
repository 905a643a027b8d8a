"""What statements with several steps share: a log of events, turns, and actions that may fail."""

from collections.abc import Iterator
from typing import TypeVar

from generators.builder import Builder
from generators.families.breaks import maybe_break
from generators.model import Place
from generators.render import indent

T = TypeVar("T")


def new_log(b: Builder) -> str:
    """A list that outlives the trace and is compared at the end."""
    name = b.name("log")
    b.emit(
        b.variant("log", {"global": Place.MODULE, "argument": Place.ARGUMENT}), f"{name} = []", name
    )
    b.show(name)
    return name


def class_source(header: str, *members: str) -> str:
    """A class statement, of those members that are not empty."""
    return f"class {header}:\n" + indent("\n\n".join(filter(None, members)) or "pass")


def turns(b: Builder, *counts: int) -> Iterator[int]:
    """So many turns. Each but the first is a feature, so that it can be muted alone."""
    for turn in range(b.pick(*counts)):
        if not turn or b.use(f"turn.{turn + 1}"):
            yield turn


def mostly_without(b: Builder, options: dict[str, T], *names: str) -> dict[str, T]:
    """The options, usually without the named ones, which mostly hit one well-known failure."""
    kept = b.chance("seldom", 0.15)
    return {name: option for name, option in options.items() if kept or name not in names}


def act(b: Builder, action: str, errors: str, *writes: str) -> None:
    """Run some lines, and make an output of what they assign to `{r}`, or of their error."""
    seen = b.name("seen")
    lines = action.replace("{r}", seen) if "{r}" in action else f"{action}\n{seen} = None"
    gap = maybe_break(b, "action.after-break", 0.05)
    handler = f"except {errors} as error:\n    {seen} = type(error).__name__"
    b.emit(Place.BODY, f"{gap}try:\n{indent(lines)}\n{handler}", seen, writes=writes)
    b.show(seen)
