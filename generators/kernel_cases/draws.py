"""Draws the calls of an operation: sizes at the edges of its blocks, dtypes, layouts and values."""

import random
from collections.abc import Mapping
from dataclasses import dataclass, field

from generators.kernel_cases.call import (
    GRADIENT_LAYOUTS,
    VALUES,
    Argument,
    Call,
    elements,
    shape_of,
)
from generators.layouts import layouts
from generators.plugins import ConstantInput, NumberInput, Operation, TensorInput
from generators.values import FLOATS

FIRST_REACH, LAST_REACH = 128, 1 << 17
"""The last is twice the largest block with which libraries launch."""
_MOST_ELEMENTS = 1 << 19
_SMALL = 1, 2, 2, 3, 3, 4, 5, 7
_ALWAYS_QUICK, _MEDIUM = 16, 128
_TRIES = 20


@dataclass(frozen=True)
class Knowledge:
    """What the earlier calls of an operation have shown."""

    blocks: frozenset[int] = frozenset()
    configs: int = 1
    reach: Mapping[str, int] = field(default_factory=dict)
    """For each open size, about how large it can be before a call is slow."""
    contiguous: frozenset[int] = frozenset()
    """The positions of further inputs to keep so. -1 stands for the incoming gradient."""


def open_sizes(operation: Operation) -> list[str]:
    """The named sizes whose values the registration does not list."""
    return [name for name in operation.size_names if name not in operation.sizes]


def edges(blocks: frozenset[int], most: int) -> list[int]:
    """The sizes at which a block is just full, or just not, the first few times."""
    near = {n * block + step for block in blocks for n in (1, 2, 3) for step in (-1, 0, 1)}
    return sorted(size for size in near if 1 <= size <= most)


def choices_of(wanted: NumberInput | ConstantInput) -> list[object]:
    """The values that an argument is given, the plainest first."""
    if isinstance(wanted, ConstantInput):
        return list(wanted.one_of)
    kind = int if wanted.number == "int" else float
    usual = (2, 1, 3, 7, 0, -1) if kind is int else (0.5, 1.0, 2.0, 0.3, -1.5)
    low, high = wanted.min, wanted.max
    near = [end + step for end in (low, high) if end is not None for step in (0, 1, -1)]
    near += [(low + high) / 2] if low is not None and high is not None else []
    numbers = dict.fromkeys(map(kind, (*usual, *near)))
    inside = [n for n in numbers if (low is None or n >= low) and (high is None or n <= high)]
    return [*inside] if inside else [low]


def plainest(operation: Operation, size: int) -> Call:
    """The call with the first of every choice, and all its gradients."""
    sizes = {name: min(operation.sizes.get(name, [size])) for name in operation.size_names}
    if not elements(operation, sizes):
        sizes |= dict.fromkeys(open_sizes(operation), 1)  # which a registration has to allow
    arguments: list[Argument] = []
    for wanted in operation.inputs:
        if isinstance(wanted, TensorInput):
            dtype = dtypes_of(wanted, arguments)[0]
            arguments.append(Argument(dtype, requires_grad=_has_gradient(operation, dtype)))
        else:
            arguments.append(Argument(value=choices_of(wanted)[0]))
    return Call(sizes, tuple(arguments))


def dtypes_of(wanted: TensorInput, earlier: list[Argument]) -> tuple[str, ...]:
    """Those that it may have, after these earlier arguments."""
    return wanted.dtypes or (earlier[0].dtype if earlier else "float32",)


def draw(operation: Operation, seed: int, index: int, known: Knowledge) -> Call:
    """The configs take turns, and all else is left to chance."""
    if not index:
        return plainest(operation, 3)
    chance = random.Random(f"{seed}/{operation.launcher}/{index}")
    tried = (_sizes(operation, chance, known) for _ in range(_TRIES))
    least = plainest(operation, 3).sizes
    most = max(_MOST_ELEMENTS, 4 * elements(operation, least))
    sizes = next((s for s in tried if 0 < elements(operation, s) <= most), least)
    gradients, strided = chance.choice((0, 0.5, 1, 1, 1)), chance.random() < 0.4
    arguments: list[Argument] = []
    for position, wanted in enumerate(operation.inputs):
        if not isinstance(wanted, TensorInput):
            arguments.append(Argument(value=chance.choice(choices_of(wanted))))
            continue
        dtypes = dtypes_of(wanted, arguments)
        follows = arguments and arguments[0].dtype in dtypes and chance.random() < 0.75
        dtype = arguments[0].dtype if follows else chance.choice(dtypes)
        free = strided and not wanted.contiguous and position not in known.contiguous
        names = _usable(operation, layouts(shape_of(wanted, sizes))) if free else []
        layout = chance.choice(names) if names and chance.random() < 0.7 else ""
        requires_grad = _has_gradient(operation, dtype) and chance.random() < gradients
        arguments.append(Argument(dtype, layout, requires_grad))
    backward = any(given.requires_grad for given in arguments) or operation.make_inputs
    varies = backward and -1 not in known.contiguous and chance.random() < 0.4
    return Call(
        sizes,
        tuple(arguments),
        values=chance.choice(["normal"] * 3 + list(VALUES)),
        gradient_layout=chance.choice(_usable(operation, GRADIENT_LAYOUTS)) if varies else "",
        config=index % known.configs,
        seed=chance.randrange(1000),
    )


def _usable(operation: Operation, named: Mapping[str, str]) -> list[str]:
    """Without a reference an operation may need contiguous inputs, and overrun an expanded one."""
    return [name for name in named if operation.reference or name != "expanded"]


def _has_gradient(operation: Operation, dtype: str) -> bool:
    return dtype in FLOATS and operation.differentiable is not False


def _sizes(operation: Operation, chance: random.Random, known: Knowledge) -> dict[str, int]:
    """One open size may be long, and most of the others are small."""
    sizes = {name: chance.choice(allowed) for name, allowed in operation.sizes.items()}
    names = open_sizes(operation)
    long = chance.choice(names) if names else None
    far = chance.random()
    narrow = far < 0.45 and chance.random() < 0.8  # or the time would be that of their product
    for name in names:
        reach = known.reach.get(name, FIRST_REACH)
        way = far if name == long else 1.0 if narrow else chance.random()
        if name == long and way < 0.2:
            sizes[name] = chance.choice((reach + 1, reach, chance.randint(reach // 2, reach)))
        elif name == long or way < 0.3:
            most = reach if name == long and way < 0.45 else max(reach // 8, _ALWAYS_QUICK)
            most = (most if name == long else min(most, _MEDIUM)) + 1
            anywhere = round(most ** chance.random())
            at_edges = edges(known.blocks, most)
            sizes[name] = (
                chance.choice(at_edges) if at_edges and chance.random() < 0.6 else anywhere
            )
        else:
            sizes[name] = chance.choice(_SMALL[:4] if narrow else _SMALL)
    return sizes
