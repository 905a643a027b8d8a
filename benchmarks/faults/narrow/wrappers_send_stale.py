"""After its first value, a generator is sent that same value by every `send`."""

from typing import Any

from torch._dynamo.variables.functions import LocalGeneratorObjectVariable

stock = LocalGeneratorObjectVariable.call_method


def call_method(self: Any, tx: Any, name: str, args: Any, kwargs: Any) -> Any:
    if name == "send" and args and not args[0].is_constant_none():
        args = vars(self).setdefault("sent", args)
    return stock(self, tx, name, args, kwargs)


LocalGeneratorObjectVariable.call_method = call_method
