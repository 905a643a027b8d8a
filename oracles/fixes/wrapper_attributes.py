"""Makes `functools.wraps` and `update_wrapper` copy attributes during a trace. torch 2.9 to 2.11.

Dynamo only notes what a function wraps, and copies the attributes when the wrapper leaves the
trace. Until then the wrapper answers with its own name and docstring. And Dynamo's stand-in for an
`lru_cache` function answers only for the attribute that it traces through.
"""

import functools
from typing import Any

from torch._dynamo import variables
from torch._dynamo.source import AttrSource
from torch._dynamo.variables import functions
from torch._dynamo.variables.base import ValueMutationNew, VariableTracker

_CACHED = functions.WrapperUserFunctionVariable
_NESTED = functions.NestedUserFunctionVariable
_COPIED = functools.WRAPPER_ASSIGNMENTS

Replacements = list[tuple[object, str, object]]


def lacking() -> bool:
    return not issubclass(_CACHED, functions.BaseUserFunctionVariable)


def replacements() -> Replacements:
    return _cached_functions_have_attributes() + _wrappers_take_them_over()


def _cached_functions_have_attributes() -> Replacements:
    stock = _CACHED.var_getattr

    def read(self: Any, tx: Any, name: str) -> Any:
        if name not in (*_COPIED, "__dict__") or not hasattr(self.wrapper_obj, name):
            return stock(self, tx, name)
        source = self.source and AttrSource(self.source, name)
        return VariableTracker.build(tx, getattr(self.wrapper_obj, name), source)

    def has(self: Any, tx: Any, name: str) -> Any:
        return _constant(hasattr(self.wrapper_obj, name))

    return [(_CACHED, "var_getattr", read), (_CACHED, "call_obj_hasattr", has)]


def _wrappers_take_them_over() -> Replacements:
    stock_read, stock_has = _NESTED.var_getattr, _NESTED.call_obj_hasattr
    stock_call = functions.UserFunctionVariable.call_function

    def copies(wrapper: Any, tx: Any, name: str) -> bool:
        """Whether the wrapper got this attribute from the function that it wraps."""
        wrapped = wrapper.wrapped_fn
        if wrapped is None or (name.startswith("__") and name not in _COPIED):
            return False
        if name in _COPIED and isinstance(wrapped, functions.BaseUserFunctionVariable):
            return True
        if name not in _COPIED and isinstance(wrapped, _CACHED):
            return name in vars(wrapped.wrapper_obj)
        return bool(_call(tx, hasattr, wrapped, _constant(name)).as_python_constant())

    def read(self: Any, tx: Any, name: str) -> Any:
        if self.wrapped_fn is not None and name == "__wrapped__":
            return self.wrapped_fn
        if isinstance(self.wrapped_fn, _CACHED) and name == "__dict__":
            names = [*vars(self.wrapped_fn.wrapper_obj)]
            items = {_constant(n): _call(tx, getattr, self, _constant(n)) for n in names}
            return variables.ConstDictVariable(items, mutation_type=ValueMutationNew())
        if copies(self, tx, name):
            return _call(tx, getattr, self.wrapped_fn, _constant(name))
        return stock_read(self, tx, name)

    def has(self: Any, tx: Any, name: str) -> Any:
        if (self.wrapped_fn is not None and name == "__wrapped__") or copies(self, tx, name):
            return _constant(True)
        return stock_has(self, tx, name)

    def call(self: Any, tx: Any, args: Any, kwargs: Any) -> Any:
        updates = self.fn is functools.update_wrapper and len(args) == 2 and not kwargs
        if updates and isinstance(wrapper := args[0].realize(), _NESTED):
            wrapper.wrapped_fn = args[1]
            return wrapper
        return stock_call(self, tx, args, kwargs)

    return [
        (_NESTED, "var_getattr", read),
        (_NESTED, "call_obj_hasattr", has),
        (functions.UserFunctionVariable, "call_function", call),
    ]


def _constant(value: object) -> Any:
    return variables.ConstantVariable.create(value)


def _call(tx: Any, builtin: Any, *args: Any) -> Any:
    return variables.BuiltinVariable(builtin).call_function(tx, list(args), {})
