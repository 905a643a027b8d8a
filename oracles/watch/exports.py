"""Watches exported programs, and the models that AOTInductor has packaged.

A packaged model is held to the program that it was made from, if this process made it. An exported
program is held to its module, whose Python then runs again, so that is only done under `check`.
Uses `ExportedProgram`, `AOTICompiledModel` and the functions that make them (torch 2.9 to 2.16).
"""

import copy
import functools
import os
import sys
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import torch
from torch.utils._pytree import tree_flatten, tree_map_only, tree_unflatten

from oracles.verdict import Stage
from oracles.watch.graphs import reason_of
from oracles.watch.reference import Reference, coarsest_of
from oracles.watch.state import Unjudged

if TYPE_CHECKING:
    from oracles.watch.watcher import Watcher

Current = Callable[[], "Watcher | None"]


@dataclass(eq=False)
class _Origin:
    """The module that a program or a package should behave as."""

    module: torch.nn.Module
    coarsest: torch.dtype
    writes_state: bool


_origins: weakref.WeakKeyDictionary[Any, tuple[_Origin, str]] = weakref.WeakKeyDictionary()
"""By program, each with its graph as text: one that the user has edited is another model."""
_files: dict[object, _Origin] = {}


def hook(current: Current) -> None:
    import torch._inductor

    export, inductor, program = torch.export, torch._inductor, torch.export.ExportedProgram
    for owner, name, after in (
        (export, "export", _exported),
        (program, "run_decompositions", _derived),
        (export, "save", _saved),
        (export, "load", _loaded),
        (program, "module", _unlifted),
        (inductor, "aoti_compile_and_package", _packaged),
        (inductor, "aoti_load_package", _opened),
    ):
        setattr(owner, name, _followed(getattr(owner, name), after, current))


def _followed(stock: Any, after: Callable[..., None], current: Current) -> Any:
    @functools.wraps(stock)
    def function(*args: Any, **kwargs: Any) -> Any:
        result = stock(*args, **kwargs)
        caller = str(sys._getframe(1).f_globals.get("__name__"))
        if (watcher := current()) and not caller.startswith(("torch.", "oracles.")):
            try:
                after(current, result, *args, **kwargs)
            except Exception as error:  # such as for a module that cannot be copied
                watcher.add_graph(f"the result of {stock.__name__}").note(reason_of(error))
                watcher.save()
        return result

    return function


def _origin(module: torch.nn.Module, program: Any) -> _Origin:
    coarsest = coarsest_of(program.graph_module)
    writes = any(
        getattr(getattr(n.target, "_schema", None), "is_mutable", 0) for n in program.graph.nodes
    )
    signature = program.graph_signature
    return _Origin(
        module, coarsest, bool(signature.buffers_to_mutate or (writes and signature.buffers))
    )


def _origin_of(program: Any) -> _Origin | None:
    origin, text = _origins.get(program, (None, ""))
    return origin if origin and text == str(program.graph) else None


def _exported(
    current: Current, program: Any, mod: Any, args: Any, kwargs: Any = None, **_: Any
) -> None:
    watcher = current()
    if watcher and watcher.order.script:
        tensors = {id(tensor): tensor for tensor in _state(mod).values()}
        _origins[program] = _origin(copy.deepcopy(mod, tensors), program), str(program.graph)
        _try_examples(current, program)


def _derived(current: Current, program: Any, earlier: Any, *_: Any, **__: Any) -> None:
    if origin := _origin_of(earlier):
        _origins[program] = origin, str(program.graph)
        _try_examples(current, program, earlier.example_inputs)


def _saved(current: Current, result: None, ep: Any, f: Any, **_: Any) -> None:
    _files.pop(_key(f), None)
    if origin := _origin_of(ep):
        _files[_key(f)] = origin


def _loaded(current: Current, program: Any, f: Any, **_: Any) -> None:
    if origin := _files.get(_key(f)):
        _origins[program] = origin, str(program.graph)
        _try_examples(current, program)


