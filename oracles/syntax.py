"""Parses Python source, from any thread."""

import ast
import threading
import warnings

_LOCK = threading.Lock()


def functions_by_line(source: str) -> dict[int, str]:
    """For each line in the body of a function or method, its name: `name` or `Class.name`."""
    names: dict[int, str] = {}

    def visit(node: ast.AST, prefix: str) -> None:
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef):
                body = range(child.body[0].lineno, (child.end_lineno or 0) + 1)
                names.update(dict.fromkeys(body, prefix + child.name))
            elif isinstance(child, ast.stmt):
                visit(
                    child, f"{prefix}{child.name}." if isinstance(child, ast.ClassDef) else prefix
                )

    visit(parse(source), "")
    return names


def parse(source: str) -> ast.Module:
    """The source's tree, without warnings about its style.

    Threads take turns. The warning filters belong to the process, and on Python 3.11 and 3.12 so
    does the depth counter of `ast.parse`, which raises `SystemError` when two parses overlap.
    """
    with _LOCK, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(source)  # noqa: TID251
