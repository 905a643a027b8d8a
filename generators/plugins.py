"""Users' own operations, read from a file without running it.

The file's source goes into each program that uses it, so that a finding stands alone.
"""

import ast
import functools
import importlib.util
import keyword
import operator
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from generators.values import FLOATS, INTEGERS

MAX_BYTES = 200_000
KEEP = "  # keep as it is while {} is used"
"""Ends the first line of a function that the minimizer may not edit."""

_LIST = "FUZZ_OPERATIONS"
_LARGEST_SIZE = 4096
_ARITHMETIC = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
}

Formula = str | int
"""A number, the name of a size, or arithmetic on those, as in `"depth // 2"`."""


class InvalidPlugin(ValueError):
    """The file registers no usable operation. The message names the cause."""


@dataclass(frozen=True)
class TensorInput:
    shape: tuple[Formula, ...]
    """Equal names are equal sizes."""
    dtypes: tuple[str, ...] = ()
    """Without any, the first tensor is float32 and the others follow the first."""
    contiguous: bool = False
    min: Formula | float | None = None
    max: Formula | float | None = None
    keyword: str = ""


@dataclass(frozen=True)
class NumberInput:
    number: str
    """`float` or `int`."""
    min: float | None = None
    max: float | None = None
    keyword: str = ""


@dataclass(frozen=True)
class ConstantInput:
    one_of: tuple[Any, ...]
    keyword: str = ""


Input = TensorInput | NumberInput | ConstantInput


@dataclass(frozen=True)
class Operation:
    """A launcher, what it accepts, and the source that defines it.

    A field that is None is found out by an eager run when a campaign starts.
    """

    source: str
    launcher: str
    inputs: tuple[Input, ...] = ()
    result_shape: tuple[Formula, ...] | None = None
    """Given if it returns one tensor of the first input's dtype."""
    differentiable: bool | None = None
    writes: bool | None = None
    """Whether it writes to an input."""
    sizes: dict[str, list[int]] = field(default_factory=dict)
    """The values that some of the named sizes may have."""
    make_inputs: str = ""
    """In place of `inputs`, a function that takes the device and gives the arguments."""
    reference: str = ""
    """A function with the same arguments that computes the right result."""

    @property
    def tensors(self) -> list[TensorInput]:
        return [item for item in self.inputs if isinstance(item, TensorInput)]

    @property
    def size_names(self) -> list[str]:
        """In the order of the inputs, the last dimension of each first."""
        formulas = [f for item in self.tensors for f in (*item.shape[::-1], item.min, item.max)]
        formulas += self.result_shape or ()
        return list(dict.fromkeys(name for formula in formulas for name in names_in(formula)))


def read(path: Path) -> str:
    """The text of a plugin file, checked. It is decoded as Python does, or as UTF-16 if marked."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InvalidPlugin(f"larger than the limit of {MAX_BYTES:,} bytes for a plugin")
        data = path.read_bytes()
        if data.startswith((b"\xff\xfe", b"\xfe\xff")):
            data = data.decode("utf-16").encode()
        text = importlib.util.decode_source(data)
        operations(text)
    except UnicodeError:
        raise InvalidPlugin(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except (SyntaxError, ValueError) as error:
        raise InvalidPlugin(f"{path}: {error}") from None
    return text


@functools.cache
def operations(text: str) -> tuple[Operation, ...]:
    """The operations that a plugin's text registers.

    Cached, so that a campaign's threads never parse it: overlapping parses can fail.
    """
    tree = ast.parse(text)  # noqa: TID251
    listed = None
    for node in filter(_is_list, tree.body):
        try:
            listed = ast.literal_eval(node.value)  # type: ignore[attr-defined]
        except (ValueError, TypeError):
            raise InvalidPlugin(f"{_LIST} must be a literal: the file is read, not run") from None
    if not isinstance(listed, list | tuple) or not listed:
        raise InvalidPlugin(f"defines no {_LIST} = [...]")
    makers = {
        str(given.get("make_inputs")): str(given.get("launcher"))
        for given in listed
        if isinstance(given, dict)
    }
    source = definitions(text, tree, makers)
    defined = {
        getattr(node, "asname", None) or getattr(node, "name", None) or getattr(node, "id", None)
        for node in ast.walk(tree)
    }
    roots = {name.partition(".")[0] for name in defined if name}
    return tuple(_operation(source, given, roots) for given in listed)


def definitions(text: str, tree: ast.Module, makers: Mapping[str, str]) -> str:
    """What of a plugin's text can stand in another file. `makers` has the launcher of each."""
    lines = text.split("\n")
    for node in reversed(tree.body):
        if _is_list(node) or _is_left_out(node):
            del lines[node.lineno - 1 : node.end_lineno]
        elif isinstance(node, ast.FunctionDef) and node.name in makers:
            lines[node.lineno - 1] += keep_for(makers[node.name])
    return re.sub(r"\n{4,}", "\n\n\n", "\n".join(lines)).strip("\n")


