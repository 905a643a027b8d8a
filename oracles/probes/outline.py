"""The functions and the executable lines of one of torch's files, with any diff applied."""

import ast
import collections
import functools
import linecache
import re
import types
from collections.abc import Iterator
from dataclasses import dataclass

from oracles import diffs, syntax

_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


@dataclass(frozen=True)
class Scope:
    """A function or a class."""

    file: str
    name: str
    """With the classes and functions around it, joined by dots."""
    is_class: bool
    header: range
    """The lines of its decorators and its signature."""
    body: range

    @property
    def short_name(self) -> str:
        """What its callers write. For a constructor, that is the class."""
        return re.sub(r"\.__(post_)?init__$", "", self.name).rpartition(".")[2]


class Outline:
    def __init__(self, file: str) -> None:
        self.file = file
        self.lines = ["", *linecache.getlines(diffs.location(file))]
        """Counted from 1."""
        self.tree = syntax.parse("".join(self.lines))
        self.scopes = list(self._scopes(self.tree, ""))
        """Each before those inside it."""

    def _scopes(self, node: ast.AST, prefix: str) -> Iterator[Scope]:
        for child in ast.iter_child_nodes(node):
            if isinstance(child, _Definition):
                first = min(part.lineno for part in (child, *child.decorator_list))
                decorators = getattr(child.body[0], "decorator_list", ())
                start = min(part.lineno for part in (child.body[0], *decorators))
                name, body = prefix + child.name, range(start, (child.end_lineno or 0) + 1)
                is_class = isinstance(child, ast.ClassDef)
                yield Scope(self.file, name, is_class, range(first, start), body)
                yield from self._scopes(child, f"{name}.")
            elif not isinstance(child, ast.expr):
                yield from self._scopes(child, prefix)

    @functools.cached_property
    def executable(self) -> frozenset[int]:
        """The lines that this version of Python can report as run."""
        return frozenset(_lines(compile(self.tree, self.file, "exec", dont_inherit=True)))

    def around(self, line: int) -> list[Scope]:
        """The outermost first."""
        return self._around.get(line, [])

    @functools.cached_property
    def _around(self) -> dict[int, list[Scope]]:
        found = collections.defaultdict(list)
        for scope in self.scopes:
            for line in range(scope.header.start, scope.body.stop):
                found[line].append(scope)
        return found

    def function_at(self, line: int) -> Scope | None:
        """An inner function counts as its outer one."""
        return next((scope for scope in self.around(line) if not scope.is_class), None)

    def runnable(self, lines: range) -> set[int]:
        return {line for line in lines if line in self.executable}

    def in_functions(self) -> set[int]:
        bodies = (scope.body for scope in self.scopes if not scope.is_class)
        return {line for body in bodies for line in self.runnable(body)}

    def mentioning(self, pattern: str, *, headers: bool = False) -> set[int]:
        """The executable lines inside functions that match, and if asked those of decorators."""
        search = re.compile(pattern).search
        found = (number for number, line in enumerate(self.lines) if search(line))
        return {
            line
            for line in found
            if (function := self.function_at(line))
            and (headers or line in function.body)
            and line in self.executable
        }

    def assigned_at(self, line: int) -> list[str]:
        """The names that a statement outside all functions gives a value to."""
        return self._assigned.get(line, [])

    @functools.cached_property
    def _assigned(self) -> dict[int, list[str]]:
        found: dict[int, list[str]] = collections.defaultdict(list)
        for node in ast.walk(self.tree):
            if isinstance(node, ast.Assign | ast.AnnAssign):
                targets = node.targets if isinstance(node, ast.Assign) else [node.target]
                for line in range(node.lineno, (node.end_lineno or 0) + 1):
                    found[line] += [target.id for target in targets if isinstance(target, ast.Name)]
        return found

    def conditions_of(self, lines: set[int]) -> list[ast.expr]:
        """The test of each `if` that has such a line in its body, or in a plain `else`."""
        return [
            node.test
            for node in ast.walk(self.tree)
            if isinstance(node, ast.If) and lines.intersection(range(node.lineno, _end(node) + 1))
        ]

    def text(self, lines: range) -> str:
        return "".join(self.lines[lines.start : lines.stop])


def _end(node: ast.If) -> int:
    has_elif = len(node.orelse) == 1 and isinstance(node.orelse[0], ast.If)
    return (node.body[-1] if has_elif else node).end_lineno or 0


def _lines(code: types.CodeType) -> Iterator[int]:
    yield from (line for _, _, line in code.co_lines() if line)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _lines(constant)
