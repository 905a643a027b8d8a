"""A constant keyword-only default of an inlined function is not guarded."""

from typing import Any

from torch._dynamo.source import DefaultsSource
from torch._dynamo.variables import functions

stock = functions.wrap_bound_arg


def wrap_bound_arg(tx: Any, value: Any, source: Any = None) -> Any:
    if (
        isinstance(source, DefaultsSource)
        and source.is_kw
        and type(value) in (int, float, bool, str)
    ):
        source = None
    return stock(tx, value, source)


functions.wrap_bound_arg = wrap_bound_arg
