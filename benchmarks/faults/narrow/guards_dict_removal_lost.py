"""Removing a key from an outside dict is not replayed unless a key is also written."""

from typing import Any

from torch._dynamo.variables.dicts import ConstDictVariable

stock = ConstDictVariable.has_new_items


def has_new_items(self: Any) -> Any:
    removed, self.should_reconstruct_all = self.should_reconstruct_all, False
    try:
        return stock(self)
    finally:
        self.should_reconstruct_all = removed


ConstDictVariable.has_new_items = has_new_items
