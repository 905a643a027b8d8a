"""Users' own operations, read from a file without running it.

The file's source goes into each program that uses it, so that a finding stands alone.
"""

import ast
import functools
import importlib.util
import keyword
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from generators.values import FLOATS, INTEGERS

MAX_BYTES = 200_000

_LIST = "FUZZ_OPERATIONS"


class InvalidPlugin(ValueError):
    """The file registers no usable operation. The message names the cause."""


@dataclass(frozen=True)
class TensorInput:
    shape: tuple[str | int, ...]
    """Sizes, or names for sizes. Equal names are equal sizes."""
    dtypes: tuple[str, ...] = ()
    """Without any, the first tensor is float32 and the others follow the first."""
    contiguous: bool = False


@dataclass(frozen=True)
class NumberInput:
    number: str
    """`float` or `int`."""
    min: float | None = None
    max: float | None = None


@dataclass(frozen=True)
class Operation:
    """A launcher, what it accepts, and the source that defines it."""

    source: str
    launcher: str
    inputs: tuple[TensorInput | NumberInput, ...]
    result_shape: tuple[str | int, ...] | None = None
    """By default that of the first input, whose dtype the result always has."""
    differentiable: bool = False


def read(path: Path) -> str:
    """The text of a plugin file, checked."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InvalidPlugin(f"larger than the limit of {MAX_BYTES:,} bytes for a plugin")
        text = importlib.util.decode_source(path.read_bytes())
        operations(text)
    except (SyntaxError, ValueError) as error:
        raise InvalidPlugin(f"{path}: {error}") from None
    return text


@functools.cache
def operations(text: str) -> tuple[Operation, ...]:
    """The operations that a plugin's text registers.

    Cached, so that a campaign's threads never parse it: overlapping parses can fail.
    """
    tree, lines = ast.parse(text), text.split("\n")  # noqa: TID251
    listed = None
    for node in reversed(tree.body):
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == _LIST:
            try:
                listed = ast.literal_eval(node.value)
            except (ValueError, TypeError):
                raise InvalidPlugin(
                    f"{_LIST} must be a literal: the file is read, not run"
                ) from None
        elif not _is_left_out(node):
            continue
        del lines[node.lineno - 1 : node.end_lineno]
    if not isinstance(listed, list) or not listed:
        raise InvalidPlugin(f"defines no {_LIST} = [...]")
    source = "\n".join(lines).strip("\n")
    defined = {
        getattr(node, "asname", None) or getattr(node, "name", None) or getattr(node, "id", None)
        for node in ast.walk(tree)
    }
    return tuple(_operation(source, given, defined) for given in listed)


def _is_left_out(node: ast.stmt) -> bool:
    """What cannot stand in the middle of a case, or only concerns running the file itself."""
    text = ast.unparse(node)
    docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return docstring or text.startswith(("from __future__", "if __name__ =="))


def _operation(source: str, given: Any, defined: set[Any]) -> Operation:
    operation: Operation = _build(Operation, given, source=source)
    name = operation.launcher
    if not isinstance(name, str) or keyword.iskeyword(name) or name not in defined:
        raise InvalidPlugin(f"the launcher {name!r} is not defined or imported in the file")
    if not isinstance(operation.inputs, tuple):
        raise InvalidPlugin(f"the inputs of {name} must be a list")
    inputs = tuple(
        _build(NumberInput if isinstance(item, dict) and "number" in item else TensorInput, item)
        for item in operation.inputs
    )
    if not inputs or not isinstance(inputs[0], TensorInput):
        raise InvalidPlugin(f"the first input of {name} must be a tensor")
    shapes = [item.shape for item in inputs if isinstance(item, TensorInput)]
    for shape in [*shapes, operation.result_shape or ()]:
        sizes = shape if isinstance(shape, tuple) else [None]
        if not all(isinstance(s, str) or (isinstance(s, int) and 0 < s <= 4096) for s in sizes):
            raise InvalidPlugin(f"a shape lists names, and sizes from 1 to 4096, not {shape!r}")
    for item in inputs:
        _check(item)
    return replace(operation, inputs=inputs)


def _check(item: TensorInput | NumberInput) -> None:
    if isinstance(item, TensorInput):
        known = (*FLOATS, *INTEGERS, "bool")
        if not isinstance(item.dtypes, tuple) or not all(dtype in known for dtype in item.dtypes):
            raise InvalidPlugin(f"dtypes lists some of {', '.join(known)}, not {item.dtypes!r}")
    elif item.number not in ("float", "int"):
        raise InvalidPlugin(f'number is "float" or "int", not {item.number!r}')
    elif not all(isinstance(limit, int | float | None) for limit in (item.min, item.max)):
        raise InvalidPlugin("min and max are numbers")


def _build(cls: Any, given: Any, **fixed: str) -> Any:
    keys = [field.name for field in fields(cls) if field.name not in fixed]
    if not isinstance(given, dict):
        raise InvalidPlugin(f"expected a dict with the keys {', '.join(keys)}, not {given!r}")
    if unknown := [key for key in given if key not in keys]:
        raise InvalidPlugin(f"{unknown[0]!r} is no key; the keys are {', '.join(keys)}")
    try:
        return cls(**fixed, **{k: tuple(v) if isinstance(v, list) else v for k, v in given.items()})
    except TypeError as error:
        raise InvalidPlugin(f"{given!r} lacks {str(error).rpartition(': ')[2]}") from None
