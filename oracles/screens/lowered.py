"""Runs a graph that Inductor has lowered, one operation after another, with no kernels.

Uses `GraphLowering`, and the buffers, layouts and external kernels of its IR (torch 2.9 to 2.16).
"""

import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import sympy
import torch
from torch import Tensor
from torch._C._dynamo.guards import _reinterpret_tensor
from torch._inductor import ir
from torch._inductor.select_algorithm import extern_kernels
from torch._inductor.virtualized import V
from torch.utils._pytree import tree_map

from oracles.screens.loops import BadAccess, Loop, evaluate

_UNWRITTEN = 123
_NAMES = {"extern_kernels": extern_kernels, "aten": torch.ops.aten, "torch": torch}
"""What generated code calls external kernels by."""


def is_own_limit(error: BaseException) -> bool:
    """Whether an error is something that evaluation cannot do, and no fault of the compiler."""
    innermost = [frame for frame, _ in traceback.walk_tb(error.__traceback__)][-1]
    is_own = Path(innermost.f_code.co_filename).parent == Path(__file__).parent
    return is_own and not isinstance(error, BadAccess)


class Execution:
    """One run of a lowered graph. It writes to its inputs as compiled code would."""

    def __init__(self, graph: Any, inputs: dict[str, Any]) -> None:
        self._graph = graph
        self._held: dict[str, Any] = {**graph.constants, **inputs}
        """By name, the tensor of each buffer so far, or the results of an external kernel."""
        self._sizes: dict[sympy.Symbol, Any] = {}
        self.loops: dict[str, Loop] = {}
        for name, value in inputs.items():
            declared = graph.graph_inputs_original.get(name, graph.graph_inputs.get(name))
            if isinstance(value, Tensor):
                layout = declared.get_layout()
                self._bind([*layout.size, *layout.stride], [*value.shape, *value.stride()])
            else:
                self._bind([declared], [value])

    def _bind(self, expressions: Sequence[Any], values: Sequence[Any]) -> None:
        pairs = zip(expressions, values, strict=True)
        self._sizes.update((e, value) for e, value in pairs if isinstance(e, sympy.Symbol))

    def results(self, outputs: Sequence[Any]) -> list[Any]:
        """Run all operations, and give the values of these nodes of the IR."""
        with V.set_graph_handler(self._graph):
            for operation in self._graph.operations:
                self._run(operation)
            return list(map(self._value, outputs))

    def spoil_donated_inputs(self, results: Sequence[Any]) -> None:
        """A backward pass may use their memory for its own results."""
        kept = {result.untyped_storage() for result in results if isinstance(result, Tensor)}
        for name, declared in self._graph.graph_inputs_original.items():
            storage = self._held[name].untyped_storage()
            if isinstance(declared, ir.DonatedBuffer) and storage not in kept:
                storage.fill_(_UNWRITTEN)

    def _numbers(self, expressions: Sequence[Any]) -> list[int]:
        return [int(evaluate(expression, self._sizes)) for expression in expressions]

    def _tensor(self, name: str) -> Any:
        if name not in self._held:
            layout = self._graph.get_buffer(name).get_output_spec()
            if isinstance(layout, ir.MutationLayoutSHOULDREMOVE):
                self._held[name] = self._tensor(layout.get_buffer().get_name())
            elif isinstance(layout, ir.NonOwningLayout):
                self._held[name] = self._value(layout.view)
            else:
                size, stride = self._numbers(layout.size), self._numbers(layout.stride)
                self._held[name] = torch.empty_strided(size, stride, dtype=layout.dtype)
                self._held[name].untyped_storage().fill_(_UNWRITTEN)
        return self._held[name]

    def _elements(self, name: str) -> Tensor:
        """All of the memory from a buffer's first element on."""
        tensor = self._tensor(name)
        count = tensor.untyped_storage().nbytes() // tensor.element_size()
        return _reinterpret_tensor(tensor, (max(count - tensor.storage_offset(), 0),), (1,), 0)

    def _value(self, node: Any) -> Any:
        while isinstance(node, ir.MutableBox):
            node = node.data
        if isinstance(node, ir.ReinterpretView):
            base, layout = self._tensor(node.get_name()), node.layout
            size, stride = (tuple(self._numbers(part)) for part in (layout.size, layout.stride))
            (offset,) = self._numbers([layout.offset])
            last = offset + sum((n - 1) * step for n, step in zip(size, stride, strict=True))
            if all(size) and last >= len(self._elements(node.get_name())):
                raise BadAccess(f"a view of {node.get_name()} leaves its memory")
            view = _reinterpret_tensor(base, size, stride, offset)
            return view if view.dtype is layout.dtype else view.view(layout.dtype)
        if isinstance(node, ir.Buffer):
            return self._tensor(node.get_name())
        if isinstance(node, ir.NoneAsConstantBuffer):
            return None
        if isinstance(node, ir.ShapeAsConstantBuffer):
            node = node.expr
        if isinstance(node, ir.IRNode):
            raise NotImplementedError(type(node).__name__)
        return evaluate(node.node.expr if isinstance(node, torch.SymInt) else node, self._sizes)

    def _run(self, operation: Any) -> None:
        if isinstance(operation, ir.ComputedBuffer):
            name = operation.get_name()
            self.loops[name] = Loop(operation, self._elements, self._sizes)
            self.loops[name].run()
        elif isinstance(operation, ir.MultiOutput):
            part = self._held[operation.inputs[0].get_name()]
            for _, key in operation.indices:
                part = part[key]
            self._keep(operation, part)
        elif isinstance(operation, ir.ExternKernel):
            self._call(operation)
        elif not isinstance(operation, ir.NopKernel):
            raise NotImplementedError(type(operation).__name__)

    def _call(self, kernel: Any) -> None:
        inputs, constants, keywords = tree_map(
            self._value, (list(kernel.inputs), list(kernel.constant_args), dict(kernel.kwargs))
        )
        kind, aten = type(kernel), torch.ops.aten
        if kind in (ir.FallbackKernel, ir.ComplexView):
            args, named = kernel.unflatten_args(inputs, constants)
            self._keep(kernel, kernel.op_overload(*args, **keywords | named))
        elif kind is ir.ExternKernelAlloc:
            function = eval(kernel.python_kernel_name, _NAMES)
            self._keep(kernel, function(*inputs, *constants, **keywords))
        elif kind is ir.ExternKernelOut:
            function = eval(kernel.python_kernel_name, _NAMES)
            function(*inputs, *constants, **keywords, out=self._tensor(kernel.get_name()))
        elif kind is ir.IndexPutFallback:
            given = iter(inputs[2:])
            indices = [None if index is None else next(given) for index in kernel.indices]
            aten.index_put_(inputs[0], indices, inputs[1], *constants)
        elif kind is ir.ScatterFallback:
            args = inputs[0], constants[0], *inputs[1:], *constants[1:]
            declared = {argument.name for argument in kernel.op_overload._schema.arguments}
            kernel.op_overload(*args, **{k: v for k, v in keywords.items() if k in declared})
        elif kind is ir.DynamicScalar and not kernel.keypath:
            self._sizes[kernel.sym] = inputs[0].item()
        elif kind is not ir.AssertScalar:
            raise NotImplementedError(kind.__name__)

    def _keep(self, kernel: Any, result: Any) -> None:
        """Compiled code asserts that an external kernel's result is as its fake kernel said."""
        self._held[kernel.get_name()] = result
        if isinstance(layout := kernel.get_output_spec(), ir.Layout) and result.numel():
            size, stride = self._numbers(layout.size), self._numbers(layout.stride)
            steps = zip(size, stride, result.stride(), strict=False)
            if list(result.shape) != size or any(n > 1 and a != b for n, a, b in steps):
                raise BadAccess(f"{kernel.get_name()} is not of size {size} and stride {stride}")
