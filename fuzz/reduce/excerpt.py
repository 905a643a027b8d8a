"""Writes some calls of a captured graph as a case that needs only torch."""

import builtins
import collections
import itertools
import keyword
import re
import textwrap
from dataclasses import dataclass, replace

from oracles.graph import Graph, Node, Sample

_LARGE_SIZE, _SMALL_SIZE = 64, 8
_TAKEN = {"torch", "F", "Path", "compile", "device", "fn", "scenario", "results", *dir(builtins)}


@dataclass(frozen=True)
class Excerpt:
    """The values that its calls take from the rest of the graph become inputs."""

    graph: Graph
    calls: tuple[int, ...]
    """The numbers of the nodes that it keeps, in their order."""
    tensor_folder: str
    """The name of the folder, beside the case, with the tensors of the graph's first run."""
    backward: bool = True
    seeded: bool = False
    """Whether the inputs are random ones like the saved ones, so that the case stands alone."""

    @property
    def inputs(self) -> list[int]:
        used = (operand for call in self.calls for operand in self.graph.nodes[call].operands)
        return sorted(set(used) - set(self.calls))

    @property
    def files(self) -> list[str]:
        """Those in the folder of tensors that the case loads."""
        return [] if self.seeded else [self.graph.tensor_file(node) for node in self.inputs]

    @property
    def source(self) -> str:
        nodes, names = self.graph.nodes, self._names()
        used = {operand for call in self.calls for operand in nodes[call].operands}
        outputs = [call for call in self.calls if call not in used and nodes[call].sample]
        trains = self.backward and any(self._sample(n).requires_grad for n in outputs)
        trained = [n for n in self.inputs if trains and self._sample(n).requires_grad]
        parameters = ", ".join(names[node] for node in self.inputs)
        body = [
            *self._statements(names, trained),
            f"return [{', '.join(names[n] for n in outputs)}]",
        ]
        lines = [f"def fn({parameters}):", _indented(body), ""]
        lines += [f"{names[n]} = {self._tensor(n, n in trained)}" for n in self.inputs]
        lines.append(f"results = compile({', '.join(['fn', *self.graph.options])})({parameters})")
        if trained:
            loss = "sum((y * torch.randn(y.shape).to(y)).sum() for y in results)"
            lines.append(f"{loss}.backward()")
        written = {operand for call in self.calls for operand in nodes[call].written}
        compared = [names[n] for n in self.inputs if n in trained or n in written]
        lines.append(f"return {', '.join(['results', *compared])}")
        scenario = f"def scenario(compile, device):\n{_indented(lines)}\n"
        imports = ["from pathlib import Path\n"] * bool(self.files) + ["import torch"]
        imports += ["import torch.nn.functional as F"] * bool(re.search(r"\bF\.", scenario))
        return "\n".join([*imports, "", "", scenario])

    def _names(self) -> dict[int, str]:
        counts: collections.Counter[str] = collections.Counter()
        names = {}
        for node in [*self.inputs, *self.calls]:
            stem = self.graph.nodes[node].name
            counts[stem] += 1
            free = counts[stem] == 1 and stem not in _TAKEN and not keyword.iskeyword(stem)
            names[node] = stem if free else f"{stem}_{counts[stem]}"
        return names

    def _statements(self, names: dict[int, str], trained: list[int]) -> list[str]:
        nodes = self.graph.nodes
        written = {operand for call in self.calls for operand in nodes[call].written}
        # Autograd lets nothing write to an input that needs a gradient.
        lines = [f"{names[n]} = {names[n]}.clone()" for n in trained if n in written]
        for contexts, calls in itertools.groupby(self.calls, lambda call: nodes[call].contexts):
            block = [
                f"{names[call]} = "
                + re.sub(r"\$(\d+)\$", lambda found: names[int(found[1])], nodes[call].code or "")
                for call in calls
            ]
            lines += [f"with {', '.join(contexts)}:", _indented(block)] if contexts else block
        return lines

    def _sample(self, node: int) -> Sample:
        sample = self.graph.nodes[node].sample
        assert sample is not None
        return sample

    def _tensor(self, node: int, trained: bool) -> str:
        sample = self._sample(node)
        device = "device" if sample.on_device else '"cpu"'
        path = (
            f"Path(__file__).parent / {self.tensor_folder + '/' + self.graph.tensor_file(node)!r}"
        )
        made = _random_like(sample, device) if self.seeded else f"torch.load({path}, {device})"
        return made + ".requires_grad_()" * trained


def shrunk(excerpt: Excerpt) -> Excerpt | None:
    """The excerpt with random inputs, and a small size for each large one. None if it has none.

    It may well be invalid, as where a view splits a size.
    """
    nodes = excerpt.graph.nodes
    large = {n for node in nodes if node.sample for n in node.sample.shape if n > _LARGE_SIZE}
    sizes = {size: _SMALL_SIZE + rank for rank, size in enumerate(sorted(large))}

    def smaller(node: Node) -> Node:
        code = node.code and re.sub(
            r"(?<![\w.$])\d+(?![\w.$])", lambda n: str(sizes.get(int(n[0]), n[0])), node.code
        )
        if (sample := node.sample) is None:
            return replace(node, code=code)
        sample = replace(sample, shape=[sizes.get(size, size) for size in sample.shape])
        if "int" in sample.dtype:  # which may be indices
            sample = replace(sample, low=0, high=min(max(sample.high, 0), _SMALL_SIZE - 1))
        return replace(node, code=code, sample=sample)

    graph = replace(excerpt.graph, nodes=list(map(smaller, nodes)))
    return replace(excerpt, graph=graph, seeded=True) if sizes else None


def writable(graph: Graph) -> list[int]:
    """The calls that an excerpt may keep. A result that is no tensor comes with its own call."""
    calls: dict[int, None] = {}
    for number, node in enumerate(graph.nodes):
        if node.code and all(n in calls or graph.nodes[n].sample for n in node.operands):
            calls[number] = None
    return list(calls)


def completed(graph: Graph, calls: tuple[int, ...]) -> tuple[int, ...]:
    """The calls, and those whose results they need but cannot be given as inputs."""
    missing = {n for c in calls for n in graph.nodes[c].operands if not graph.nodes[n].sample}
    return calls if missing <= set(calls) else completed(graph, tuple(sorted({*calls, *missing})))


def _random_like(sample: Sample, device: str) -> str:
    """Source for a tensor with the sample's layout, and with values of its range or spread."""
    shape = tuple(sample.shape[axis] for axis in sample.order)
    kind = f"dtype={sample.dtype}, device={device}"
    if sample.low == sample.high:
        made = f"torch.full({shape}, {sample.low:.6g}, {kind})"
    elif not re.search("float|complex", sample.dtype):
        made = f"torch.randint({sample.low:.0f}, {sample.high + 1:.0f}, {shape}, {kind})"
    elif sample.low >= 0:
        made = f"torch.rand({shape}, {kind}) * {sample.high - sample.low:.3g} + {sample.low:.3g}"
    else:
        made = f"torch.normal({sample.mean:.2g}, {sample.deviation:.2g}, {shape}, {kind})"
    made = f"({made})" if " * " in made else made
    if sample.order != sorted(sample.order):
        made += f".permute{tuple(map(sample.order.index, range(len(shape))))}"
    return made


def _indented(lines: list[str]) -> str:
    return textwrap.indent("\n".join(lines), "    ")
