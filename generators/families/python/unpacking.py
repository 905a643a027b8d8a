"""Assignments and loops whose targets take a value apart, as model code does with shapes."""

import itertools
from collections.abc import Iterator

from generators.builder import Builder
from generators.families.events import act
from generators.features import statement

_SEQUENCES = {
    "tuple": "({items},)",
    "list": "[{items}]",
    "generator": "(n for n in [{items}])",
    "deque": "collections.deque([{items}])",
}
_OF_NUMBERS = {
    "shape": "{t}.new_zeros([{items}]).shape",
    "range": "range({count})",
    "dict": "dict.fromkeys([{items}])",
    "rows": "{t}.new_tensor([{items}])",
    "chunks": "{t}.new_tensor([{items}]).split(1)",
}
_PLACES = {
    "assignment": "{targets} = {value}",
    "loop": "for {targets} in [{value}]:\n    pass",
    "chained": "whole = {targets} = {value}",
}


def _pattern(b: Builder, t: str, numbers: Iterator[int], depth: int) -> tuple[str, str, list[str]]:
    """Targets, a value that fits them, and the names that they bind."""
    targets, items, names, flat = [], [], [], True
    count = b.pick(2, 3, 3, 4)
    star = b.pick(*range(count)) if b.maybe("unpacked.starred", 0.6) else None
    for position in range(count):
        with b.inside(b.ask("target")):
            if position != star and depth and b.maybe("unpacked.nested", 0.15):
                inner, value, bound = _pattern(b, t, numbers, depth - 1)
                targets.append(f"({inner})")
                items.append(value)
                names += bound
                flat = False
                continue
            names.append(b.name("part"))
            targets.append("*" * (position == star) + names[-1])
            items += map(str, itertools.islice(numbers, b.pick(0, 1, 2) if position == star else 1))
    form = b.variant("unpacked-from", _SEQUENCES | (_OF_NUMBERS if flat else {}), 0.7)
    return ", ".join(targets), form.format(t=t, items=", ".join(items), count=len(items)), names


@statement("wrappers", 2)
def unpack(b: Builder) -> None:
    """Bind several names at once, and show what each one got."""
    t = b.plain_tensor(most=200)
    targets, value, names = _pattern(b, t.name, itertools.cycle(range(1, 8)), 2)
    line = b.variant("unpacked-in", _PLACES, 0.3).format(targets=targets, value=value)
    act(b, f"{line}\n{{r}} = {', '.join(names)}", "ValueError")
    b.observe(f"{t} + 1")
