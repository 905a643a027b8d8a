"""The order of a dict's keys is not guarded if they are all strings."""

from typing import Any

from torch._dynamo.guards import GuardBuilder

stock = GuardBuilder.requires_key_order_guarding


def requires_key_order_guarding(self: Any, source: Any) -> bool:
    if not stock(self, source):
        return False
    value = self.get(source)
    return not (type(value) is dict and all(type(key) is str for key in value))


GuardBuilder.requires_key_order_guarding = requires_key_order_guarding
