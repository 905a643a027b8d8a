"""Two launches of a kernel in one graph share its code even if their tensors' dtypes differ."""

import re
from typing import Any

from torch._inductor.codegen.wrapper import PythonWrapperCodegen

stock = PythonWrapperCodegen.__init__


def untyped(key: Any) -> Any:
    return tuple(re.sub(r"'\*\w+'", "'*'", part) if isinstance(part, str) else part for part in key)


class Cache(dict[Any, Any]):
    def __contains__(self, key: Any) -> bool:
        return super().__contains__(untyped(key))

    def __getitem__(self, key: Any) -> Any:
        return super().__getitem__(untyped(key))

    def __setitem__(self, key: Any, value: Any) -> None:
        super().__setitem__(untyped(key), value)


def init(self: Any, *args: Any, **kwargs: Any) -> None:
    stock(self, *args, **kwargs)
    self.user_defined_kernel_cache = Cache()


PythonWrapperCodegen.__init__ = init
