"""Flattens what a side returned, and lists how two sides differ."""

import collections
import enum
import re
import types
from typing import Any, NamedTuple

import numpy as np
import torch

# Relative to an element's size plus the median size in its tensor.
TOLERANCE = {torch.bfloat16: 4e-2, torch.float16: 5e-3, torch.float32: 2e-5, torch.float64: 1e-12}

Facts = dict[tuple[str, str], Any]
"""Maps (path, aspect) to a description, or for the aspect "values" to a CPU tensor."""


class Difference(NamedTuple):
    path: str
    kind: str
    eager: str
    compiled: str
    gap: float = 0.0


def flatten(value: Any, path: str, facts: Facts, seen: dict[Any, Any]) -> None:
    """Add to `facts` all that can be compared about a value and its parts."""
    if isinstance(value, torch.nn.Module):
        value = getattr(value, "_orig_mod", value)
    facts[path, "type"] = type(value).__qualname__
    parts: list[tuple[str, Any]] = []
    if isinstance(value, torch.Tensor):
        parts = flatten_tensor(value, path, facts, seen)
    elif isinstance(value, (np.ndarray, np.generic)):
        facts[path, "dtype"], facts[path, "shape"] = str(value.dtype), value.shape
        if value.dtype.kind in "biufc":
            facts[path, "values"] = torch.from_numpy(np.array(value))
        else:
            parts = [(".tolist()", value.tolist())]
    elif isinstance(value, (float, complex)):
        facts[path, "values"] = torch.from_numpy(np.array(value))
    elif isinstance(value, (set, frozenset)):
        facts[path, "value"] = sorted(map(describe, value))
    elif isinstance(value, (type, types.FunctionType, types.MethodType, types.ModuleType)):
        facts[path, "value"] = getattr(value, "__name__", None)
    elif isinstance(value, (tuple, list, dict, collections.deque)) or has_own_state(value):
        if not isinstance(value, tuple):
            facts[path, "aliasing"] = seen.setdefault(id(value), (path, value))[0]
        if facts.get((path, "aliasing"), path) == path:
            parts = parts_of(value)
            facts[path, "contents"] = [name for name, _ in parts]
    elif not isinstance(value, BaseException) and not hasattr(value, "__next__"):
        facts[path, "value"] = describe(value)
    for name, part in parts:
        flatten(part, path + name, facts, seen)


def flatten_tensor(
    tensor: torch.Tensor, path: str, facts: Facts, seen: dict[Any, Any]
) -> list[tuple[str, Any]]:
    if tensor.is_nested:
        return [(".unbind()", [part.clone() for part in tensor.unbind()])]
    seen["tensor", id(tensor)] = path, tensor
    for aspect in ("dtype", "shape", "device", "layout", "requires_grad"):
        facts[path, aspect] = str(getattr(tensor, aspect))
    with torch._C.DisableTorchFunction():
        if tensor.is_meta or torch.utils._python_dispatch.is_traceable_wrapper_subclass(tensor):
            inner = [] if tensor.is_meta else tensor.__tensor_flatten__()[0]
            return [(f".{name}", getattr(tensor, name)) for name in inner]
        if tensor.layout == torch.strided and tensor.numel():
            storage = tensor.device, tensor.untyped_storage().data_ptr()
            facts[path, "aliasing"] = seen.setdefault(storage, (path, tensor))[0]
        dense = tensor.detach().dequantize() if tensor.is_quantized else tensor.detach().to_dense()
        facts[path, "values"] = dense.to("cpu", copy=True).resolve_conj().resolve_neg()
    return [(".grad", tensor.grad)] if tensor.is_leaf and tensor.requires_grad else []


def tensors_in(value: Any) -> list[torch.Tensor]:
    """Those that a comparison of this value would reach."""
    seen: dict[Any, Any] = {}
    flatten(value, "", {}, seen)
    return list({id(part): part for _, part in seen.values() if torch.is_tensor(part)}.values())


def has_own_state(value: Any) -> bool:
    stateful = hasattr(value, "__dict__") or bool(getattr(type(value), "__slots__", ()))
    return stateful and not isinstance(value, (enum.Enum, BaseException, int, str))


