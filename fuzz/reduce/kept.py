"""Definitions that the minimizer may only remove whole, since an edit would make the case unsound.

One is a function with a comment on its first line: a program calls a user's operation through it,
and it checks the inputs. The other is a tensor subclass, whose methods must agree with each other.
A case also keeps asking for GPU memory, for as long as it may have a huge tensor.
"""

import ast
import re

from generators.families.graphs.subclasses import dispatches
from generators.plugins import KEEP
from oracles import syntax

_COMMENT = re.compile(KEEP.format(r"(\w+)"))
_ASKS_FOR_MEMORY = re.compile(r"gpu_memory\W+[1-9]")
_LARGE_SIZE = re.compile(r"(?<![\w.])\d[\d_]{4}|\d ?(\*\*|<<) ?\d\d")


class Kept:
    """The protected definitions of a case."""

    def __init__(self, source: str) -> None:
        self._definitions: list[tuple[str, str]] = []
        """The syntax of each, and the name whose disappearance makes it needless."""
        self._asks_for_memory = bool(_ASKS_FOR_MEMORY.search(source))
        lines = source.split("\n")
        for node in syntax.parse(source).body:
            if isinstance(node, ast.ClassDef) and dispatches(node):
                self._definitions.append((ast.dump(node), node.name))
            elif isinstance(node, ast.FunctionDef) and (
                on := _COMMENT.search(lines[node.lineno - 1])
            ):
                self._definitions.append((ast.dump(node), on[1]))

    def survive_in(self, source: str) -> bool:
        """Whether each is there as it was, or has gone together with what it guards."""
        stopped_asking = self._asks_for_memory and not _ASKS_FOR_MEMORY.search(source)
        if stopped_asking and _LARGE_SIZE.search(source):
            return False
        if not self._definitions:
            return True
        present = {ast.dump(node) for node in syntax.parse(source).body}
        return all(
            definition in present or not re.search(rf"\b{name}\b", _COMMENT.sub("", source))
            for definition, name in self._definitions
        )
