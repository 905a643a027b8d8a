"""A dynamic float used in arithmetic and as an operator's option is unguarded in the option."""

from typing import Any

from torch.fx.passes import _tensorify_python_scalars

stock = _tensorify_python_scalars.guard_scalar


def guard_scalar(value: Any) -> Any:
    with value.node.shape_env.suppress_guards():
        return stock(value) if value.node.hint is None else value.node.hint


_tensorify_python_scalars.guard_scalar = guard_scalar
