"""Flattens what one side of a case gave into facts that can be compared one by one.

Each `repro.py` carries a copy, so this imports nothing from the project.
"""

import collections
import copy
import enum
import io
import itertools
import re
import types
from typing import Any

import numpy as np
import torch

Facts = dict[tuple[str, str], Any]
"""Maps (path, aspect) to a description, or for the aspect "values" to a CPU tensor.

The facts about a value's parts follow those about the value itself.
"""

UNREAD = "unread"
"""The aspect of a value whose elements could not be read.

That is an iterator that its owner may still need, or a tensor subclass with no tensor in sight.
"""

_MOST_ITEMS = 1000
_SEQUENCES = tuple, list, collections.deque
_COPYABLE_ITERATORS = {type(iter(())), type(iter([])), type(iter(range(0))), type(reversed([]))}

Parts = list[tuple[str, Any]]


class Flattener:
    """Collects the facts about some values, among them which of their parts share memory."""

    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self.tensors: dict[int, tuple[str, torch.Tensor]] = {}
        """Each tensor that was met, with its first path."""
        self.iterators: dict[int, tuple[str, Any]] = {}
        """Each iterator that was met and is yet to be read, with its first path."""
        self._owners: dict[int, tuple[str, Any]] = {}
        """The first path of each container, which is kept so that no other takes its id."""
        self._views: dict[Any, list[tuple[str, torch.Tensor, Any]]] = collections.defaultdict(list)
        """For each storage, the tensors in it, each with its path and its addresses."""

    def add(self, value: Any, path: str) -> None:
        if isinstance(value, torch.nn.Module):
            value = getattr(value, "_orig_mod", value)
        self.facts[path, "type"] = type(value).__qualname__
        for name, part in self._describe(value, path):
            self.add(part, path + name)

    def elements(self, dense: torch.Tensor) -> torch.Tensor:
        """What is kept of a tensor's elements."""
        return dense.to("cpu", copy=True)

    def read_iterators(self) -> None:
        """Use up the iterators that were met. That runs the case's code, so it comes last."""
        for path, iterator in list(self.iterators.values()):
            items: list[Any] = []
            try:
                items.extend(itertools.islice(iterator, _MOST_ITEMS))
            except Exception as error:
                items.append(error)
            self.add(items, f"{path}.<items>")

    def _describe(self, value: Any, path: str) -> Parts:
        """Note the facts about the value itself, and give its parts."""
        facts = self.facts
        if isinstance(value, torch.Tensor):
            return self._describe_tensor(value, path)
        if isinstance(value, (np.ndarray, np.generic)):
            facts[path, "dtype"], facts[path, "shape"] = str(value.dtype), value.shape
            if value.dtype.kind not in "biufc":
                return [(".tolist()", value.tolist())]
            facts[path, "values"] = torch.from_numpy(np.array(value))
        elif isinstance(value, (float, complex)):
            facts[path, "values"] = torch.from_numpy(np.array(value))
        elif isinstance(value, (type, types.FunctionType, types.MethodType, types.ModuleType)):
            facts[path, "value"] = getattr(value, "__name__", None)
        elif isinstance(value, (*_SEQUENCES, dict)) or _has_own_state(value):
            if isinstance(value, (set, frozenset)):
                facts[path, "value"] = sorted(map(_text, value))
            if not isinstance(value, tuple):
                facts[path, "aliasing"] = self._owners.setdefault(id(value), (path, value))[0]
            if facts.get((path, "aliasing"), path) == path:
                parts = _items(value) + _attributes(value)
                facts[path, "contents"] = [name for name, _ in parts]
                return parts
        elif isinstance(value, (set, frozenset)):
            facts[path, "value"] = sorted(map(_text, value))
        elif type(value) in _COPYABLE_ITERATORS:
            return [(".<items>", list(itertools.islice(copy.copy(value), _MOST_ITEMS)))]
        elif hasattr(value, "__next__"):
            self.iterators.setdefault(id(value), (path, value))
        elif not isinstance(value, (BaseException, io.IOBase)):
            facts[path, "value"] = _text(value)
        return []

    def _describe_tensor(self, tensor: torch.Tensor, path: str) -> Parts:
        self.tensors.setdefault(id(tensor), (path, tensor))
        for aspect in ("dtype", "shape", "device", "layout", "requires_grad"):
            if not (tensor.is_nested and aspect == "shape"):
                self.facts[path, aspect] = str(getattr(tensor, aspect))
        keeps_grad = tensor.requires_grad and (tensor.is_leaf or tensor.retains_grad)
        return self._describe_elements(tensor, path) + (
            [(".grad", tensor.grad)] if keeps_grad else []
        )

    def _describe_elements(self, tensor: torch.Tensor, path: str) -> Parts:
        if tensor.is_nested:
            return [(".unbind()", [part.clone() for part in tensor.detach().unbind()])]
        with torch._C.DisableTorchFunction():
            if tensor.is_meta:
                return []
            if torch.utils._python_dispatch.is_traceable_wrapper_subclass(tensor):
                inner, context = tensor.__tensor_flatten__()
                parts = [(f".{name}", getattr(tensor, name)) for name in inner]
                # Other objects in a context, such as a DTensor's spec, may cache what they like.
                return self._wrapped(parts, path) + [(".<context>", context)] * _is_data(context)
            if tensor.layout == torch.strided and tensor.numel():
                if (memory := _memory(tensor)) is None:
                    return self._wrapped(_attributes(tensor), path)
                if not tensor.untyped_storage().nbytes():
                    self.facts[path, "value"] = "a tensor whose memory was freed"
                    return []
                self.facts[path, "aliasing"] = self._first_overlapping(tensor, memory, path)
            plain = tensor.detach()
            if plain.layout != torch.strided and not plain.is_mkldnn:
                return _nonzeros(plain)
            dense = plain.dequantize() if plain.is_quantized else plain.to_dense()
            self.facts[path, "values"] = self.elements(dense).resolve_conj().resolve_neg()
            if plain.layout == torch.strided:
                self.facts[path, "strides"] = _memory_formats(plain), plain.stride()
        return []

    def _wrapped(self, parts: Parts, path: str) -> Parts:
        """The parts of a subclass with no memory of its own, which should hold its elements."""
        leaves = torch.utils._pytree.tree_leaves(parts)
        if not any(isinstance(leaf, (torch.Tensor, np.ndarray)) for leaf in leaves):
            self.facts[path, UNREAD] = True
        return parts

    def _first_overlapping(self, tensor: torch.Tensor, memory: int, path: str) -> str:
        """The first tensor that a write to this one would change.

        Separate parts of one buffer do not count, since a compiler may join or part results so.
        """
        views = self._views[tensor.device, memory]
        addresses = addresses_of(tensor)
        first = next((name for name, _, other in views if overlap(addresses, other)), path)
        views.append((path, tensor, addresses))
        return first


