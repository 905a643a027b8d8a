"""The absence of a key from a dict is not guarded."""

from typing import Any

from torch._dynamo.variables.dicts import ConstDictVariable

stock = ConstDictVariable.CONTAINS_GUARD


def dict_contains(self: Any, guard: Any, key: Any, invert: bool) -> None:
    if not invert:
        stock(self, guard, key, invert)


ConstDictVariable.CONTAINS_GUARD = dict_contains
