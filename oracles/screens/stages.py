"""Runs one call through its fake kernel, its decomposition or its lowering.

Uses `FakeTensor`, Inductor's tables and `GraphLowering` (torch 2.9 to 2.16).
"""

import contextlib
import functools
from collections.abc import Sequence
from typing import Any

import sympy
import torch
from torch import Tensor
from torch._inductor import config, ir, lowering
from torch._inductor.decomposition import select_decomp_table
from torch._inductor.graph import GraphLowering
from torch._inductor.virtualized import V, ops
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv

from oracles.screens.calls import Call, leaves
from oracles.screens.lowered import Execution

_TOLERANCE = {torch.float64: 1e-9, torch.float32: 1e-4, torch.float16: 8e-3}
"""Relative to an element's size plus the mean size. Other floats get the next."""
_COARSEST = 5e-2
_FILLED_BY_LOWERING = """
    operations buffers name_to_buffer name_to_op name_to_users mutated_buffers
    graph_inputs graph_inputs_original constants
""".split()


def same(expected: Sequence[Any], actual: Sequence[Any]) -> bool:
    """Whether results agree roughly. A result that eager mode leaves out is not compared."""
    return len(expected) == len(actual) and all(map(_same, expected, actual))


def _same(a: Any, b: Any) -> bool:
    if not (isinstance(a, Tensor) and isinstance(b, Tensor)):
        return a is None or b is None or bool(a == b)
    if a.dtype is not b.dtype or a.shape != b.shape:
        return False
    if (is_equal := bool(torch.equal(a, b))) or not a.is_floating_point():
        return is_equal
    tolerance, a, b = _TOLERANCE.get(a.dtype, _COARSEST), a.double(), b.double()
    usual = float(a.nan_to_num(0, 0, 0).abs().mean())
    return bool(torch.allclose(b, a, tolerance, tolerance * (usual + 1e-2), equal_nan=True))