def _memory_formats(tensor: torch.Tensor) -> list[str]:
    if not tensor.numel():  # its strides place nothing, and any view of it works
        return ["contiguous"]
    last = torch.channels_last_3d if tensor.ndim == 5 else torch.channels_last
    formats = {"contiguous": torch.contiguous_format, "channels-last": last}
    return [name for name in formats if tensor.is_contiguous(memory_format=formats[name])]


def _memory(tensor: torch.Tensor) -> int | None:
    """What tells its storage from others, or None for a subclass that only wraps other tensors."""
    storage = tensor.untyped_storage()
    if tensor._is_zerotensor():  # some gradients are zeros that take no memory
        return int(storage._cdata)
    try:
        return int(storage.data_ptr())
    except RuntimeError:
        return None


def addresses_of(tensor: torch.Tensor) -> Any:
    """An array that is laid out as the tensor is in its storage. It must never be read."""
    size = tensor.element_size()
    interface = {
        "data": (64 + tensor.storage_offset() * size, True),  # NumPy refuses a null pointer
        "shape": tuple(tensor.shape),
        "strides": tuple(stride * size for stride in tensor.stride()),
        "typestr": f"|V{size}",
    }
    return np.asarray(types.SimpleNamespace(__array_interface__=interface))


def overlap(one: Any, other: Any) -> bool:
    """Whether the `addresses_of` two tensors in one storage have any in common."""
    try:
        return bool(np.shares_memory(one, other, 100_000))  # type: ignore[arg-type,unused-ignore]
    except RuntimeError:  # too hard to tell in so many steps
        return True


