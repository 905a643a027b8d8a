"""Puts fixes into a running torch, and takes them out again, by swapping functions' code.

Code is swapped in every function that was made from an edited definition, so it also reaches those
that decorators and tables hold. Uses the caches of fake tensors and sympy, `cache_key_tag` and
Dynamo's mark for constant functions (torch 2.9 to 2.16).
"""

import __future__

import ast
import collections
import contextlib
import difflib
import functools
import gc
import importlib
import re
import types
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import Any
from unittest import mock

import sympy
import torch

from oracles import diffs, syntax
from oracles.fixes import library, sources
from oracles.fixes.fix import Kind
from oracles.fixes.sources import Block, Fitted
from oracles.worker.settings import set_default

_CANNOT_BE_MADE = sources.DoesNotFit, SyntaxError, ValueError

_acted: dict[str, None] = {}
_functions: dict[str, list[types.FunctionType]] = {}
"""By file, the functions that its module has made."""
_in_use: set[str] = set()
_undo = contextlib.ExitStack()


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _acts(fix: str, condition: Any = True) -> Any:
    if condition:
        _acted[fix] = None
    return condition


torch._dynamo.eval_frame.skip_code(_acts.__code__)


def note_acted(fixes: Iterable[str]) -> None:
    """Count these as having acted here. They did so in a fork of this process."""
    _acted.update(dict.fromkeys(fixes))


def take_acted() -> tuple[str, ...]:
    """The fixes that have changed what torch does since this was last asked."""
    acted = tuple(_acted)
    _acted.clear()
    return acted


def use(names: Collection[str]) -> bool:
    """Have just these fixes on until the next call. Gives whether that changed anything."""
    _acted.clear()
    if set(names) == _in_use:
        return False
    _in_use.clear()
    _in_use.update(names)
    usable = set(names)
    while broken := _put_in(usable):
        usable -= broken
    if names:
        set_default(torch.compiler.config, "cache_key_tag", " ".join(sorted(names)))
        _undo.callback(set_default, torch.compiler.config, "cache_key_tag", "")
    torch._subclasses.FakeTensorMode.cache_clear()
    sympy.core.cache.clear_cache()
    return True


@functools.lru_cache(maxsize=4)
def leaving_alone(points: tuple[str, ...], names: tuple[str, ...]) -> tuple[str, ...]:
    """The fixes that edit no function with one of these lines, each as `FILE:LINE`."""
    lines = set(points)

    def touches(block: Block) -> bool:
        return block.is_function and any(f"{block.file}:{n}" in lines for n in block.lines)

    edits = {name: sources.fit(library.FIXES[name]) if lines else () for name in names}
    return tuple(name for name in names if not any(touches(edit.block) for edit in edits[name]))


def preparing(names: Iterable[str]) -> Iterator[None]:
    """Compiles the code of these fixes, a function at each step, so that `use` is quick."""
    for place, edits in _by_place(names).items():
        with contextlib.suppress(*_CANNOT_BE_MADE):
            if isinstance(place, Block):
                _edited_code(place, tuple(edits))
        yield


def _by_place(names: Iterable[str]) -> dict[Block | Fitted, list[Fitted]]:
    """The edits to each function or method. One that adds a function stands by itself."""
    places: dict[Block | Fitted, list[Fitted]] = collections.defaultdict(list)
    for name in sorted(names):
        for edit in map(_reporting, sources.fit(library.FIXES[name])):
            is_added = edit.edit.kind is Kind.ADD
            places[edit if is_added else edit.block.outermost or edit.block].append(edit)
    return places


def _put_in(names: set[str]) -> set[str]:
    """Gives the fixes of the first edit that cannot be made, as may happen on an unknown torch."""
    _undo.close()
    places = _by_place(names)
    _find_functions({edit.block.file for edits in places.values() for edit in edits})
    for place, edits in places.items():
        try:
            if isinstance(place, Block):
                _swap(place, tuple(edits))
            else:
                _add(place)
        except _CANNOT_BE_MADE:
            return {edit.fix for edit in edits}
    return set()


@functools.cache
def _reporting(fitted: Fitted) -> Fitted:
    code = sources.ACTS.sub(f"__acts__({fitted.fix!r}, ", fitted.edit.code)
    return replace(fitted, edit=replace(fitted.edit, code=code))