def parts_of(value: Any) -> list[tuple[str, Any]]:
    if isinstance(value, dict):
        return [(f"[{describe(key)}]", part) for key, part in value.items()]
    if isinstance(value, (tuple, list, collections.deque)):
        return [(f"[{index}]", part) for index, part in enumerate(value)]
    if isinstance(value, torch.nn.Module):
        return [(f".{name}", part) for name, part in value.state_dict(keep_vars=True).items()]
    slots = [name for name in getattr(type(value), "__slots__", ()) if hasattr(value, name)]
    # From the dictionary itself: a property of the same name would run, and may raise.
    state = {**getattr(value, "__dict__", {}), **{name: getattr(value, name) for name in slots}}
    own = [name for name in state if not name.startswith(("__", "_torchdynamo", "_dynamo"))]
    return [(f".{name}", state[name]) for name in sorted(own)]


def describe(value: Any) -> str:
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
    facts: Facts = {}
    flatten(ambient_state(), "ambient", facts, {})
    flatten(result, "result", facts, {})
    for name, value in namespace.items():
        if not name.startswith("__") and is_data(value):
            flatten(value, f"global {name}", facts, {})
    return dict(sorted(facts.items(), key=lambda fact: not fact[0][0].startswith("result")))


def is_data(value: Any, depth: int = 4) -> bool:
    if isinstance(value, (list, tuple, set, dict)):
        items = value.values() if isinstance(value, dict) else value
        return depth > 0 and all(is_data(item, depth - 1) for item in items)
    return value is None or isinstance(value, (int, float, str, torch.Tensor))


def widen(values: torch.Tensor) -> torch.Tensor:
    return (torch.view_as_real(values) if values.is_complex() else values).double()


def mismatches(a: torch.Tensor, b: torch.Tensor, exact: bool, slack: Any) -> torch.Tensor:
    """Which elements differ. `slack` is how far each may move beyond the tolerance."""
    if not (a.is_floating_point() or a.is_complex()):
        return (a != b) & ((widen(a) - widen(b)).abs().clamp(min=1) > slack)
    tolerance = 0.0 if exact else TOLERANCE.get(a.real.dtype, 0.25)
    a, b = widen(a), widen(b)
    size = a.abs().nan_to_num(0.0, 0.0)
    typical = size.median() if size.numel() else 0.0
    close = ((a - b).abs() <= tolerance * (size + typical) + slack) & (a - b).isfinite()
    return ~(close | (a == b) | (a.isnan() & b.isnan()) | (torch.as_tensor(slack) == torch.inf))


def differences(
    eager: Facts, compiled: Facts, exact: bool, zero_signs: bool, slack: Facts
) -> list[Difference]:
    """The first difference at each path, leaving out the parts of what already differs."""
    found: list[Difference] = []
    for (path, aspect), a in eager.items():
        if any(path == d.path or path.startswith((d.path + "[", d.path + ".")) for d in found):
            continue
        b = compiled.get((path, aspect), "missing")
        if aspect == "values" and isinstance(b, torch.Tensor):
            kind, wrong = "values", mismatches(a, b, exact, slack.get((path, aspect), 0.0))
            if not wrong.any() and zero_signs and a.is_floating_point():
                kind = "zero sign"
                wrong = (a == 0) & (b == 0) & (widen(a).signbit() != widen(b).signbit())
            if wrong.any():
                at = wrong.nonzero()[0].tolist()[: a.ndim]
                note = f" at {at} ({int(wrong.sum())} of {wrong.numel()} differ)" if at else ""
                first = [repr(side[tuple(at)].item()) for side in (a, b)]
                gap = (widen(a) - widen(b))[wrong].abs().nan_to_num(0.0, 0.0).max().item()
                found.append(Difference(path, kind, first[0], first[1] + note, gap))
        elif aspect == "aliasing" and a != b:
            shares = ["its own" if side == path else f"shared with {side}" for side in (a, b)]
            found.append(Difference(path, aspect, shares[0], shares[1]))
        elif aspect == "values" or a != b:
            found.append(Difference(path, aspect, str(a)[:200], str(b)[:200]))
    return found
