"""Edits to source by the positions of its syntax, so that all else stays as its author wrote it."""

import ast
import builtins
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from oracles import syntax

_ATOMS = ast.Name, ast.Constant, ast.Call, ast.Attribute, ast.Subscript, ast.List, ast.Dict


class Splice(NamedTuple):
    """Replaces the bytes from `start` to `end`."""

    start: int
    end: int
    text: str


class Text:
    """Source, its tree, and where each node lies."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.tree = syntax.parse(source)
        self._bytes = source.encode()
        self._lines = [0, *itertools.accumulate(map(len, self._bytes.splitlines(keepends=True)))]
        self._nodes = list(ast.walk(self.tree))
        self.parent = {child: node for node in self._nodes for child in ast.iter_child_nodes(node)}

    def nodes(self, *kinds: type[ast.AST]) -> list[Any]:
        """Nodes of these kinds, outer ones first."""
        return [node for node in self._nodes if isinstance(node, kinds)]

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parent:
            node = self.parent[node]
            yield node

    def blocks(self) -> Iterator[list[ast.stmt]]:
        """Each list of statements."""
        for node in self._nodes:
            for name in ("body", "orelse", "finalbody"):
                if (block := getattr(node, name, None)) and isinstance(block, list):
                    yield block

    def uses(self, name: str) -> list[ast.Name]:
        return [n for n in self.nodes(ast.Name) if n.id == name and isinstance(n.ctx, ast.Load)]

    def span(self, node: Any) -> tuple[int, int]:
        start = self._lines[node.lineno - 1] + node.col_offset
        return start, self._lines[node.end_lineno - 1] + node.end_col_offset

    def of(self, node: ast.AST) -> str:
        return self._bytes[slice(*self.span(node))].decode()

    def operand(self, node: ast.expr, at: ast.expr) -> str:
        """The node's source, in brackets if it needs them to stand where `at` does."""
        binds = (
            ast.BinOp,
            ast.UnaryOp,
            ast.Compare,
            ast.BoolOp,
            ast.IfExp,
            ast.Attribute,
            ast.Starred,
        )
        parent = self.parent[at]
        called = at in (getattr(parent, "func", None), getattr(parent, "value", None))
        tight = isinstance(parent, binds) or (
            called and isinstance(parent, ast.Call | ast.Subscript)
        )
        start, end = self.span(at)
        bracketed = self._bytes[start - 1 : start] + self._bytes[end : end + 1] == b"()"
        needs = tight and not bracketed and not isinstance(node, _ATOMS)
        return f"({self.of(node)})" if needs or isinstance(node, ast.Tuple) else self.of(node)

    def replace(self, node: ast.AST, text: str) -> Splice:
        return Splice(*self.span(node), text)

    def lines(self, first: Any, last: Any) -> tuple[int, int]:
        """The whole lines of some statements, with their decorators."""
        top = min(node.lineno for node in [first, *getattr(first, "decorator_list", [])])
        return self._lines[top - 1], self._lines[last.end_lineno]

    def block_at(self, block: Sequence[ast.stmt], place: ast.stmt) -> str:
        """The source of some statements, indented as `place` is."""
        text = self._bytes[slice(*self.lines(block[0], block[-1]))].decode()
        return re.sub(rf"(?m)^{self.indent(block[0])}(?=.)", self.indent(place), text)

    def indent(self, statement: ast.stmt) -> str:
        line = self._bytes[self._lines[statement.lineno - 1] : self._lines[statement.lineno]]
        return line[: len(line) - len(line.lstrip())].decode()

    def remove(self, statements: Sequence[ast.stmt]) -> Splice:
        """Remove neighbouring statements, leaving `pass` if they are all of their block."""
        whole = any(block == list(statements) for block in self.blocks())
        filler = f"{self.indent(statements[0])}pass\n" if whole else ""
        return Splice(*self.lines(statements[0], statements[-1]), filler)

    def remove_item(self, items: Sequence[tuple[ast.AST, ast.AST]], index: int) -> Splice:
        """Remove one of some comma-separated items, each given by its first and last node."""
        start, end = self.span(items[index][0])[0], self.span(items[index][1])[1]
        if index + 1 < len(items):
            return Splice(start, self.span(items[index + 1][0])[0], "")
        return Splice(self.span(items[index - 1][1])[1] if index else start, end, "")

    def edited(self, splices: Iterable[Splice]) -> str:
        result = self._bytes
        for start, end, text in sorted(splices, reverse=True):
            result = result[:start] + text.encode() + result[end:]
        return result.decode()

    def bound(self) -> set[str]:
        """Names that are bound anywhere in the file."""
        names = set()
        for node in self._nodes:
            if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
                names.add(node.id)
            elif isinstance(node, ast.alias):
                names.add(imported_name(node))
            elif not isinstance(node, ast.keyword):
                names.add(getattr(node, "name", None) or getattr(node, "arg", ""))
        return names

    def unbound(self) -> set[str]:
        """Names that are read, and bound nowhere."""
        return {node.id for node in self.nodes(ast.Name)} - self.bound() - set(dir(builtins))


def imported_name(alias: ast.alias) -> str:
    return (alias.asname or alias.name).partition(".")[0]


def tidied(source: str) -> str:
    """The source without unused imports and piles of blank lines."""
    text = Text(source)
    read = {node.id for node in text.nodes(ast.Name)} | {"*", "annotations"}
    unused = [
        text.remove([node])
        for node in text.tree.body
        if isinstance(node, ast.Import | ast.ImportFrom)
        and not read.intersection(map(imported_name, node.names))
    ]
    source = re.sub(r"\n{4,}", "\n\n\n", text.edited(unused))
    source = re.sub(r"\n{3,}(?=[ \t]|import |from |FUZZ)", "\n\n", source)
    return re.sub(r":\n\n+", ":\n", source).strip("\n") + "\n"
