"""A captured graph as plain data, from which a case that needs only torch can be written."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from oracles.cause import Site


@dataclass(frozen=True)
class Sample:
    """What a tensor held when the graph first ran. A file beside the graph's has its elements."""

    shape: list[int]
    order: list[int]
    """Its axes, from the largest stride to the smallest."""
    dtype: str
    on_device: bool
    requires_grad: bool
    low: float
    high: float
    mean: float
    deviation: float


@dataclass(frozen=True)
class Node:
    """An input of a graph, or one call in it."""

    name: str
    code: str | None
    """An expression that has `$N$` for the value of node N. None if the call cannot be written."""
    operands: list[int]
    sample: Sample | None
    """None unless it gives one tensor."""
    contexts: list[str]
    """Source for the modes that it ran under, such as `torch.no_grad()`."""
    written: list[int]
    """The operands that it wrote to."""
    site: Site


@dataclass(frozen=True)
class Graph:
    """Its nodes are in the order that they ran."""

    name: str
    nodes: list[Node]
    options: list[str]
    """The keyword arguments of `compile`, as source."""

    def tensor_file(self, node: int) -> str:
        return f"{self.name}-{node}.pt"

    def save(self, folder: Path) -> None:
        (folder / f"{self.name}.json").write_text(json.dumps(asdict(self)))

    @classmethod
    def load(cls, path: Path) -> "Graph":
        data = json.loads(path.read_text())
        for node in data["nodes"]:
            node.update(
                sample=node["sample"] and Sample(**node["sample"]), site=Site(**node["site"])
            )
        return cls(data["name"], [Node(**node) for node in data["nodes"]], data["options"])
