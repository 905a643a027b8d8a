"""Names the nodes of a captured graph in ATen's words."""

from typing import Any

import torch

_SPELLINGS = {"truediv": "div", "floordiv": "floor_divide", "mod": "remainder"}
_SPELLINGS |= {"and": "bitwise_and", "or": "bitwise_or", "xor": "bitwise_xor"}
_SPELLINGS |= {"invert": "bitwise_not", "lshift": "__lshift__", "rshift": "__rshift__"}


def nodes_of(graph: Any) -> list[Any]:
    """The nodes of a captured graph, and of the graphs inside it."""
    return [node for part in graph.modules() if hasattr(part, "graph") for node in part.graph.nodes]


def operator_of(node: Any) -> str | None:
    """The ATen operator that a node calls, such as `aten.silu`, if there is one of its name."""
    if node.op not in ("call_function", "call_method"):
        return None
    name = str(getattr(node.target, "__name__", node.target)).partition(".")[0]
    if getattr(node.target, "__module__", "") == "_operator":
        name = name.rstrip("_")
        name = _SPELLINGS.get(name, name)
    return f"aten.{name}" if name.isidentifier() and hasattr(torch.ops.aten, name) else None
