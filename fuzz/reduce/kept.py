"""Functions that a case protects from the minimizer, with a comment on their first line.

A program calls a user's operation through such a function, which checks the inputs.
"""

import ast
import re

from generators.plugins import KEEP
from oracles import syntax

_COMMENT = re.compile(KEEP.format(r"(\w+)"))


class Kept:
    """The protected functions of a case."""

    def __init__(self, source: str) -> None:
        self._functions: list[tuple[str, str]] = []
        """The syntax of each, and the name whose disappearance makes it needless."""
        lines = source.split("\n")
        for node in syntax.parse(source).body if _COMMENT.search(source) else ():
            if isinstance(node, ast.FunctionDef) and (
                on := _COMMENT.search(lines[node.lineno - 1])
            ):
                self._functions.append((ast.dump(node), on[1]))

    def survive_in(self, source: str) -> bool:
        """Whether each is there as it was, or has gone together with what it guards."""
        if not self._functions:
            return True
        present = {ast.dump(node) for node in syntax.parse(source).body}
        return all(
            function in present or not re.search(rf"\b{name}\b", _COMMENT.sub("", source))
            for function, name in self._functions
        )
