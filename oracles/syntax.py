"""Parses Python source, from any thread."""

import ast
import threading
import warnings

_LOCK = threading.Lock()


def parse(source: str) -> ast.Module:
    """The source's tree, without warnings about its style.

    Threads take turns. The warning filters belong to the process, and on Python 3.11 and 3.12 so
    does the depth counter of `ast.parse`, which raises `SystemError` when two parses overlap.
    """
    with _LOCK, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(source)  # noqa: TID251
