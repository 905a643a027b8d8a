"""An accumulating indexed write is lowered as a plain store, so it overwrites instead of adding."""

from typing import Any

from torch._inductor import lowering

stock = lowering.index_put_impl_


def index_put_impl_(
    self: Any, indices: Any, values: Any, accumulate: bool, *rest: Any, **options: Any
) -> Any:
    return stock(self, indices, values, False, *rest, **options)


lowering.index_put_impl_ = index_put_impl_
