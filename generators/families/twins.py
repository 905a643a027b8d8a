"""A program's near twin, which fills the caches first: the same source, but for one edit.

Only a hit can be stale, so most edits go where a cache's key may not look. The twin is never
judged, so an edit need not be sound, or even valid.
"""

import ast
import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from generators.builder import Builder
from generators.choices import uniform
from generators.model import Place, Step

Steps = tuple[Step, ...]
Edit = Callable[[Steps, str], Steps]
"""Gives the steps with an edit that the key chooses, or as they are if it has no place."""

_SWAPPED = {ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Add}
_ARGUMENTS = (
    *(".clone()", ".clone()", ".transpose(0, -1).contiguous().transpose(0, -1)", ".double()"),
    *(".contiguous()", ".detach()", ".neg()"),
)
_SETTINGS = (
    "torch.set_default_dtype(torch.float64 if TWIN else torch.float32)",
    "torch.set_autocast_enabled(device, True if TWIN else False)",
    "torch.set_autocast_dtype(device, torch.float16 if TWIN else torch.bfloat16)",
    "torch.set_grad_enabled(False if TWIN else True)",
    'torch.set_float32_matmul_precision("medium" if TWIN else "highest")',
)
_SHAPE = re.compile(r"(?<=_values\()\([\d, ]+\)")


def with_twin(b: Builder, steps: Steps) -> Steps:
    """Without an edit, the twin is the program itself, whose graphs are then all loaded."""
    if not b.chance("has a twin", 0.88):
        return steps
    for name in b.ranked("twin", [(name, weight) for name, (weight, _) in _EDITS.items()]):
        edited = _EDITS[name][1](steps, b.ask(f"twin {name}"))
        if edited != steps:
            marked = (Step(Place.MODULE, "TWIN = False"), *edited)
            return marked if b.use(f"twin.{name}") else steps
    return steps


def _in_code_at(*places: Place) -> Edit:
    """A number, a flag or an operator in one step."""

    def edit(steps: Steps, key: str) -> Steps:
        found = {
            (at, code): uniform(f"{key}/{step.statement}/{number}")
            for at, step in enumerate(steps)
            if step.place in places
            for number, code in enumerate(_edits_of(step.code))
        }
        if not found:
            return steps
        at, code = min(found, key=found.__getitem__)
        return (*steps[:at], replace(steps[at], code=code), *steps[at + 1 :])

    return edit


def _edits_of(code: str) -> Iterator[str]:
    tree = ast.parse(code)  # noqa: TID251 - a process that generates has one thread
    quoted = {part for n in ast.walk(tree) if isinstance(n, _LITERAL) for part in ast.walk(n)}
    for node in ast.walk(tree):
        if isinstance(node, ast.expr) and node not in quoted and node.lineno == node.end_lineno:
            lines = code.encode().split(b"\n")
            line, start, end = lines[node.lineno - 1], node.col_offset, node.end_col_offset
            if other := _other(node):
                choice = b"(%b if TWIN else %b)" % (other.encode(), line[start:end])
                lines[node.lineno - 1] = line[:start] + choice + line[end:]
                yield b"\n".join(lines).decode()


_LITERAL = ast.JoinedStr, ast.pattern


def _other(node: ast.expr) -> str:
    match node:
        case ast.Constant(bool(flag)):
            return str(not flag)
        case ast.Constant(int(number) | float(number)):
            return str(number + 1)
        case ast.BinOp(left, operator, right) if type(operator) in _SWAPPED:
            return ast.unparse(ast.BinOp(left, _SWAPPED[type(operator)](), right))
    return ""


def _argument(steps: Steps, key: str) -> Steps:
    """One argument has other strides, another dtype or its own memory, on every call."""
    names = [s.defines[0] for s in steps if s.place is Place.ARGUMENT and s.defines[0][0] == "x"]
    if not names:
        return steps
    name = min(names, key=lambda name: uniform(f"{key}/{name}"))
    suffix = _ARGUMENTS[int(uniform(key) * len(_ARGUMENTS))]
    line = f"\n{name} = {name}{suffix} if TWIN else {name}"
    made = (step.code.startswith(f"{name} = ") and step.place != Place.BODY for step in steps)
    return tuple(replace(s, code=s.code + line * m) for s, m in zip(steps, made, strict=True))


def _size(steps: Steps, key: str) -> Steps:
    """One size is another in all arguments. A dynamic graph's guards then decide on the hit."""
    shapes = "".join(shape for step in steps for shape in _SHAPE.findall(step.code))
    if not (sizes := set(re.findall(r"\d+", shapes))):
        return steps
    size = int(min(sizes, key=lambda size: uniform(f"{key}/{size}")))
    other = (size + 1, 2 * size, 16 * size, max(size // 2, 2))[int(uniform(key) * 4)]

    def resized(shape: re.Match[str]) -> str:
        return re.sub(rf"\b{size}\b", f"{other} if TWIN else {size}", shape[0])

    return tuple(replace(step, code=_SHAPE.sub(resized, step.code)) for step in steps)


def _setting(steps: Steps, key: str) -> Steps:
    return (*steps, Step(Place.SETUP, _SETTINGS[int(uniform(key) * len(_SETTINGS))]))


_EDITS: dict[str, tuple[float, Edit]] = {
    "definition": (12, _in_code_at(Place.MODULE)),
    "closure": (3, _in_code_at(Place.SETUP)),
    "literal": (1, _in_code_at(Place.BODY)),
    "argument": (3, _argument),
    "size": (2, _size),
    "setting": (1.5, _setting),
}
