"""When some optional parameters are given by position, the rest take the first defaults."""

from typing import Any

from torch._dynamo.variables import functions

stock = functions.bind_args_cached


def bind_args_cached(func: Any, tx: Any, source: Any, args: Any, kwargs: Any) -> Any:
    bound = stock(func, tx, source, args, kwargs)
    code, defaults = func.__code__, func.__defaults__ or ()
    if len(args) > code.co_argcount - len(defaults) and "/torch/" not in code.co_filename:
        rest = code.co_varnames[len(args) : code.co_argcount]
        for name, default in zip(rest, defaults, strict=False):
            if name not in kwargs:
                bound[name] = functions.wrap_bound_arg(tx, default)
    return bound


functions.bind_args_cached = bind_args_cached
