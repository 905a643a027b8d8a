"""Notices a custom operator that changes an argument which its schema says it only reads.

The compiler believes the schema, so it is then no fault of its own if results differ.
"""

from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from oracles.judge.regions import RegionMode, is_plain, named_arguments, written_arguments


class DeclaredWrites(RegionMode):
    """An eager run that watches the arguments of custom operators."""

    def __init__(self) -> None:
        super().__init__()
        self.breach = ""
        """The first one, in words."""

    def run(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if op.namespace in ("aten", "prims"):
            return op(*args, **kwargs)
        given = named_arguments(op, args, kwargs)
        read = (name for name in given if name not in written_arguments(op))
        before = {name: _contents(given[name]) for name in read}
        result = op(*args, **kwargs)
        for name, old in before.items():
            if not (self.breach or all(map(torch.equal, old, _contents(given[name])))):
                self.breach = (
                    f"{op.name()} changes its argument {name}, which is not in mutates_args"
                )
        return result


def _contents(value: Any) -> list[torch.Tensor]:
    """Copies as bytes, so that NaN equals NaN."""
    copies = (
        t.clone(memory_format=torch.contiguous_format) for t in tree_leaves(value) if is_plain(t)
    )
    return [copy.view(-1).view(torch.uint8) for copy in copies]
