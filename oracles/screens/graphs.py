"""The route of the graph screen: all of Inductor up to its scheduler, and then no kernels.

The lowered graph is evaluated instead. Uses `compile_fx` and the steps between its partitioner and
its scheduler (torch 2.9 to 2.16).
"""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from unittest import mock

import torch
from torch._inductor import compile_fx, config
from torch._inductor.graph import GraphLowering
from torch._inductor.virtualized import V
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import _disable_current_modes as _no_modes

from oracles.routes.torch_compile import TorchCompile
from oracles.screens import forms
from oracles.screens.lowered import Execution, is_own_limit
from oracles.verdict import Stage


class Evaluated(TorchCompile):
    """Its verdicts only point at suspects. They count for nothing once it `gave_up`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.gave_up = False
        self.forms: set[str] = set()
        """What the scheduler would have met, from `oracles.screens.forms`."""
        self.operations = 0
        """How many the lowered graphs have, which the time of a real compile goes by."""

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        lowering = functools.partial(compile_fx.compile_fx, inner_compile=self._lower)
        with (
            super().installed(),
            mock.patch.object(compile_fx, "compile_fx", lowering),
            torch._functorch.config.patch(enable_autograd_cache=False),
        ):
            yield

    def _lower(self, module: Any, inputs: Sequence[Any], **how: Any) -> Callable[[list[Any]], Any]:
        is_inference, is_backward = how.get("is_inference", False), how.get("is_backward", False)
        with _no_modes():
            compile_fx.view_to_reshape(module)
            with torch.no_grad():
                mode = compile_fx.fake_tensor_prop(module, inputs)
            compile_fx._recursive_record_original_output_strides(module)
            with V.set_fake_mode(mode):
                compile_fx._recursive_post_grad_passes(module, is_inference=is_inference)
                shapes = compile_fx.shape_env_from_inputs(inputs)
                graph = GraphLowering(
                    module, inputs, shapes, is_inference=is_inference, is_backward=is_backward
                )
                graph.freeze_runtime_asserts()
                with V.set_graph_handler(graph), V.set_extern_kernel_nodes([]):
                    graph.run(*inputs)
        self.operations += len(graph.operations)
        names = [node.target for node in module.graph.find_nodes(op="placeholder")]

        def run(args: list[Any]) -> Any:
            try:
                with (
                    V.set_fake_mode(mode),
                    torch.no_grad(),
                    torch._C._DisableAutocast(),
                    _no_modes(),
                ):
                    execution = Execution(graph, dict(zip(names, args, strict=True)))
                    results = execution.results(graph.graph_outputs)
                    with V.set_graph_handler(graph):
                        self.forms |= forms.of(graph, execution.loops)
                    execution.spoil_donated_inputs(results)
            except Exception as error:
                self.gave_up |= is_own_limit(error)
                raise
            args.clear()
            return results

        vars(run)["_boxed_call"] = True
        return run


class EvaluatedWithoutDynamo(Evaluated):
    """AOTAutograd traces each function by itself, which is quicker where it works."""

    @property
    def compile(self) -> Callable[..., Any]:
        return self._compile

    def _compile(self, function: Any, options: dict[str, Any] | None = None, **_: Any) -> Any:
        traced: dict[object, tuple[_Flattened, Any]] = {}

        def call(*args: Any) -> Any:
            key = tuple(map(_signature, args))
            if key not in traced:
                module = _Flattened(function, args)
                self._note(Stage.INDUCTOR, [])
                self.zero_signs_hold, self.widens_halves = False, True
                with config.patch(options or {}):
                    traced[key] = module, compile_fx.compile_fx(module, module.tensors(args))
            module, compiled = traced[key]
            return module.rebuilt(compiled(*module.tensors(args)))

        return call


class _Flattened(torch.nn.Module):  # type: ignore[misc]
    """A function from tensors to tensors, which owns the layers that it closes over."""

    def __init__(self, function: Any, args: Sequence[Any]) -> None:
        super().__init__()
        self._function, self._args = function, args
        closed = (cell.cell_contents for cell in function.__closure__ or ())
        self.layers = torch.nn.ModuleList(v for v in closed if isinstance(v, torch.nn.Module))

    def tensors(self, args: Sequence[Any]) -> list[torch.Tensor]:
        return list(filter(torch.is_tensor, args))

    def forward(self, *tensors: torch.Tensor) -> list[Any]:
        given = iter(tensors)
        result = self._function(*(next(given) if torch.is_tensor(a) else a for a in self._args))
        leaves, self._structure = pytree.tree_flatten(result)
        return list(leaves)

    def rebuilt(self, leaves: Sequence[Any]) -> Any:
        return pytree.tree_unflatten(leaves, self._structure)


def _signature(value: Any) -> object:
    if not torch.is_tensor(value):
        return repr(value)
    return value.shape, value.stride(), value.storage_offset(), value.dtype, value.requires_grad