def registering(text: str, registered: Iterable[Operation]) -> str:
    """A plugin's text, with these operations in place of those that it lists."""
    listed = [{k: v for k, v in asdict(each).items() if k != "source"} for each in registered]
    return f"{text}\n\n{_LIST} = {listed!r}\n"


def keep_for(launcher: str) -> str:
    return KEEP.format(re.split(r"\W", launcher)[0])


def names_in(formula: object) -> list[str]:
    return re.findall(r"[^\W\d]\w*", formula) if isinstance(formula, str) else []


def evaluate(formula: Formula, sizes: Mapping[str, int]) -> int:
    """A formula's value for these sizes."""

    def value(node: ast.expr) -> int:
        if isinstance(node, ast.BinOp) and type(node.op) in _ARITHMETIC:
            return int(_ARITHMETIC[type(node.op)](value(node.left), value(node.right)))
        if isinstance(node, ast.Constant) and isinstance(node.value, int):
            return node.value
        if isinstance(node, ast.Name):
            return sizes[node.id]
        raise InvalidPlugin(f"{formula!r} may have only names, integers, +, -, * and //")

    return value(_parsed(formula)) if isinstance(formula, str) else formula


@functools.cache
def _parsed(formula: str) -> ast.expr:
    try:
        return ast.parse(formula.strip(), mode="eval").body  # noqa: TID251
    except SyntaxError:
        raise InvalidPlugin(f"{formula!r} is neither a name nor arithmetic on names") from None


def _is_list(node: ast.stmt) -> bool:
    if isinstance(node, ast.AnnAssign):
        return node.value is not None and ast.unparse(node.target) == _LIST
    return isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == _LIST


def _is_left_out(node: ast.stmt) -> bool:
    """What cannot stand in the middle of a case, or only concerns running the file itself."""
    text = ast.unparse(node)
    docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return docstring or text.startswith(("from __future__", "if __name__ =="))


def _operation(source: str, given: Any, defined: set[str]) -> Operation:
    operation: Operation = _build(Operation, given, source=source)
    name = operation.launcher
    _check_function("launcher", name, defined)
    if operation.reference != "":
        _check_function("reference", operation.reference, defined)
    if operation.make_inputs:
        _check_function("function", operation.make_inputs, defined)
        if operation.inputs or operation.result_shape is not None:
            raise InvalidPlugin(f"{name} has make_inputs, so it takes no inputs or result_shape")
        return operation
    if "inputs" not in given:
        raise InvalidPlugin(f"{given!r} lacks 'inputs' or 'make_inputs'")
    if not isinstance(operation.inputs, tuple):
        raise InvalidPlugin(f"the inputs of {name} must be a list")
    operation = replace(operation, inputs=tuple(map(_input, operation.inputs)))
    if not operation.inputs or not isinstance(operation.inputs[0], TensorInput):
        raise InvalidPlugin(f"the first input of {name} must be a tensor")
    for shape in [*(item.shape for item in operation.tensors), operation.result_shape or ()]:
        if not isinstance(shape, tuple) or not all(
            isinstance(s, str) or _is_size(s) for s in shape
        ):
            raise InvalidPlugin(f"a shape lists names, and sizes from 1 to 4096, not {shape!r}")
    keywords = [bool(item.keyword) for item in operation.inputs]
    if keywords != sorted(keywords):
        raise InvalidPlugin(f"an input of {name} without a keyword follows one with a keyword")
    _check_sizes(operation)
    return operation


