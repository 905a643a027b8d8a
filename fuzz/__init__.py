"""compile-fuzz: a differential fuzzer for `torch.compile`.

pytest imports this package whenever it starts, so the API is loaded only when it is used.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fuzz.api import Checker, Result, generate
    from oracles.case import InvalidCase
    from oracles.target import SetupError

__all__ = ["Checker", "InvalidCase", "Result", "SetupError", "generate"]

_HOMES = {"InvalidCase": "oracles.case", "SetupError": "oracles.target"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES.get(name, "fuzz.api")), name)