def _try_examples(current: Current, program: Any, given: Any = None) -> None:
    """A script may only export, and leave the calls to whoever loads the program."""
    module = copy.deepcopy(program.module())
    _unlifted(current, module, program)
    args, kwargs = tree_map_only(
        torch.Tensor, lambda t: t.detach().clone(), given or program.example_inputs
    )
    with (
        torch.no_grad(),
        torch.random.fork_rng(range(torch.cuda.device_count() * torch.cuda.is_initialized())),
    ):
        module(*args, **kwargs)


def _unlifted(current: Current, module: Any, program: Any, *_: Any, **__: Any) -> None:
    """Each graph module has a class of its own, whose `__call__` an edit of the graph puts back."""
    if origin := _origin_of(program):
        kind = type(module)
        kind.__call__ = _watched(
            kind.__call__, origin, current, "an exported program", Stage.DYNAMO
        )


def _packaged(current: Current, path: Any, exported_program: Any, *_: Any, **__: Any) -> None:
    """The weights are copied, as the package has them: the job may go on training."""
    _files[_key(path)] = _origin(copy.deepcopy(exported_program.module()), exported_program)


def _opened(current: Current, model: Any, path: Any, *_: Any, **__: Any) -> None:
    kind, origin = type(model), _files.get(_key(path))
    call = _watched(kind.__call__, origin, current, "a model from AOTInductor", Stage.INDUCTOR)

    def load_constants(model: Any, *args: Any, **kwargs: Any) -> Any:
        model.__class__ = kind  # it is another model from now on
        return model.load_constants(*args, **kwargs)

    model.__class__ = type(
        kind.__name__, (kind,), {"__call__": call, "load_constants": load_constants}
    )


def _watched(stock: Any, origin: _Origin | None, current: Current, place: str, stage: Stage) -> Any:
    forms: dict[str, Callable[[], Reference]] = {}

    def call(model: Any, /, *args: Any, **kwargs: Any) -> Any:
        watcher = None if torch.compiler.is_compiling() else current()
        if watcher is None:
            return stock(model, *args, **kwargs)
        given, form = tree_flatten((args, kwargs))
        is_open = isinstance(model, torch.nn.Module)  # a package keeps its state to itself
        state = _state(model) if is_open else _state(origin.module) if origin else {}

        def reference() -> Reference:
            if origin is None:
                raise Unjudged("the program that it was made from is not in this process")
            if origin.writes_state and not is_open:
                raise Unjudged("it may change its own buffers, which cannot be read")
            return _reference(origin, [*state.values(), *given], list(state), form, is_open)

        watched = watcher.watched(forms.setdefault(str(form), reference), place, reference, stage)
        return watched.run(lambda *_: stock(model, *args, **kwargs), [*state.values(), *given])

    return call


def _reference(
    origin: _Origin, inputs: list[Any], names: list[str], form: Any, is_open: bool
) -> Reference:
    def function(*flat: Any) -> Any:
        args, kwargs = tree_unflatten(flat[len(names) :], form)
        state = dict(zip(names, flat, strict=False))
        with torch.set_grad_enabled(is_open and torch.is_grad_enabled()):
            return torch.func.functional_call(origin.module, state, args, kwargs, tie_weights=False)

    tensors = {n: value for n, value in enumerate(inputs) if torch.is_tensor(value)}
    return Reference(
        function,
        [*names, *map(str, range(len(inputs) - len(names)))],
        {n for n, tensor in tensors.items() if not isinstance(tensor, torch.nn.Parameter)},
        {torch.device("cpu"), *(tensor.device for tensor in tensors.values())},
        origin.coarsest,
        sum(tensor.nbytes for tensor in tensors.values()),
    )


def _state(module: torch.nn.Module) -> dict[str, torch.Tensor]:
    named = (
        module.named_parameters(remove_duplicate=False),
        module.named_buffers(remove_duplicate=False),
    )
    return {name: tensor for pairs in named for name, tensor in pairs}


def _key(file: Any) -> object:
    return os.path.realpath(file) if isinstance(file, str | os.PathLike) else file
