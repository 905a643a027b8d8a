"""All the Python state that a function can reach. An exported program has it built in.

A script that reproduces a failure may carry a copy, so this imports nothing from the project.
"""

import enum
import gc
import sys
import types
from typing import Any

import torch

_PLAIN = bool, int, float, complex, str, bytes, type(None), enum.Enum, torch.dtype, torch.device
_MOST_OBJECTS = 200_000


class Reachable:
    """A walk from a callable through its closure, the globals that it names, and so on."""

    def __init__(self, root: object) -> None:
        self.contents: list[object] = []
        """Equal for two walks if nothing has changed but the elements of tensors."""
        self.tensors: list[torch.Tensor] = []
        self.modules: list[torch.nn.Module] = []
        """Those that are no part of an earlier one."""
        seen: dict[int, object] = {}
        waiting = [root]
        while waiting and len(seen) < _MOST_OBJECTS:
            value = waiting.pop()
            if isinstance(value, _PLAIN):
                self.contents.append(repr(value))
            elif id(value) not in seen:
                seen[id(value)] = value
                self.contents.append(type(value).__name__)
                waiting += self._parts(value)

    @property
    def versions(self) -> list[int]:
        """These show a write to the elements of a tensor."""
        return [0 if tensor.is_inference() else tensor._version for tensor in self.tensors]

    def _parts(self, value: Any) -> list[object]:
        if isinstance(value, torch.Tensor):
            self.tensors.append(value)
            return []
        if isinstance(value, torch.nn.Module):
            if not any(value is part for known in self.modules for part in known.modules()):
                self.modules.append(value)
            return [type(value), vars(value)]
        if isinstance(value, dict):  # torch notes things on the functions and modules it traces
            kept = (k for k in value if not (isinstance(k, str) and k.startswith(_OF_TORCH)))
            return [part for key in kept for part in (key, value[key])]
        if isinstance(value, types.FunctionType):
            return _of_function(value)
        if isinstance(value, type):
            return [] if _is_installed(value.__module__) else [dict(vars(value)), *value.__bases__]
        if isinstance(value, types.ModuleType) or type(value).__module__.startswith(_OPAQUE):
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