class Stages:
    """Holds what is slow to set up. It lasts for one screening, since patches may change tables."""

    def __init__(self, *, checks_strides: bool) -> None:
        """Those that external kernels give depend on the device."""
        self._checks_strides = checks_strides
        self.decompositions = select_decomp_table()
        self._static = FakeTensorMode(allow_non_fake_inputs=True)
        self._static.cache_enabled = False  # no call comes twice
        self._graph = _empty_graph(None)

    def fakes(self, tensors: Sequence[Tensor], *, symbolic: bool) -> tuple[Any, list[Tensor]]:
        """A fake mode, and the tensors in it."""
        if symbolic:
            mode = FakeTensorMode(allow_non_fake_inputs=True, shape_env=ShapeEnv())
            mode.cache_enabled = False
            return mode, [mode.from_tensor(t.detach(), static_shapes=False) for t in tensors]
        metas = (
            torch.empty_strided(t.shape, t.stride(), dtype=t.dtype, device="meta") for t in tensors
        )
        return self._static, [FakeTensor(self._static, meta, torch.device("cpu")) for meta in metas]

    def is_called_as_it_is(self, op: Any) -> bool:
        """Whether compiled code calls eager mode's kernel, and relies on the fake one's strides."""
        is_lowered = op in lowering.lowerings and op not in lowering.fallbacks
        return not (is_lowered or op in self.decompositions)

    def fake_agrees(self, call: Call, tensors: Sequence[Tensor], expected: Sequence[Any]) -> bool:
        mode, fakes = self.fakes(tensors, symbolic=False)
        with mode, torch._dispatch.python.enable_python_dispatcher():
            results = call.apply(call.op, fakes)
        strides = call.op.is_view or (self._checks_strides and self.is_called_as_it_is(call.op))
        return all(
            _outline(real, tensors, strides) == _outline(fake, fakes, strides)
            for real, fake in zip(expected, results, strict=True)
            if isinstance(real, Tensor) and isinstance(fake, Tensor) and real.numel()
        )

    def decomposed(self, call: Call, tensors: Sequence[Tensor]) -> list[Any] | None:
        """None if it has no decomposition, or that declines."""
        if call.op not in self.decompositions:
            return None
        with torch._guards.tracing(torch._guards.TracingContext(self._static)):
            results = call.apply(self.decompositions[call.op], tensors)
        return None if results[:1] and results[0] is NotImplemented else results

    def lowered(self, call: Call, tensors: Sequence[Tensor], expected: Sequence[Any]) -> "Lowered":
        mode, fakes = self.fakes(tensors, symbolic=call.symbolic)
        graph = _empty_graph(mode.shape_env) if call.symbolic else _cleared(self._graph)
        nodes = torch.fx.Graph()
        inputs = [nodes.placeholder(f"arg{number}") for number in range(len(fakes))]
        args, kwargs = call.arguments(inputs)
        node = nodes.call_function(call.op, tuple(args), kwargs)
        node.meta["val"] = expected[0] if len(expected) == 1 else expected
        if call.symbolic:
            with mode, torch._dispatch.python.enable_python_dispatcher():
                results = call.apply(call.op, fakes)
            node.meta["val"] = results[0] if len(results) == 1 else results
        with contextlib.ExitStack() as stack:
            stack.enter_context(V.set_graph_handler(graph))
            stack.enter_context(V.set_fake_mode(mode))
            stack.enter_context(V.set_current_node(node))
            stack.enter_context(graph.set_current_node(node))
            stack.enter_context(
                config.patch(call.options) if call.options else contextlib.nullcontext()
            )
            boxes = list(map(functools.partial(_input, graph), inputs, fakes))
            if call.computed:
                boxes[0] = lowering.make_pointwise(ops.identity)(boxes[0])
            results = leaves(graph.call_function(call.op, *call.arguments(boxes)))
            outputs = [
                ir.ExternKernel.copy_input(r) if isinstance(r, ir.IRNode) else r for r in results
            ]
            for buffer in graph.buffers:
                if isinstance(buffer.layout, ir.FlexibleLayout):
                    buffer.freeze_layout()
        return Lowered(graph, mode, fakes, outputs)


class Lowered:
    """One call, lowered for some inputs. If their sizes are symbolic, it can run on others."""

    def __init__(self, graph: Any, mode: Any, fakes: list[Tensor], outputs: list[Any]) -> None:
        self._graph, self._mode, self.fakes, self._outputs = graph, mode, fakes, outputs

    def __call__(self, tensors: Sequence[Tensor]) -> list[Any]:
        inputs = {f"arg{number}": tensor for number, tensor in enumerate(tensors)}
        with V.set_fake_mode(self._mode):
            return Execution(self._graph, inputs).results(self._outputs)


def _input(graph: Any, node: Any, fake: Tensor) -> Any:
    node.meta["val"] = fake
    size, stride = (
        [n.node.expr if isinstance(n, torch.SymInt) else sympy.Integer(n) for n in numbers]
        for numbers in (fake.shape, fake.stride())
    )
    layout = ir.FixedLayout(fake.device, fake.dtype, size, stride)
    buffer = graph.graph_inputs_original[node.name] = ir.InputBuffer(name=node.name, layout=layout)
    box = graph.graph_inputs[node.name] = ir.TensorBox.create(buffer)
    return box


def _outline(tensor: Tensor, operands: Sequence[Tensor], with_strides: bool) -> object:
    strides = [
        stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True) if size > 1
    ]
    shares = [tensor.untyped_storage()._cdata == t.untyped_storage()._cdata for t in operands]
    return tensor.shape, tensor.dtype, with_strides and strides, shares


@functools.cache
def _no_code() -> Any:
    return torch.fx.symbolic_trace(lambda: ())


def _empty_graph(shapes: Any) -> Any:
    return GraphLowering(_no_code(), shape_env=shapes, is_inference=True, layout_opt=False)


def _cleared(graph: Any) -> Any:
    for name in _FILLED_BY_LOWERING:
        getattr(graph, name).clear()
    return graph
