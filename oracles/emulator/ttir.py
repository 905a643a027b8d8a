"""A parser for the printed form of TTIR, as Triton 3.5 to 3.9 write it.

Triton's Python bindings do not expose constants or most attributes, so the text is the only
complete view of a module. It has one operation a line, and braces that end a line open a region.
"""

import functools
import re
from dataclasses import dataclass, field

from oracles.emulator.errors import EmulatorLimit

_VALUE = re.compile(r"%[\w$.-]+(?:#\d+)?")
_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
_RESULTS = re.compile(r"((?:%[\w$.-]+(?::\d+)?(?:, )?)+) = ")
_SHAPED = re.compile(r"<((?:\d+x)*)(?:!tt\.ptr<)?(\w+)")
_PLACE = re.compile(r"^(#loc\d*) = loc\((.*)\)$", re.MULTILINE)
_LABEL = re.compile(r"(\^\w+)(?:\(([^)]*)\))?")


@dataclass(frozen=True)
class Type:
    """A scalar or block type. For pointers and descriptors, `element` is what they point to."""

    shape: tuple[int, ...]
    element: str


@dataclass
class Block:
    """Straight-line operations, entered with one value for each parameter."""

    parameters: list[str] = field(default_factory=list)
    ops: list["Op"] = field(default_factory=list)


Region = dict[str, Block]
"""Blocks by label, the entry block first."""


@dataclass
class Op:
    """One operation. `text` is all that stands between its name and its types."""

    name: str
    results: list[str]
    operands: list[str]
    text: str
    types: str
    regions: list[Region] = field(default_factory=list)
    line: int | None = None
    """In the kernel's source file. For an inlined helper, that of the call."""

    @functools.cached_property
    def source(self) -> Type:
        """The first type printed: that of the first operand."""
        return _parse_type(self.types.lstrip("("))

    @functools.cached_property
    def result(self) -> Type:
        """The last type printed: that of the result."""
        return _parse_type(re.split(r" -> | to |, (?=tensor|[a-z]+\d)", self.types)[-1])

    @functools.cached_property
    def keyword(self) -> str:
        """The bare word after the name: a predicate, an axis or an atomic's kind."""
        return self.text.split(",")[0].strip()

    def attribute(self, name: str) -> str:
        """The text of a named attribute, or "" if the operation has none."""
        found = re.search(rf'\b{name} = "?([\w.-]+)', self.text)
        return found[1] if found else ""

    def successors(self) -> list[tuple[str, list[str]]]:
        """The label and arguments of each block that a branch may go to."""
        return [(label, _VALUE.findall(args)) for label, args in _LABEL.findall(self.text)]


def parse(text: str) -> dict[str, Op]:
    """The functions of a module by name, the public one first."""
    open_ops = [Op("root", [], [], "", "", [{"": Block()}])]
    places = dict(_PLACE.findall(text))
    for raw in text.splitlines():
        line = _strip_locations(raw).strip()
        if not line or line.startswith("#"):
            continue
        region = open_ops[-1].regions[-1]
        if line.startswith("^"):
            if "" in region and not region[""].ops:
                del region[""]
            region[re.split(r"[(:]", line)[0]] = Block(_VALUE.findall(line))
        elif line.startswith("}"):
            if line.endswith("{"):
                open_ops[-1].regions.append({"": Block()})
            else:
                open_ops.pop()
        else:
            op = _parse_op(line.removesuffix("{"))
            op.line = _source_line(raw.rpartition(" loc(")[2], places)
            next(reversed(region.values())).ops.append(op)
            if line.endswith("{"):
                op.regions.append({"": Block()})
                open_ops.append(op)
    (module,) = open_ops[0].regions[0][""].ops
    functions = sorted(module.regions[0][""].ops, key=lambda f: "public" not in f.text.split())
    return {symbol(function): function for function in functions}


def symbol(op: Op) -> str:
    """The name of the function that `op` defines or calls."""
    return re.findall(r'@("[^"]*"|[^(]+)', op.text)[0].strip('"')  # type: ignore[no-any-return]


def _parse_op(line: str) -> Op:
    results: list[str] = []
    if assigned := _RESULTS.match(line):
        for entry in assigned[1].split(", "):
            name, _, count = entry.partition(":")
            results += [f"{name}#{i}" for i in range(int(count))] if count else [name]
        line = line[assigned.end() :]
    named = re.match(r'"?([\w.]+)"?', line)
    if named is None:
        raise EmulatorLimit(f"cannot read this line of TTIR: {line}")
    rest = line[named.end() :]
    masked = _STRING.sub(lambda string: "_" * len(string[0]), rest)
    cut = masked.rfind(" : ")
    if cut < 0 or named[1].startswith("cf.") or masked.endswith("("):
        cut = len(rest)
    return Op(named[1], results, _VALUE.findall(masked), rest[:cut], rest[cut + 3 :].strip())


def _source_line(place: str, places: dict[str, str]) -> int | None:
    """A place is `"FILE":LINE:COLUMN`, `"NAME"(#loc1)` or `callsite(#loc1 at #loc2)`."""
    while not (direct := re.search(r'":(\d+):\d+', place)):
        if not (named := re.findall(r"#loc\d*", place)):
            return None
        place = places.get(named[-1], "")
    return int(direct[1])


def _parse_type(text: str) -> Type:
    if shaped := _SHAPED.search(text.replace("tensordesc<tensor<", "tensordesc<").split(",")[0]):
        return Type(tuple(int(size) for size in shaped[1].split("x")[:-1]), shaped[2])
    return Type((), re.split(r"[ ,)]", text.lstrip("("))[0])


def _strip_locations(line: str) -> str:
    """Remove each `loc(...)`, whose brackets nest, and a trailing comment."""
    while True:
        masked = _STRING.sub(lambda string: "_" * len(string[0]), line)
        start = masked.find(" loc(")
        if start < 0:
            return line[: masked.index("//")] if "//" in masked else line
        depth, end = 1, start + 5
        while depth:
            depth += {"(": 1, ")": -1}.get(masked[end], 0)
            end += 1
        line = line[:start] + line[end:]
