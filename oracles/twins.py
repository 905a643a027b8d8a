"""The two programs in a case of the warm-cache route, which part at each `A if TWIN else B`.

The choice is made in the text, so that each has the source that a person would have written.
"""

import ast

from oracles import syntax

MARK = "TWIN"


def resolved(source: str, *, twin: bool) -> str:
    """The source of the twin, or of the case itself. Every line keeps its number."""
    while MARK in source and (choice := _first_choice(source)):
        lines = source.encode().splitlines(keepends=True)
        chosen = choice.body if twin else choice.orelse
        text, (start, end), (first, last) = (
            b"".join(lines),
            _span(lines, choice),
            _span(lines, chosen),
        )
        breaks = b"\n" * (text.count(b"\n", start, end) - text.count(b"\n", first, last))
        kept = b"(%b%b)" % (text[first:last], breaks) if breaks else text[first:last]
        source = (text[:start] + kept + text[end:]).decode()
    return source


def _first_choice(source: str) -> ast.IfExp | None:
    choices = (node for node in ast.walk(syntax.parse(source)) if isinstance(node, ast.IfExp))
    return next((node for node in choices if getattr(node.test, "id", "") == MARK), None)


def _span(lines: list[bytes], node: ast.expr) -> tuple[int, int]:
    assert node.end_lineno is not None and node.end_col_offset is not None
    start, end = (sum(map(len, lines[: n - 1])) for n in (node.lineno, node.end_lineno))
    return start + node.col_offset, end + node.end_col_offset
