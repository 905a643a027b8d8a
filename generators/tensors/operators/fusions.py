"""Loops that meet, so that the scheduler has to decide whether they can share a kernel or a buffer.

A line reads its operand in one or two ways, combines what it read, and hands that to a consumer.
Each part is drawn by itself.
"""

from generators.builder import require
from generators.tensors.model import fixed, least
from generators.tensors.proposal import Proposal
from generators.tensors.rules import EXACT, Rules

fusion = Rules("fusions", arithmetic=EXACT, ranks=(1, 4), portable=False)

_REDUCED = ".{sum|amax|amin}({dim}, True)"


def _product(p: Proposal, source: str) -> str:
    width = fixed(p.t.shape[-1])
    require(width <= 33)
    return f"({source} @ {p.new((width, width), domain='({}.sign())')})"


def _read(p: Proposal) -> str:
    """The operand as some loop sees it. The result broadcasts to its shape."""
    is_square = p.t.rank > 1 and p.t.shape[-1] == p.t.shape[-2]
    moved = p.pick(".flip({dim})", ".roll({1|-2}, {dim})", *[".mT"] * is_square)
    ways = [
        "",
        "",
        moved,
        moved,
        _REDUCED,
        _REDUCED,
        ".{sum|amax}({other_dim}, True)",
        ".cumsum({dim})",
        "@",
    ]
    way = p.pick(*ways)
    return _product(p, "{t}") if way == "@" else "{t}" + way


def _combined(p: Proposal) -> str:
    first = _read(p)
    if first.endswith(_REDUCED) and p.chance(0.4):  # loops as many, but of another length
        second = str(p.operand(p.resized(p.scene.size())))
    else:
        second = _read(p) if p.chance(0.5) else p.pick("{u}", "{number}")
    return f"({first} {{+|-|*}} {second})"


@fusion.rule(4)
def loops_meet(p: Proposal) -> str:
    require(least(p.size) > 1)
    combined = _combined(p)
    consumer = p.pick("", _REDUCED, _REDUCED, ".{sum|amax}({dims})", ".cumsum({dim})", "@")
    consumed = _product(p, combined) if consumer == "@" else combined + consumer
    return consumed + p.pick("", "", " + {t}")


@fusion.rule(1.5)
def loops_meet_and_write(p: Proposal) -> str:
    require(least(p.size) > 1 and not p.t.overlaps and p.t.name in p.scene.graph.values)
    p.written = p.t
    return f"{{t}}.{{copy_|copy_|add_}}({_combined(p)})"
