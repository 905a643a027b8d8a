"""Lets a kernel with `prune_configs_by` be launched twice in one trace. torch 2.9 to 2.11.

Dynamo wraps the autotuner's configs and hooks anew for each launch, past the builder's look-up of
objects that it already tracks, and then asserts that they are not tracked yet.
"""

from typing import Any

from torch._dynamo.source import AttrSource
from torch._dynamo.variables.builder import VariableBuilder
from torch._dynamo.variables.functions import DynamoTritonHOPifier

_STOCK = DynamoTritonHOPifier.wrap_user_defined_obj


def lacking() -> bool:
    return "_wrap" in _STOCK.__code__.co_names


def replacements() -> list[tuple[object, str, object]]:
    def wrap_once(self: Any, value: object, tx: Any, kernel: Any, name: str) -> Any:
        builder = VariableBuilder(tx, AttrSource(kernel.kernel_source, name))
        return builder(value)

    return [(DynamoTritonHOPifier, "wrap_user_defined_obj", wrap_once)]