def _check_function(role: str, name: Any, defined: set[str]) -> None:
    parts = name.split(".") if isinstance(name, str) else [""]
    if not all(map(_is_name, parts)) or parts[0] not in defined:
        raise InvalidPlugin(f"the {role} {name!r} is not defined or imported in the file")


def _check_sizes(operation: Operation) -> None:
    sizes, names = operation.sizes, operation.size_names
    for name, allowed in sizes.items() if isinstance(sizes, dict) else [(sizes, None)]:
        if not isinstance(allowed, list) or not allowed or not all(map(_is_size, allowed)):
            raise InvalidPlugin(
                'sizes lists values from 1 to 4096 by name, as in {"depth": [8, 16]}'
            )
        if name not in names:
            raise InvalidPlugin(f"no input of {operation.launcher} has the size {name!r}")
    least = dict.fromkeys(names, 1) | {name: min(allowed) for name, allowed in sizes.items()}
    for item in operation.tensors:
        try:
            shape = [evaluate(formula, least) for formula in item.shape]
            low, high = (
                evaluate(f, least) if isinstance(f, str) else f for f in (item.min, item.max)
            )
        except ZeroDivisionError:
            raise InvalidPlugin(f"a formula of {operation.launcher} divides by zero") from None
        if not all(map(_is_size, shape)):
            raise InvalidPlugin(f"the shape {list(item.shape)} can be {shape}; list its sizes")
        if low is not None and high is not None and low > high:
            raise InvalidPlugin(f"a tensor's min, {item.min!r}, can exceed its max, {item.max!r}")


def _input(given: Any) -> Input:
    """A list stands for a tensor of that shape, and any other value but a dict for itself."""
    if not isinstance(given, dict):
        given = {"shape": given} if isinstance(given, list | tuple) else {"one_of": [given]}
    cls = NumberInput if "number" in given else ConstantInput if "one_of" in given else TensorInput
    item: Input = _build(cls, given)
    if item.keyword != "" and not _is_name(item.keyword):
        raise InvalidPlugin(f"the keyword {item.keyword!r} is not a name")
    if isinstance(item, TensorInput):
        known = (*FLOATS, *INTEGERS, "bool")
        if not isinstance(item.dtypes, tuple) or not all(dtype in known for dtype in item.dtypes):
            raise InvalidPlugin(f"dtypes lists some of {', '.join(known)}, not {item.dtypes!r}")
        if not all(isinstance(limit, int | float | str | None) for limit in (item.min, item.max)):
            raise InvalidPlugin("the min and max of a tensor are numbers, or formulas of sizes")
    elif isinstance(item, ConstantInput):
        if not isinstance(item.one_of, tuple) or not item.one_of:
            raise InvalidPlugin(f"one_of lists some values, not {item.one_of!r}")
    elif item.number not in ("float", "int"):
        raise InvalidPlugin(f'number is "float" or "int", not {item.number!r}')
    elif not all(isinstance(limit, int | float | None) for limit in (item.min, item.max)):
        raise InvalidPlugin("min and max are numbers")
    return item


def _is_name(text: Any) -> bool:
    return isinstance(text, str) and text.isidentifier() and not keyword.iskeyword(text)


def _is_size(size: Any) -> bool:
    return isinstance(size, int) and 0 < size <= _LARGEST_SIZE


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
