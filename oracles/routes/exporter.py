"""Stands in for `torch.compile`: exports a callable, and runs the exported program instead.

An exported program checks only the sizes of its inputs. So the callable is exported again whenever
anything else has changed that export builds in by design.

A script that reproduces a failure may carry a copy. Uses the `_guards_fn` of an exported module,
and AOTInductor's packages (torch 2.9 to 2.16).
"""

import copy
import functools
import io
import os
import tempfile
from collections.abc import Callable
from typing import Any

import torch
from torch.utils import _pytree as pytree

from oracles.routes.reachable import Reachable


class Refused(BaseException):
    """Export does not take this program, by design. No `except Exception` of a case catches it."""


class Exporter:
    """The steps that each exported program goes through."""

    def __init__(self, strict: bool, saved: bool, decompositions: str, packaged: bool) -> None:
        """`decompositions` is `none`, `functional` or `core`."""
        self.strict, self.saved = strict, saved
        self.decompositions, self.packaged = decompositions, packaged
        self.takes_other_strides = packaged
        """Whether a program also gets inputs that are laid out otherwise than its examples."""
        self.got_other_strides = False

    def __call__(self, model: Any = None, **options: Any) -> Any:
        if model is None:
            return functools.partial(self, **options)
        exported = _Exported(self, model, options)

        def call(*args: Any, **kwargs: Any) -> Any:
            if torch.compiler.is_compiling():  # a part of another exported callable
                return model(*args, **kwargs)
            return exported.call(args, kwargs)

        if isinstance(model, torch.nn.Module):
            return _Replaced(model, call)
        return functools.wraps(model)(call)

    def export(self, model: torch.nn.Module, inputs: tuple[Any, ...], dynamic: Any) -> Any:
        return torch.export.export(model, inputs, dynamic_shapes=dynamic, strict=self.strict)

    def reload(self, program: Any) -> Any:
        torch.export.save(program, file := io.BytesIO())
        file.seek(0)
        return torch.export.load(file)

    def decompose(self, program: Any) -> Any:
        return program.run_decompositions({} if self.decompositions == "functional" else None)

    def package(self, program: Any, options: dict[str, Any]) -> Callable[..., Any]:
        with tempfile.TemporaryDirectory() as folder:
            path = torch._inductor.aoti_compile_and_package(
                program, package_path=os.path.join(folder, "model.pt2"), inductor_configs=options
            )
            return torch._inductor.aoti_load_package(path)  # type: ignore[no-any-return]


class _Replaced(torch.nn.Module):  # type: ignore[misc]
    """A module with another `forward`, as `torch.compile` gives for a module."""

    def __init__(self, module: torch.nn.Module, forward: Callable[..., Any]) -> None:
        super().__init__()
        self._orig_mod, self.forward = module, forward

    def __getattr__(self, name: str) -> Any:
        module = self._modules.get("_orig_mod")
        return module if module is not None and name == "_orig_mod" else getattr(module, name)


