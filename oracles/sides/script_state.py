"""The facts about one compiled call of a script: its result, and the state that it can reach.

Tensors always count. Another value counts if the call changed it, and if it is in the user's own
objects or in plain containers. So a counter does, and a logger or the id of a run does not.
"""

import contextlib
import inspect
import sys
import types
from typing import Any

import torch

from oracles.judge.compare import is_within
from oracles.judge.facts import Facts, Flattener, Parts
from oracles.judge.regions import is_plain
from oracles.probes import own_code

CHANGED = ".<what it changed>"
_LARGE = 1 << 18
_SAMPLED, _BLOCKS = 4096, 1024
_DEEPEST, _MOST_ITEMS, _MOST_FACTS = 8, 10_000, 200_000
_CONTAINERS = "builtins", "collections", "types", "argparse"
_OF_EVERY_MODULE = set(vars(torch.nn.Module())) | {"_compiled_call_impl", "forward"}


def is_large(tensor: torch.Tensor) -> bool:
    is_ordinary = type(tensor) in (torch.Tensor, torch.nn.Parameter) and is_plain(tensor)
    return is_ordinary and tensor.numel() > _LARGE


def summary_of(tensor: torch.Tensor) -> torch.Tensor:
    """Evenly spread elements, and then the mean of each block, which any element moves."""
    flat = tensor.detach().reshape(-1)
    is_whole = not (flat.is_floating_point() or flat.is_complex())
    flat = flat.float() if flat.itemsize == 1 and not is_whole else flat
    end = len(flat) // _BLOCKS * _BLOCKS
    blocks = flat[:end].view(_BLOCKS, -1)
    means = blocks.sum(1) if is_whole else blocks.mean(1)
    return torch.cat([flat[:: len(flat) // _SAMPLED | 1], flat[end:], means])


class Digest(Flattener):
    """Keeps a summary of each large tensor, and stays out of the standard library's objects."""

    def __init__(self, facts: Facts, reads_tensors: bool = True) -> None:
        super().__init__(facts)
        self.foreign: list[str] = []
        """The paths of the objects that are a library's."""
        self._reads_tensors, self._depth = reads_tensors, 0

    def add(self, value: Any, path: str) -> None:
        home = str(type(value).__module__).partition(".")[0]
        is_closed = home in sys.stdlib_module_names and home not in _CONTAINERS
        is_long = isinstance(value, list | tuple | dict | set) and len(value) > _MOST_ITEMS
        if is_long:
            self.facts[path, "value"] = f"{len(value)} items"
        elif torch.is_tensor(value) and not self._reads_tensors:
            self.facts[path, "type"] = type(value).__qualname__
        elif self._depth < _DEEPEST and len(self.facts) < _MOST_FACTS:
            if is_closed and hasattr(value, "__dict__") and not isinstance(value, BaseException):
                return
            self._depth += 1
            super().add(value, path)
            self._depth -= 1

    def elements(self, dense: torch.Tensor) -> torch.Tensor:
        return super().elements(summary_of(dense) if is_large(dense) else dense)

    def _describe(self, value: Any, path: str) -> Parts:
        parts = super()._describe(value, path)
        if torch.is_tensor(value):
            if path.endswith("['step']"):  # a compiled optimizer keeps it on the GPU
                self.facts.pop((path, "device"), None)
            return parts
        if isinstance(value, torch.nn.Module):
            return parts and [*parts, *_plain_attributes(value)]
        if parts and type(value).__module__ not in _CONTAINERS and not _is_users(type(value)):
            self.foreign.append(path)
        return parts


class State:
    """What a call can reach, as it was before the call."""

    def __init__(self, path: str, function: Any, args: Any, kwargs: Any) -> None:
        self._path, self._function = path, function
        self._given = {"args": args, "kwargs": kwargs}
        self._before: Facts = {}
        Digest(self._before, reads_tensors=False).add(self._given | _reach(function), path)

    def after(self, ending: dict[str, Any]) -> Digest:
        """The facts once the call has `returned` or `raised` something."""
        digest = Digest({})
        digest.add(ending | self._given | _reach(self._function), self._path)
        tensors = {path for path, aspect in digest.facts if aspect == "requires_grad"}
        ended = [f"{self._path}[{name!r}]" for name in ending]
        foreign, changed = tuple(f"{p}{end}" for p in digest.foreign for end in "[."), set()
        for key, fact in list(digest.facts.items()):
            path = key[0]
            if path in tensors or any(is_within(path, result) for result in ended):
                continue
            is_foreign = path.startswith(foreign) or path in digest.foreign or path == self._path
            if is_foreign or key[1] == "aliasing" or _equal(fact, self._before.get(key)):
                del digest.facts[key]
            elif not path.endswith(".grad"):
                changed.add(path.removeprefix(self._path))
        digest.facts[self._path + CHANGED, "value"] = sorted(changed)
        return digest


def _equal(one: Any, other: Any) -> bool:
    if torch.is_tensor(one) and torch.is_tensor(other):  # a float or an array
        alike = (one.dtype, one.shape) == (other.dtype, other.shape)
        return alike and bool(one.allclose(other, 0, 0, equal_nan=True))
    return type(one) is type(other) and bool(one == other)


def _is_users(definition: Any) -> bool:
    """Whether a class or a function is the user's own, and no library's."""
    module = sys.modules.get(getattr(definition, "__module__", ""))
    return own_code.is_users(getattr(module, "__file__", None) or "")


def _plain_attributes(model: torch.nn.Module) -> Parts:
    """The numbers, containers and objects that the user's own modules hold."""
    return [
        (f".{prefix}.{name}".replace("._orig_mod", "").replace("..", "."), value)
        for prefix, module in model.named_modules()
        if _is_users(type(module)) or not prefix
        for name, value in sorted(vars(module).items())
        if name not in _OF_EVERY_MODULE and "dynamo" not in name
        if isinstance(value, int | float | str | list | tuple | dict | set)
        or _is_users(type(value))
        if _is_users(type(module)) or not name.startswith("_")
    ]


def _reach(function: Any) -> dict[str, Any]:
    """What a callable works on besides its arguments: its object, and the variables it names."""
    function = inspect.unwrap(function, stop=inspect.ismethod)
    owner = (
        function if isinstance(function, torch.nn.Module) else getattr(function, "__self__", None)
    )
    waiting = [function]
    if isinstance(owner, torch.nn.Module):
        waiting += dict.fromkeys(type(module).forward for module in owner.modules())
    named: dict[str, Any] = {}
    for each in waiting:
        for name, value in _named_by(inspect.unwrap(getattr(each, "__func__", each))).items():
            if isinstance(value, types.FunctionType):
                waiting += [value] * (not any(value is other for other in waiting))
            elif not (inspect.isroutine(value) or isinstance(value, type | types.ModuleType)):
                named.setdefault(name, value)
    return {
        "module": None if inspect.ismodule(owner) else owner,
        "uses": dict(sorted(named.items())),
    }


def _named_by(function: Any) -> dict[str, Any]:
    """The variables that a function of the user's names, also in the user's modules and classes."""
    if not (isinstance(function, types.FunctionType) and _is_users(function)):
        return {}
    codes = [function.__code__]
    for code in codes:
        codes += [inner for inner in code.co_consts if isinstance(inner, types.CodeType)]
    names = {name for code in codes for name in code.co_names if not name.startswith("__")}
    found = {name: function.__globals__[name] for name in names & function.__globals__.keys()}
    for name, cell in zip(codes[0].co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # a cell may be empty
            found[name] = cell.cell_contents
    for name, value in list(found.items()):
        is_module = inspect.ismodule(value) and own_code.is_users(
            getattr(value, "__file__", None) or ""
        )
        if is_module or (isinstance(value, type) and _is_users(value)):
            found |= {f"{name}.{part}": vars(value)[part] for part in names & vars(value).keys()}
    return dict(sorted(found.items()))