def _module(file: str) -> types.ModuleType:
    return importlib.import_module(re.sub(r"(/__init__)?\.py$", "", file).replace("/", "."))


def _find_functions(files: Iterable[str]) -> None:
    """One pass over the heap serves all files. It only reads, so a fork copies no page for it."""
    namespaces = {file: vars(_module(file)) for file in sorted(files) if file not in _functions}
    if not namespaces:
        return
    gc.unfreeze()
    users = gc.get_referrers(*namespaces.values())
    gc.freeze()
    functions = [user for user in users if type(user) is types.FunctionType]
    for file, namespace in namespaces.items():
        namespace["__acts__"] = _acts
        _functions[file] = [f for f in functions if f.__globals__ is namespace]


def _swap(block: Block, edits: tuple[Fitted, ...]) -> None:
    for function, new in _new_codes(block, edits):
        _undo.callback(setattr, function, "__code__", function.__code__)
        function.__code__ = new  # which raises if the edit changed the free variables


@functools.cache
def _new_codes(block: Block, edits: tuple[Fitted, ...]) -> list[tuple[Any, types.CodeType]]:
    """Each function that was made from the block or within it, and its edited code."""
    outer, lines, found = _edited_code(block, edits), block.lines, []
    codes = [code for code in _codes_within(outer) if not code.co_name.startswith("<")]
    for function in _functions[block.file]:
        old = function.__code__
        same = [code for code in codes if code.co_name == old.co_name]
        # A decorated function starts at its decorator, which lies above its block.
        if same and max(line or 0 for _, _, line in old.co_lines()) in lines:
            distances = [abs(code.co_firstlineno - old.co_firstlineno) for code in same]
            found.append((function, same[distances.index(min(distances))]))
    return [(f, code) for f, code in found if f.__code__.co_filename == outer.co_filename]


@functools.cache
def _edited_code(block: Block, edits: tuple[Fitted, ...]) -> types.CodeType:
    """Each line keeps its number, and new ones get their neighbour's, for tracebacks and aims."""
    old, new = block.text.split("\n"), sources.edited(block, edits)
    numbers = [0]
    for kind, i, j, start, stop in difflib.SequenceMatcher(
        None, old, new.split("\n")
    ).get_opcodes():
        last = j - 1 if kind != "insert" else i - 1
        numbers += [block.lines.start + min(i + n, last) for n in range(stop - start)]
    function = sources.parsed(new)
    for node in ast.walk(function):
        if hasattr(node, "lineno"):
            lines = {name: numbers[getattr(node, name)] for name in ("lineno", "end_lineno")}
            vars(node).update(lines, col_offset=0, end_col_offset=0)
    codes = _codes_within(_compiled(function, block))
    return next(code for code in codes if code.co_name == function.name)


def _compiled(function: ast.FunctionDef, block: Block) -> types.CodeType:
    """Inside empty classes of the right names, which `super()` and private names depend on."""
    node: ast.stmt = function
    for name in reversed(block.classes):
        stub = syntax.parse(f"class {name}: pass").body[0]
        vars(stub)["body"], node = [node], stub
    flags = __future__.annotations.compiler_flag
    module = ast.Module([node], [])
    code: types.CodeType = compile(module, diffs.location(block.file), "exec", flags, True)
    return code


def _codes_within(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _codes_within(constant)


def _add(fitted: Fitted) -> None:
    owner, name, function = _added(fitted)
    _undo.enter_context(mock.patch.object(owner, name, function, create=True))


@functools.cache
def _added(fitted: Fitted) -> tuple[object, str, types.FunctionType]:
    """The module or class that gets a new function, its name there, and the function."""
    definition, module = sources.parsed(fitted.edit.code), _module(fitted.block.file)
    ast.increment_lineno(definition, fitted.block.lines.start - 1)
    made: dict[str, Any] = {}
    exec(_compiled(definition, fitted.block), vars(module), made)
    owner, holder = module, types.SimpleNamespace(**made)
    for name in fitted.block.classes:
        owner, holder = getattr(owner, name), getattr(holder, name)
    function = vars(holder)[definition.name]
    for cell in function.__closure__ or ():  # the one that `super()` reads
        cell.cell_contents = owner
    return owner, definition.name, function
