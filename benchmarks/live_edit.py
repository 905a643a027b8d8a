"""Swaps the code of a running torch's functions for that of an edited source.

This file's text is run in a worker, where it spares each mutant a start of torch.
"""

import __future__

import gc
import importlib
import sys
import types
from collections.abc import Iterator


def swap(module_name: str, first_line: int, old: str, new: str) -> None:
    """`old` and `new` are the text of one statement at the top of the module."""
    module = importlib.import_module(module_name)
    if new in (done := vars(module).setdefault("_swapped", set())):  # by an earlier side
        return
    done.add(new)
    file, flags = str(module.__file__), __future__.annotations.compiler_flag
    before, after = (
        list(_functions(compile("\n" * (first_line - 1) + text, file, "exec", flags, True)))
        for text in (old, new)
    )
    pairs = zip(before, after, strict=True)
    edited = {(a.co_name, a.co_firstlineno): b for a, b in pairs if a != b}
    gc.unfreeze()
    for function in gc.get_referrers(vars(module)):
        if isinstance(function, types.FunctionType):
            code = function.__code__
            function.__code__ = edited.get((code.co_name, code.co_firstlineno), code)
    gc.freeze()
    if gpu_paths := sys.modules.get("oracles.emulator.gpu_paths"):
        gpu_paths.redirect()


def _functions(code: types.CodeType) -> Iterator[types.CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from [constant] * (not constant.co_name.startswith("<"))
            yield from _functions(constant)
