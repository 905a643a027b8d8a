"""All the Python state that a function can reach. An exported program has it built in.

A script that reproduces a failure may carry a copy, so this imports nothing from the project.
"""

import enum
import gc
import sys
import types
from typing import Any

import numpy as np
import torch

_PLAIN = bool, int, float, complex, str, bytes, type(None), enum.Enum, torch.dtype, torch.device
_WHOLE = types.ModuleType, types.BuiltinFunctionType
_MOST_OBJECTS = 200_000


class Reachable:
    """A walk from a callable through its closure, the globals that it names, and so on."""

    def __init__(self, root: object) -> None:
        self.contents: list[object] = []
        self.tensors: list[torch.Tensor] = []
        self.modules: list[torch.nn.Module] = []
        """Those that are no part of an earlier one."""
        self._seen: dict[int, object] = {}
        """Kept, so that no later object gets the id of one."""
        seen, waiting = self._seen, [root]
        while waiting and len(seen) < _MOST_OBJECTS:
            value = waiting.pop()
            if isinstance(value, _PLAIN):
                self.contents.append(repr(value))
            elif id(value) not in seen:
                seen[id(value)] = value
                self.contents.append(type(value).__name__)
                waiting += self._parts(value)

    def __eq__(self, other: object) -> bool:
        """Whether nothing has changed but the elements of tensors."""
        return isinstance(other, Reachable) and self.contents == other.contents

    @property
    def versions(self) -> list[int]:
        """These show a write to the elements of a tensor."""
        return [0 if tensor.is_inference() else tensor._version for tensor in self.tensors]

    def _parts(self, value: Any) -> list[object]:
        if isinstance(value, torch.Tensor):
            self.tensors.append(value)
            self.contents.append(id(value))
            return []
        if isinstance(value, torch.nn.Module):
            if not any(value is part for known in self.modules for part in known.modules()):
                self.modules.append(value)
            return [type(value), vars(value)]
        if isinstance(value, dict):  # torch notes things on the functions and modules it traces
            kept = (k for k in value if not (isinstance(k, str) and k.startswith(_OF_TORCH)))
            return [part for key in kept for part in (key, value[key])]
        if isinstance(value, types.FunctionType):
            self.contents.append(value.__code__)
            return _of_function(value)
        if isinstance(value, np.ndarray):
            return [value.shape, value.tobytes()]
        if isinstance(value, type):
            self.contents.append(id(value))
            return [] if _is_installed(value.__module__) else [dict(vars(value)), *value.__bases__]
        if isinstance(value, _WHOLE) or type(value).__module__.startswith(_OPAQUE):
            self.contents.append(id(value))
            return []
        if hasattr(value, "__dict__") and not _is_installed(type(value).__module__):
            items = list(value) if isinstance(value, list | tuple | set) else []
            return [type(value), vars(value), *items]
        return list(gc.get_referents(value))


_OF_TORCH = "_torchdynamo", "_dynamo", "__annotations__", "__slotnames__", "_export"
_OPAQUE = "torch", "triton", "logging", "threading", "oracles"
"""Objects of these packages keep caches, and lead to the whole process."""


def _is_installed(module: str) -> bool:
    """Whether it belongs to Python, to torch, or to another library."""
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    top = module.partition(".")[0]
    return top in sys.stdlib_module_names or top in _OPAQUE or "-packages/" in file


def _of_function(function: types.FunctionType) -> list[object]:
    parts: list[object] = [function.__defaults__, function.__kwdefaults__, vars(function)]
    parts += [gc.get_referents(cell) for cell in function.__closure__ or ()]
    codes, names = [function.__code__], set[str]()
    while codes and not _is_installed(str(function.__globals__.get("__name__"))):
        code = codes.pop()
        names.update(code.co_names)
        codes += [constant for constant in code.co_consts if isinstance(constant, types.CodeType)]
    return [*parts, *(function.__globals__.get(name) for name in sorted(names))]
