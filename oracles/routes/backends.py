"""Finds a back end by its name or as `MODULE:FUNCTION`, and puts one in the place of another.

Uses Dynamo's registry and `aot_autograd`, and the wrapper classes behind `torch.compile` (torch 2.9
to 2.16).
"""

import contextlib
import difflib
import functools
import pkgutil
import sys
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch
from torch._dynamo.backends import common, debugging, registry
from torch._dynamo.exc import InvalidBackend

from oracles.probes import own_code
from oracles.target import PLAIN_AOT, STOCK_BACKENDS, SetupError

_look_up = registry.lookup_backend


@functools.cache
def load(name: str) -> Callable[..., Any]:
    """The back end's function. Raises `SetupError` if there is none."""
    if name == PLAIN_AOT:
        return common.aot_autograd(fw_compiler=debugging.boxed_nop)  # type: ignore[no-any-return]
    own_code.import_from_working_folder()
    try:
        function = pkgutil.resolve_name(name) if ":" in name else _look_up(name)
    except InvalidBackend:
        known = torch.compiler.list_backends(exclude_tags=())
        close = "".join(f"; there is {n}" for n in difflib.get_close_matches(name, known, 1))
        advice = "name your own as MODULE:FUNCTION"
        raise SetupError(f"no back end is registered as {name}{close}; {advice}") from None
    except Exception as error:
        raise SetupError(f"cannot load the back end {name}: {error!r}") from None
    if not callable(function):
        raise SetupError(f"the back end {name} is a {type(function).__name__}, not a function")
    for home in (name.rpartition(":")[0], *_homes(function)):
        package = sys.modules.get(home.partition(".")[0])
        if package is not None and package is not torch:
            folders = [f"{folder}/" for folder in getattr(package, "__path__", ())]
            own_code.backends += folders or filter(None, [getattr(package, "__file__", None)])
    return function  # type: ignore[no-any-return]


def _homes(function: Any) -> list[str]:
    """The modules that define it, and the compilers in it if `aot_autograd` has made it."""
    parts = getattr(function, "kwargs", None) if isinstance(function, common.AotAutograd) else None
    functions = [function, *filter(callable, (parts or {}).values())]
    return [str(getattr(getattr(f, "func", f), "__module__", "")) for f in functions]


class Choice:
    """The back ends of one compiled side. One that the case defines itself always stays."""

    def __init__(self, instead: str) -> None:
        """`instead` takes the place of every back end that the case names."""
        self.own = "" if instead in STOCK_BACKENDS else instead
        """The name of the user's back end, if one is used."""
        self._instead, self._named = instead, {"inductor"}

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        with mock.patch.object(registry, "lookup_backend", self._look_up):
            yield

    def _look_up(self, backend: Any) -> Any:
        if not isinstance(backend, str):
            return _look_up(backend)
        self._named.add(backend)
        if self._instead and backend not in STOCK_BACKENDS:
            return load(self._instead)  # the reference need not have what the case names
        if ":" not in backend and backend != PLAIN_AOT:
            return _look_up(backend)
        try:
            function = load(backend)
        except SetupError:
            return _look_up(backend)  # which refuses it in torch's own words
        self.own = backend if ":" in backend else self.own
        return function

    def wrapper_for(self, asked: Any) -> Any:
        """What to compile with, in place of the wrapper that `torch.compile` has made."""
        name = asked.compiler_name
        if self._instead in ("", name) or name not in self._named:
            return asked
        if self._instead == "inductor":
            return torch._TorchCompileInductorWrapper(None, None, asked.dynamic)
        return torch._TorchCompileWrapper(self._instead, None, None, asked.dynamic)
