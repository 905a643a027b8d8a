"""compile-fuzz: a differential fuzzer for `torch.compile`.

The API is loaded only when it is used, so that commands start at once.
"""

import importlib
import importlib.machinery
import os
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fuzz.api import Checker, generate
    from fuzz.values.result import Result
    from fuzz.watching.inside import assert_same, watch
    from oracles.case import InvalidCase
    from oracles.target import SetupError

__all__ = ["Checker", "InvalidCase", "Result", "SetupError", "assert_same", "generate", "watch"]

_HOMES = {"InvalidCase": "oracles.case", "SetupError": "oracles.target"}
_HOMES |= {"Result": "fuzz.values.result"}
_HOMES |= dict.fromkeys(("assert_same", "watch"), "fuzz.watching.inside")


class _SiblingFinder:
    """Finds the other three packages beside this one, ahead of a user's `generators.py`."""

    def find_spec(self, name: str, *_: object) -> importlib.machinery.ModuleSpec | None:
        if name not in ("corpus", "generators", "oracles"):
            return None
        return importlib.machinery.PathFinder.find_spec(name, [os.path.dirname(__path__[0])])


sys.meta_path.insert(0, _SiblingFinder())


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES.get(name, "fuzz.api")), name)
