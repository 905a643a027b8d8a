"""Passes floats from `.item()` into Inductor's kernels as float arguments. torch 2.9.

Inductor turns the symbols of an expression into kernel parameters, but leaves out unbacked floats,
so the kernel names a `zuf0` that nothing defines. They are passed as doubles here, which loses
nothing.
"""

from typing import Any

from torch._inductor.codecache import CppPythonBindingsCodeCache
from torch._inductor.codegen import common, triton_utils
from torch._inductor.utils import sympy_subs
from torch.utils._sympy.symbol import SymT, symbol_is_type

_STOCK = common.Kernel.rename_indexing

# In the doubled braces of the template that it joins.
_PARSE_DOUBLE = """
template <> inline double parse_arg<double>(PyObject* args, size_t n) {{
    return PyFloat_AsDouble(PyTuple_GET_ITEM(args, n));
}}
"""


def lacking() -> bool:
    return "UNBACKED_FLOAT" not in _names(_STOCK.__code__)


def replacements() -> list[tuple[object, str, object]]:
    rename_indexing = common.Kernel.rename_indexing
    signature_of = triton_utils.signature_of
    cpp_argdefs = common.KernelArgs.cpp_argdefs

    def rename_floats_too(self: Any, index: Any) -> Any:
        renamed = rename_indexing(self, index)
        if isinstance(renamed, list):
            return renamed
        floats = sorted(filter(_is_float, renamed.free_symbols), key=str)
        return sympy_subs(renamed, {symbol: self.args.size(symbol) for symbol in floats})

    def triton_type(arg: Any, **options: Any) -> Any:
        return "fp64" if _is_float(getattr(arg, "expr", None)) else signature_of(arg, **options)

    def cpp_parameters(self: Any, *args: Any, **kwargs: Any) -> Any:
        definitions, passed, types = cpp_argdefs(self, *args, **kwargs)
        floats = {inner for outer, inner in self.sizevars.items() if _is_float(outer)}
        for position, definition in enumerate(definitions):
            if (name := definition.split()[-1]) in floats:
                definitions[position], types[position] = f"const double {name}", "const double"
        return definitions, passed, types

    bindings = CppPythonBindingsCodeCache.suffix_template.replace(
        "{extra_parse_arg}", _PARSE_DOUBLE + "{extra_parse_arg}"
    )
    return [
        (common.Kernel, "rename_indexing", rename_floats_too),
        (triton_utils, "signature_of", triton_type),
        (common.KernelArgs, "cpp_argdefs", cpp_parameters),
        (CppPythonBindingsCodeCache, "suffix_template", bindings),
    ]


def _is_float(value: Any) -> bool:
    return bool(getattr(value, "is_Symbol", False) and symbol_is_type(value, SymT.UNBACKED_FLOAT))


def _names(code: Any) -> set[str]:
    """The names that a code object uses, in its comprehensions too."""
    nested = (_names(inner) for inner in code.co_consts if hasattr(inner, "co_names"))
    return set(code.co_names).union(*nested)
