"""Edits Python source in place, so that its comments, quotes and layout stay."""

import ast
import itertools
import re
from collections.abc import Iterable

from oracles import syntax


class NotFlat(Exception):
    """A case cannot be rewritten without a risk of changing what it does."""


def segment(source: str, node: ast.expr | ast.stmt | ast.keyword) -> str:
    start, end = _span(source, node)
    return source[start:end]


def replaced(source: str, edits: Iterable[tuple[ast.expr | ast.stmt, str]]) -> str:
    """Put text in place of nodes that do not overlap. Further lines are indented as the first."""
    for node, new in sorted(edits, key=lambda e: (e[0].lineno, e[0].col_offset), reverse=True):
        start, end = _span(source, node)
        if isinstance(node, ast.stmt):
            start, end = _lines_of(source, node)
            new = indented(new, node.col_offset) + "\n" if new else ""
        source = source[:start] + new + source[end:]
    return source


def without_keywords(source: str, keywords: Iterable[ast.keyword]) -> str:
    for keyword in sorted(keywords, key=lambda k: (k.lineno, k.col_offset), reverse=True):
        start, end = _span(source, keyword)
        head, tail = source[:start], source[end:]
        if head.rstrip().endswith("("):
            source = head + re.sub(r"\A\s*,\s*", "", tail)
        elif head.rstrip().endswith(",") and "#" not in head.rstrip().rpartition("\n")[2]:
            source = head.rstrip()[:-1] + tail
    return source


def block(source: str, statements: Iterable[ast.stmt]) -> str:
    """These statements, unindented, each with the comments and blank lines above it."""
    parts = []
    for statement in statements:
        start, end = _lines_of(source, statement)
        above = re.search(r"(?m)(^[ \t]*(#.*)?\n)*\Z", source[:start])
        code = (above[0] if above else "") + source[start:end]
        parts.append(_shifted(code, -statement.col_offset))
    return re.sub(r"\A\n+", "", "".join(parts)).rstrip()


def indented(code: str, width: int = 4) -> str:
    return _shifted(code, width)


def literal(text: str) -> str:
    """A string literal for text, in which code stays readable if it can."""
    for quotes in ("'''", '"""'):
        if quotes not in text and text.replace("\n", "").isprintable():
            return f"r{quotes}\n{text.rstrip()}\n{quotes}"
    return repr(text)


def names_in(*nodes: ast.AST) -> set[str]:
    """Every variable that is read or written, at any depth."""
    found = itertools.chain.from_iterable(map(ast.walk, nodes))
    return {node.id for node in found if isinstance(node, ast.Name)}


def bound_by(*statements: ast.AST) -> list[str]:
    """The names that these bind in their own scope, in order."""
    names: list[str] = []
    for node in statements:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            names.append(node.name)
        elif isinstance(node, ast.alias):
            names.append((node.asname or node.name).partition(".")[0])
        elif isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.append(node.id)
        elif not isinstance(node, ast.Lambda | ast.comprehension):
            names += bound_by(*ast.iter_child_nodes(node))
    return list(dict.fromkeys(names))


def _span(source: str, node: ast.expr | ast.stmt | ast.keyword) -> tuple[int, int]:
    lines = source.split("\n")

    def offset(line: int, column: int) -> int:  # columns count bytes
        before = sum(len(text) + 1 for text in lines[: line - 1])
        return before + len(lines[line - 1].encode()[:column].decode())

    return offset(node.lineno, node.col_offset), offset(
        node.end_lineno or 0, node.end_col_offset or 0
    )


def _lines_of(source: str, statement: ast.stmt) -> tuple[int, int]:
    """The offsets of its whole lines, with its decorators and a comment at its end."""
    start, end = _span(source, statement)
    head, tail = source[:start].rpartition("\n")[2], source[end:].partition("\n")[0]
    if head.strip(" ") or tail.partition("#")[0].strip():
        raise NotFlat("two statements share a line")
    for decorator in getattr(statement, "decorator_list", [])[:1]:
        start = source.rindex("@", 0, _span(source, decorator)[0])
    return start - len(head), end + len(tail) + 1


def _shifted(code: str, width: int) -> str:
    """Indent or unindent, but for the inside of strings."""
    lines, inside = code.split("\n"), set[int]()
    if re.search(r"'''|\"\"\"|\\\n", code):
        is_nested = width < 0
        for node in ast.walk(syntax.parse("if True:\n" * is_nested + code)):
            if isinstance(node, ast.Constant | ast.JoinedStr):
                inside.update(range(node.lineno - is_nested, (node.end_lineno or 0) - is_nested))
    for number, line in enumerate(lines):
        if number not in inside and line.strip():
            spaces = len(line) - len(line.lstrip(" "))
            lines[number] = " " * max(0, spaces + width) + line[spaces:]
    return "\n".join(lines)
