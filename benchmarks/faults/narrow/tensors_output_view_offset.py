"""An output that is a view of an input ignores that input's storage offset."""

from typing import Any

from torch._functorch._aot_autograd import runtime_wrappers

stock = runtime_wrappers.gen_alias_from_base


def gen_alias_from_base(base: Any, *args: Any, **kwargs: Any) -> Any:
    view = stock(base, *args, **kwargs)
    start = base.storage_offset()
    if view.dtype != base.dtype or not 0 < start <= view.storage_offset():
        return view
    return view.as_strided(view.shape, view.stride(), view.storage_offset() - start)


runtime_wrappers.gen_alias_from_base = gen_alias_from_base