def _nonzeros(sparse: torch.Tensor) -> Parts:
    """The positions and values of a sparse tensor, whatever their order and stored zeros."""
    summed = sparse.to_sparse_coo().coalesce()
    kept = (summed.values() != 0).unsqueeze(-1).flatten(1).any(1)
    return [(".<indices>", summed.indices()[:, kept]), (".<values>", summed.values()[kept])]


def _has_own_state(value: Any) -> bool:
    stateful = hasattr(value, "__dict__") or bool(getattr(type(value), "__slots__", ()))
    return stateful and not isinstance(value, (enum.Enum, BaseException, int, str, io.IOBase))


def _items(value: Any) -> Parts:
    if isinstance(value, dict):
        return [(f"[{_text(key)}]", part) for key, part in value.items()]
    if isinstance(value, _SEQUENCES):
        return [(f"[{index}]", part) for index, part in enumerate(value)]
    return []


def _attributes(value: Any) -> Parts:
    if isinstance(value, torch.nn.Module):
        return [(f".{name}", part) for name, part in _module_state(value).items()]
    if isinstance(value, torch.optim.Optimizer):  # its own state has tensors as keys
        return [(".param_groups", value.param_groups), (".state", value.state_dict()["state"])]
    slots = [name for name in getattr(type(value), "__slots__", ()) if hasattr(value, name)]
    # From the dictionary itself: a property of the same name would run, and may raise.
    state = {**getattr(value, "__dict__", {}), **{name: getattr(value, name) for name in slots}}
    own = [name for name in state if not name.startswith(("__", "_torchdynamo", "_dynamo"))]
    return [(f".{name}", state[name]) for name in sorted(own)]


def _module_state(module: torch.nn.Module) -> dict[str, Any]:
    """What it would save, its other buffers, and the tensors that it keeps as plain attributes."""
    state = dict(module.state_dict(keep_vars=True))
    for prefix, inner in module.named_modules():
        prefix = prefix.replace("_orig_mod.", "").removesuffix("._orig_mod")
        for name, part in sorted((inner._buffers | vars(inner)).items()):
            if isinstance(part, torch.Tensor):
                state.setdefault(f"{prefix}.{name}".lstrip("."), part)
    return {name.replace("_orig_mod.", ""): state[name] for name in state}


def _text(value: Any) -> str:
    return re.sub(r" at 0x[0-9a-f]+", "", repr(value))


def ambient_state() -> dict[str, Any]:
    """The modes that a call must leave as eager mode leaves them."""
    return {
        "grad mode": torch.is_grad_enabled(),
        "inference mode": torch.is_inference_mode_enabled(),
        "default dtype": torch.get_default_dtype(),
        "cpu autocast": torch.is_autocast_enabled("cpu"),
        "cuda autocast": torch.is_autocast_enabled("cuda"),
        "deterministic": torch.are_deterministic_algorithms_enabled(),
        "function modes": torch._C._len_torch_function_stack(),
    }


def observe(result: Any, namespace: dict[str, Any]) -> Facts:
    """The facts about one side: its result, the ambient modes, and the case's plain globals."""
    ambient, returned = ambient_state(), Flattener({})
    returned.add(result, "result")
    Flattener(returned.facts).add(ambient, "ambient")
    for name, value in namespace.items():
        if not name.startswith("__") and _is_data(value):
            Flattener(returned.facts).add(value, f"global {name}")
    returned.read_iterators()
    return returned.facts


def _is_data(value: Any, depth: int = 4) -> bool:
    if isinstance(value, (list, tuple, set, dict)):
        items = value.values() if isinstance(value, dict) else value
        return depth > 0 and all(_is_data(item, depth - 1) for item in items)
    return value is None or isinstance(value, (int, float, str, torch.Tensor))
