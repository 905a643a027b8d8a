"""Runs one of Dynamo's graphs eagerly, and writes it down with the values of its nodes.

Uses `torch.fx` and the forms of Dynamo's graphs (torch 2.9 to 2.16).
"""

import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch.fx.graph import inplace_methods, magic_methods

from oracles.cause import Site
from oracles.graph import Graph, Node, Sample
from oracles.judge.regions import is_plain

_NAMESPACES = {
    "torch": torch,
    "F": torch.nn.functional,
    "torch.special": torch.special,
    "torch.linalg": torch.linalg,
    "torch.fft": torch.fft,
    "torch._C._nn": torch._C._nn,
}
_PLUMBING = {"l", "g", "self", "fn", "modules", "parameters", "buffers", "args", "kwargs"}


class _Unwritable(Exception):
    """A call needs something that a case with only torch cannot name."""


class Capture(torch.fx.Interpreter):  # type: ignore[misc]
    """Stands in for the compiled graph. Only its first call is written down."""

    def __init__(
        self, module: Any, path: Path, options: list[str], site: Callable[[Any], Site]
    ) -> None:
        super().__init__(module)
        self._graph, self._folder, self._site = Graph(path.name, [], options), path.parent, site
        self._numbers: dict[Any, int] = {}

    def __call__(self, *inputs: Any) -> Any:
        if self._numbers:
            return self.module.forward(*inputs)
        results = self.run(*inputs)
        self._graph.save(self._folder)
        return results

    def run_node(self, node: Any) -> Any:
        tensors = {n: v for n in node.all_input_nodes if is_plain(v := self.env[n])}
        versions = {n: v._version for n, v in tensors.items() if not v.is_inference()}
        contexts = _contexts()
        try:
            code = self._call(node) if node.op.startswith("call") else None
        except _Unwritable:
            code = None
        value = super().run_node(node)
        number = self._numbers[node] = len(self._graph.nodes)
        sample = None
        if is_plain(value) and type(value) in (torch.Tensor, torch.nn.Parameter):
            sample = _sample(value)
            torch.save(value.detach().cpu().clone(), self._folder / self._graph.tensor_file(number))
        written = [self._numbers[n] for n, v in versions.items() if tensors[n]._version != v]
        if not (sample or written or (isinstance(value, (tuple, list)) and not _is_literal(value))):
            code = None
        operands = sorted({int(found) for found in re.findall(r"\$(\d+)\$", code or "")})
        self._graph.nodes.append(
            Node(_name(node), code, operands, sample, contexts, written, self._site(node))
        )
        return value

    def _call(self, node: Any) -> str:
        arguments = [self._source(argument) for argument in node.args]
        keywords = [f"{name}={self._source(value)}" for name, value in node.kwargs.items()]
        if node.op == "call_method":
            return f"{arguments[0]}.{node.target}({', '.join(arguments[1:] + keywords)})"
        name = getattr(node.target, "__name__", "")
        if getattr(node.target, "__module__", "") != "_operator":
            return f"{_function(node.target, name)}({', '.join(arguments + keywords)})"
        if name == "getitem":
            return f"{arguments[0]}[{self._index(node.args[1])}]"
        if name.rstrip("_") in magic_methods:
            operands = [f"({text})" if text.startswith("-") else text for text in arguments]
            return str(magic_methods[name.rstrip("_")]).format(*operands)
        if name in inplace_methods:
            return f"{arguments[0]}.__{name}__({', '.join(arguments[1:])})"
        raise _Unwritable

    def _index(self, index: Any) -> str:
        if isinstance(index, slice):
            parts = index.start, index.stop, index.step
            return ":".join("" if p is None else self._source(p) for p in parts).removesuffix(":")
        if isinstance(index, tuple) and index:
            return ", ".join(map(self._index, index))
        return self._source(index)

    def _source(self, value: Any) -> str:
        """Sizes and other numbers that the graph computed become literals."""
        if isinstance(value, torch.fx.Node):
            known = self.env[value]
            return self._source(known) if _is_literal(known) else f"${self._numbers[value]}$"
        if isinstance(value, (list, tuple)):
            items = ", ".join(map(self._source, value))
            return (
                f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
            )
        if isinstance(value, slice):
            return f"slice{self._source((value.start, value.stop, value.step))}"
        if isinstance(value, torch.device):
            return "device" if _is_on_device(value) else '"cpu"'
        if isinstance(value, float) and not math.isfinite(value):
            return f'float("{value}")'
        if _is_literal(value) and "$" not in repr(value):
            return "..." if value is Ellipsis else repr(value)
        raise _Unwritable


def _is_literal(value: Any) -> bool:
    if isinstance(value, (tuple, list)):
        return all(map(_is_literal, value))
    kinds = int, float, complex, str, torch.dtype, torch.device, torch.layout, torch.memory_format
    return isinstance(value, kinds) or value is None or value is Ellipsis


def _function(target: Any, name: str) -> str:
    if str(target).startswith(("aten.", "prims.")):
        return f"torch.ops.{target}"
    for prefix, namespace in _NAMESPACES.items():
        for spelling in (name, name.partition("_")[2], name.lstrip("_")):
            if getattr(namespace, spelling, None) is target:
                return f"{prefix}.{spelling}"
    raise _Unwritable


def _name(node: Any) -> str:
    """`weight`, for Dynamo's `l_self_modules_fc_parameters_weight_`."""
    name = re.sub(r"(_\d+)*_*$", "", node.name)
    if node.op == "placeholder":
        words = re.split(r"_(?:parameters|buffers)_", name)[-1].split("_")
        name = "_".join([word for word in words if word not in _PLUMBING][-2:])
    return name if re.fullmatch(r"[a-zA-Z]\w*", name) else "x"


def _is_on_device(device: torch.device) -> bool:
    return bool(device.type == "cuda" or not torch.cuda.is_initialized())


def _contexts() -> list[str]:
    contexts = [] if torch.is_grad_enabled() else ["torch.no_grad()"]
    for kind in ("cpu", "cuda"):
        if torch.is_autocast_enabled(kind):
            where = "device" if _is_on_device(torch.device(kind)) else '"cpu"'
            contexts.append(f"torch.autocast({where}, {torch.get_autocast_dtype(kind)})")
    return contexts


def _sample(tensor: torch.Tensor) -> Sample:
    values = tensor.detach().real.float().nan_to_num(0.0, 0.0, 0.0)
    return Sample(
        list(tensor.shape),
        sorted(range(tensor.ndim), key=lambda axis: -tensor.stride(axis))
        if not tensor.is_contiguous()
        else list(range(tensor.ndim)),
        str(tensor.dtype),
        _is_on_device(tensor.device),
        tensor.requires_grad,
        *(float(x) for x in (values.min(), values.max(), values.mean(), values.std(correction=0))),
    )
