"""What each expression of a case held in an eager run."""

import ast
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

import torch

from generators.families.graphs.subclasses import dispatches

Rehearse = Callable[[str, str | None, Any, Collection[str] | None], dict[str, Any]]
"""Runs a source eagerly, as `oracles.sides.rehearsal.rehearse` describes."""

_MOST_NOTES = 200_000
_NOTED = ast.Name, ast.Call, ast.Attribute, ast.Subscript, ast.BinOp, ast.UnaryOp, ast.Compare
_KEPT = re.compile(r"def (\w+)\(.*: +(# keep as it is while .*)")
_SEALING = re.compile(r"\b(triton|jit|custom_op|triton_op|register_\w+|impl|script)\b")


class _Endless(BaseException):
    """A changed constant can keep a loop from ending."""


@dataclass(frozen=True)
class Tensor:
    shape: tuple[int, ...]
    dtype: str
    grad: bool

    @property
    def is_float(self) -> bool:
        return "float" in self.dtype

    @property
    def count(self) -> int:
        return int(torch.Size(self.shape).numel())


@dataclass
class Seen:
    """An expression, as it first was."""

    inside: bool
    """Whether compiled code evaluated it."""
    tensor: Tensor | None = None
    holds_tensors: bool = False
    """Whether it is a tensor, or a tuple or a list of them."""
    is_number: bool = False
    of_torch: Any = None
    """The function or class, if it is one of torch's."""
    enters: bool = False
    """Whether it is a call of what the case compiled."""
    is_first: bool = False
    """Whether such a call began with it."""


@dataclass
class Observation:
    """`seen` goes by an expression's place in `ast.walk`."""

    seen: dict[int, Seen] = field(default_factory=dict)
    error: str | None = None
    hazards: frozenset[str] = frozenset()
    launches: frozenset[str] = frozenset()


def parse(source: str) -> ast.Module:
    return ast.parse(source)  # noqa: TID251 - a target's process has one thread


def observe(
    source: str, path: str | None, rehearse: Rehearse, launches: Collection[str] | None
) -> Observation:
    """Run the case with a note of each expression's value."""
    found, notes, began, ended = Observation(), 0, 0, 0

    def note(number: int, value: Any, inside: bool, entries: int) -> None:
        nonlocal notes, began, ended
        if (notes := notes + 1) > _MOST_NOTES:
            raise _Endless("it runs for too long to be rewritten")
        if number not in found.seen or (inside and not found.seen[number].inside):
            found.seen[number] = _describe(value, inside)
        if inside and entries > began:
            found.seen[number].is_first, began = True, entries
        elif not inside and entries > ended:
            found.seen[number].enters, ended = True, entries

    tree = parse(source)
    _Noting(tree, source).visit(tree)
    futures = [
        n for n, node in enumerate(tree.body, 1) if getattr(node, "module", "") == "__future__"
    ]
    # A global of its own, for the case's code that runs later, such as a generator that it returns.
    tree.body.insert(max(futures, default=0), parse("__note__ = __note__").body[0])
    said = rehearse(ast.unparse(tree), path, note, launches)
    found.error = said["error"]
    found.hazards, found.launches = frozenset(said["hazards"]), frozenset(said["launches"])
    return found


def _describe(value: Any, inside: bool) -> Seen:
    """It goes by types alone, so as to run none of the case's own methods."""
    kind = type(value)
    if kind in (torch.Tensor, torch.nn.Parameter) and not value.is_nested:
        dtype = str(value.dtype).removeprefix("torch.")
        return Seen(inside, Tensor(tuple(value.shape), dtype, value.requires_grad), True)
    if issubclass(kind, tuple | list):
        parts = list(tuple.__iter__(value) if issubclass(kind, tuple) else list.__iter__(value))
        return Seen(inside, holds_tensors=bool(parts) and {*map(type, parts)} == {torch.Tensor})
    plain = kind in (type, type(len), type(parse))
    own = plain and str(value.__module__).partition(".")[0] == "torch"
    return Seen(inside, is_number=kind in (int, float), of_torch=value if own else None)


def unparse(tree: ast.AST, original: str) -> str:
    """With the comments that mark the original's functions as to be kept."""
    source = ast.unparse(tree)
    for name, mark in _KEPT.findall(original):
        source = re.sub(rf"(def {name}\(.*:)\n", lambda found: f"{found[1]}  {mark}\n", source)  # noqa: B023
    return source


def sealed(tree: ast.Module, source: str) -> Iterator[ast.AST]:
    """Kernels, what operators and tensors are made of, and the guards of a launch contract."""
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    handed = {name for name, _ in _KEPT.findall(source)} | {
        argument.id
        for call in calls
        if _SEALING.search(ast.unparse(call.func))
        for argument in call.args
        if isinstance(argument, ast.Name)
    }
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            decorators = " ".join(map(ast.unparse, node.decorator_list))
            if node.name in handed or _SEALING.search(decorators):
                yield node
        elif isinstance(node, ast.ClassDef) and dispatches(node):
            yield from (member for member in node.body if isinstance(member, ast.FunctionDef))


class _Noting(ast.NodeTransformer):
    def __init__(self, tree: ast.Module, source: str) -> None:
        self._numbers = {node: number for number, node in enumerate(ast.walk(tree))}
        self._left_alone = set(sealed(tree, source))
        for node in ast.walk(tree):
            hints = isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "FUZZ"
            if hints or isinstance(node, ast.arg | ast.JoinedStr | ast.pattern):
                self._left_alone.add(node)
            self._left_alone.update(
                filter(None, [getattr(node, name, None) for name in ("annotation", "returns")])
            )

    def visit(self, node: ast.AST) -> Any:
        if node in self._left_alone:
            return node
        self.generic_visit(node)
        number = isinstance(node, ast.Constant) and type(node.value) in (int, float, bool)
        read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        if not isinstance(node, ast.expr) or not (number or (isinstance(node, _NOTED) and read)):
            return node
        return ast.Call(ast.Name("__note__"), [ast.Constant(self._numbers[node]), node], [])