class _Exported:
    """One callable, and its latest exported program."""

    __module__ = "torch.export"  # so that `Reachable` does not look into it

    def __init__(self, exporter: Exporter, model: Any, options: dict[str, Any]) -> None:
        self.exporter, self.model, self.options = exporter, model, options
        self.assumed: object = None
        self.examples: list[tuple[torch.Size, tuple[int, ...]]] = []
        """The shape and the strides of each tensor that it was exported with."""

    def call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        leaves, structure = pytree.tree_flatten((args, kwargs))
        inputs = tuple(leaf for leaf in leaves if isinstance(leaf, torch.Tensor))
        others = [_INPUT if isinstance(leaf, torch.Tensor) else leaf for leaf in leaves]
        if self._assumptions(inputs, others, structure) != self.assumed or not self._fits(inputs):
            with torch.random.fork_rng([0] if torch.cuda.is_initialized() else []):
                self._export(inputs, others, structure)
        with torch.no_grad():
            result = self._run(inputs)
        self.assumed = self._assumptions(inputs, others, structure)
        return result

    def _assumptions(self, inputs: Any, others: list[Any], structure: Any) -> object:
        state, memory = Reachable([self.model, others]), [_memory(t) for t in inputs]
        shared = [at for at in memory if memory.count(at) > 1]
        kinds = [(type(t), t.dtype, t.device, t.dim(), t.requires_grad) for t in inputs]
        aliases = [
            (memory.index(at), t.storage_offset(), t.shape, t.stride())
            for t, at in zip(inputs, memory, strict=True)
            if at in shared
        ]
        default = torch.empty(0)  # torch 2.9's `get_default_device` raises once it has been reset
        modes = torch.is_grad_enabled(), default.dtype, default.device
        casts = [torch.is_autocast_enabled(d) and torch.get_autocast_dtype(d) for d in _DEVICES]
        return structure, kinds, aliases, modes, casts, state, state.versions

    def _fits(self, inputs: tuple[torch.Tensor, ...]) -> bool:
        """Export assumes sizes above 1, and its examples' layouts. It checks neither."""
        restrided = False
        for tensor, (shape, strides) in zip(inputs, self.examples, strict=True):
            if any(a != b and min(a, b) < 2 for a, b in zip(tensor.shape, shape, strict=True)):
                return False
            layouts = _dense_order(tensor.shape, tensor.stride()), _dense_order(shape, strides)
            if None in layouts and (tensor.shape, tensor.stride()) != (shape, strides):
                return False
            restrided |= layouts[0] != layouts[1]
        try:
            getattr(self.as_exported, "_guards_fn", lambda *inputs: None)(*inputs)
        except AssertionError:
            return False
        self.exporter.got_other_strides |= restrided and self.exporter.takes_other_strides
        return not restrided or self.exporter.takes_other_strides

    def _export(self, inputs: tuple[torch.Tensor, ...], others: list[Any], structure: Any) -> None:
        exporter, model, before = self.exporter, self.model, Reachable([self.model, others])
        if {*map(_memory, inputs)} & {*map(_memory, before.tensors)} - {0}:
            raise Refused("it also reaches an argument's memory by another way")
        args, kwargs = pytree.tree_unflatten(others, structure)
        is_plain = not kwargs and all(arg is _INPUT for arg in args)

        class Model(torch.nn.Module):  # type: ignore[misc]
            def forward(self, *tensors: torch.Tensor) -> Any:
                if is_plain:
                    return model(*tensors)
                given = iter(tensors)
                leaves = [next(given) if leaf is _INPUT else leaf for leaf in others]
                args, kwargs = pytree.tree_unflatten(leaves, structure)
                return model(*args, **kwargs)

        self.whole = Model()
        self.whole.is_plain = is_plain
        self.whole.parts = torch.nn.ModuleList(before.modules)
        program = exporter.export(self.whole, inputs, self._dynamic(inputs))
        if Reachable([model, others]) != before:
            raise Refused("it changes Python state, which an exported program does not do again")
        self.examples = [(tensor.shape, tensor.stride()) for tensor in inputs]
        self.as_exported = program.module()
        program = exporter.reload(program) if exporter.saved else program
        if exporter.packaged or exporter.decompositions != "none":
            self._refuse_writes_to_aliases(inputs)
        program = exporter.decompose(program) if exporter.decompositions != "none" else program
        self.module, self.constants = program.module(), list(program.constants.values())
        self.package = None
        if exporter.packaged:
            specs = program.graph_signature.output_specs
            self.outputs = [spec.arg for spec in specs if spec.kind.name == "USER_OUTPUT"]
            if any(isinstance(getattr(output, "value", None), str) for output in self.outputs):
                raise Refused("it returns text, and a package returns only tensors")
            self.package = exporter.package(program, dict(self.options.get("options") or {}))

    def _refuse_writes_to_aliases(self, inputs: tuple[torch.Tensor, ...]) -> None:
        """A functional program takes each input to have memory of its own.

        Making one from these very inputs may fail in many ways, so copies show what it writes.
        """
        memory = [*map(_memory, inputs)]
        if shared := [n for n, at in enumerate(memory) if at and memory.count(at) > 1]:
            apart = self.exporter.export(self.whole, tuple(map(_copy, inputs)), None)
            signature = self.exporter.decompose(apart).graph_signature
            written = signature.user_inputs_to_mutate.values()
            if any(signature.user_inputs[n] in written for n in shared):
                raise Refused("it writes to arguments that share memory")

    def _dynamic(self, inputs: tuple[torch.Tensor, ...]) -> Any:
        """As for `torch.compile`: all dimensions, none, or those whose sizes have changed."""
        dynamic, earlier = self.options.get("dynamic"), [shape for shape, _ in self.examples]
        if [*map(len, earlier)] != [tensor.dim() for tensor in inputs]:
            earlier = [tensor.shape for tensor in inputs]
        dims = tuple(
            {d: torch.export.Dim.AUTO for d, n in enumerate(t.shape) if dynamic or n != old[d]}
            for t, old in zip(inputs, earlier, strict=True)
        )
        return (dims,) if dynamic is not False and any(dims) else None

    def _run(self, inputs: tuple[torch.Tensor, ...]) -> Any:
        """A loaded program has its own weights and buffers. The caller's follow what it writes."""
        constants = [c for c in self.constants if torch.is_tensor(c) and not c.is_inference()]
        versions = [constant._version for constant in constants]
        if self.package is None:
            result = self.module(*inputs)
        else:
            if self.whole.state_dict():  # those of a package cannot be read
                with torch.random.fork_rng([0] if torch.cuda.is_initialized() else []):
                    self.module(*map(torch.clone, inputs))
            leaves, structure = pytree.tree_flatten(self.package(*inputs))
            pairs = zip(leaves, self.outputs, strict=True)
            result = pytree.tree_unflatten([_unboxed(*pair) for pair in pairs], structure)
        if versions != [constant._version for constant in constants]:
            raise Refused("it writes to a tensor that is neither an argument nor a buffer")
        now = _state_of(self.module)
        for name, tensor in _state_of(self.whole).items():
            if name in now and not torch.equal(tensor, now[name]):
                tensor.copy_(now[name])
        return result


_INPUT = "an input of the exported program"
_DEVICES = "cpu", "cuda"


def _copy(tensor: torch.Tensor) -> torch.Tensor:
    """It has the same strides, and its own memory."""
    return copy.deepcopy(tensor.detach()).requires_grad_(tensor.requires_grad)


def _unboxed(leaf: Any, output: Any) -> Any:
    """A package gives a number as a tensor."""
    if hasattr(output, "value"):
        return output.value
    return leaf.item() if type(output).__name__.startswith("Sym") else leaf


def _state_of(module: torch.nn.Module) -> dict[str, torch.Tensor]:
    return dict(module.named_parameters()) | dict(module.named_buffers())


def _memory(tensor: torch.Tensor) -> int:
    """0 if it has none of its own."""
    is_plain = type(tensor) in (torch.Tensor, torch.nn.Parameter) and tensor.layout == torch.strided
    return int(tensor.untyped_storage().data_ptr()) if is_plain else 0


def _dense_order(shape: Any, strides: Any) -> list[int] | None:
    """The dimensions from the innermost on, or None if the elements leave gaps or overlap."""
    order, step = sorted((d for d, n in enumerate(shape) if n > 1), key=strides.__getitem__), 1
    for dim in order:
        if strides[dim] != step:
            return None
        step *= shape[dim]
    return order
