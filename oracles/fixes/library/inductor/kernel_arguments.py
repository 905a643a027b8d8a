"""Fixes for the arguments of users' Triton kernels under Inductor. torch 2.9 to 2.16."""

from oracles.fixes.fix import OneOf, after, before, first, fix, needs, one_of, unless

_WRAPPER = "torch/_inductor/codegen/wrapper.py"
_DEFINE = f"{_WRAPPER}:PythonWrapperCodegen.define_user_defined_triton_kernel"
_SOURCES = "user_defined_triton_kernel_transitive_closure_source_code"
_IMPORTS = "gen_common_triton_imports()"
_TYPED = "triton_signature = signature_to_meta("
_UTILS = "torch/_inductor/codegen/triton_utils.py"
_NODE = "torch/_inductor/ir.py:UserDefinedTritonKernel"
_RUNTIME = "torch/_inductor/runtime/triton_heuristics.py"


def _passed_on(code: str) -> OneOf:
    """Statements that come first for each argument `arg` that the launch is written with."""
    anchor = "if isinstance(arg, IRNode)"
    return one_of(*(before(f"{_NODE}.{name}", anchor, code) for name in ("_codegen", "codegen")))


fix(
    "kernel_annotation_ignored",
    "A scalar parameter of a kernel has the type that it is annotated with, as in Triton itself.",
    after(
        _DEFINE,
        _TYPED,
        """
        for param in kernel.params:
            declared = "" if param.is_constexpr else param.annotation_type
            declared = "i1" if declared == "u1" else declared
            scalar = isinstance(kwargs.get(param.name), (int, float, sympy.Basic))
            if scalar and declared and not declared.startswith("*"):
                if acts(declared != triton_signature[param.name]):
                    triton_signature[param.name] = declared
                    constants.pop(param.name, None)
        """,
    ),
)

fix(
    "do_not_specialize",
    "An argument of 1 stays a run-time value if the kernel lists it in `do_not_specialize`.",
    unless(_DEFINE, "do_not_specialize"),
    after(
        _DEFINE,
        _TYPED,
        """
        for param in kernel.params:
            if param.do_not_specialize and not param.is_constexpr:
                if acts(constants.get(param.name) == 1):
                    triton_signature[param.name] = "i1" if kwargs[param.name] is True else "i32"
                    del constants[param.name]
        """,
    ),
)

fix(
    "constexpr_default_dropped",
    "A kernel parameter that the launch and the configs leave out gets its default value.",
    first(
        f"{_NODE}.__init__",
        """
        from torch._higher_order_ops.triton_kernel_wrap import kernel_side_table

        jitted = kernel_side_table.get_kernel(kernel_idx)
        tuned = [option.kwargs for option in getattr(jitted, "configs", ())] or [{}]
        while not hasattr(jitted, "params"):
            jitted = jitted.fn
        for param in jitted.params:
            if param.has_default and not (param.is_constexpr and param.default is None):
                if acts(param.name not in kernel_args and any(param.name not in t for t in tuned)):
                    default = getattr(param.default, "value", param.default)
                    kernel_args = {**kernel_args, param.name: default}
        """,
    ),
)

fix(
    "constexpr_infinity",
    "The code written for a kernel and its launcher can name an infinite or NaN constant.",
    after(
        _DEFINE,
        _IMPORTS,
        r"""
        values = [*constants.values(), *(v for option in configs for v in option.kwargs.values())]
        if acts(any(isinstance(v, float) and repr(abs(v)) in ("inf", "nan") for v in values)):
            compile_wrapper.writeline("from math import inf, nan")
        """,
    ),
    after(
        _DEFINE,
        f"kernel_src = {_SOURCES}(",
        r"""
        unnamed = re.compile(r"(?m)(?<== tl\.constexpr\()(-?inf|nan)(?=\)$)")
        if acts(unnamed.search(kernel_src)):
            kernel_src = unnamed.sub(r'float("\1")', kernel_src)
        """,
    ),
    first(
        f"{_RUNTIME}:CompileResult._gen_launcher_code",
        """
        if acts(any(arg in ("inf", "-inf", "nan") for arg in runner_args)):
            scope.update(inf=float("inf"), nan=float("nan"))
        """,
    ),
)

fix(
    "constexpr_string_quote",
    "A string constant is escaped when it is written into a kernel's launcher.",
    first(
        f"{_RUNTIME}:CompileResult._get_arg_lists._convert_constant",
        """
        if acts(isinstance(constant, str) and repr(constant) != f"'{constant}'"):
            return repr(constant)
        """,
    ),
)

fix(
    "enum_constexpr",
    "An `IntEnum` constant of a kernel is written out as its value.",
    unless(_WRAPPER, "_sanitize_for_repr"),
    after(
        _DEFINE,
        _TYPED,
        """
        import enum

        for key, constant in constants.items():
            if acts(isinstance(constant, enum.Enum) and isinstance(constant, (int, str))):
                constants[key] = constant.value
        """,
    ),
)

fix(
    "jit_function_constexpr",
    "A jit function that is passed as a constant is written out with the kernel, which calls it.",
    after(
        _DEFINE,
        _TYPED,
        """
        passed = {key: value for key, value in constants.items() if isinstance(value, type(kernel))}
        if acts(passed):
            constants.update({key: helper.fn.__name__ for key, helper in passed.items()})
        """,
    ),
    after(
        _DEFINE,
        f"kernel_src = {_SOURCES}(",
        rf"""
        for key, helper in passed.items():
            header, colon, rest = re.split(r"(:[ \t]*\n)", kernel_src, maxsplit=1)
            body, *others = re.split(r"\n(?=\S)", rest, maxsplit=1)
            body = re.sub(rf"(?<![\w.]){{key}}\b(?!=[^=])", helper.fn.__name__, body)
            source = {_SOURCES}(helper)
            kernel_src = "\n".join([header + colon + body, *others, "@triton.jit", source])
        """,
    ),
)

fix(
    "float_expression_kernel_argument",
    "A kernel argument that is a symbolic float expression is typed as any other float.",
    first(
        f"{_UTILS}:signature_of",
        """
        expr = getattr(arg, "expr", None)
        if isinstance(expr, sympy.Expr) and not expr.is_Atom and not expr.is_integer:
            from torch.utils._sympy import functions, symbol

            floats = symbol.SymT.FLOAT, symbol.SymT.UNBACKED_FLOAT
            inexact = expr.has(sympy.Float, functions.ToFloat, functions.IntTrueDiv)
            if acts(inexact or any(symbol.symbol_is_type(s, floats) for s in expr.free_symbols)):
                arg = SizeArg(arg.name, 0.5)
        """,
    ),
)

_IS_TRUTH = "isinstance({0}, sympy.logic.boolalg.Boolean) and not isinstance({0}, sympy.Expr)"
fix(
    "symbool_kernel_argument",
    "A comparison of symbolic numbers is passed to a kernel as a bool.",
    first(
        f"{_UTILS}:signature_of",
        f"""
        if acts(isinstance(arg, SizeArg) and {_IS_TRUTH.format("arg.expr")}):
            return "i1"
        """,
    ),
    first(
        f"{_UTILS}:config_of.is_aligned",
        f"""
        if isinstance(x, SizeArg) and {_IS_TRUTH.format("x.expr")}:
            return False
        """,
    ),
    _passed_on(
        f"""
        if {_IS_TRUTH.format("arg")}:
            args.append(arg)
            arg_types.append(bool)
            continue
        """
    ),
)

fix(
    "tuple_kernel_argument",
    "A tuple of numbers is passed to a kernel as a tuple, through Triton's own launcher.",
    first(
        f"{_UTILS}:signature_of",
        """
        def type_in_tuple(item):
            if isinstance(item, tuple):
                return tuple(map(type_in_tuple, item))
            if isinstance(item, (bool, float)):
                return "i1" if isinstance(item, bool) else "fp32"
            return "i32" if expr_fits_within_32bit(sympy.sympify(item)) else "i64"

        if acts(isinstance(arg, SizeArg) and isinstance(arg.expr, tuple)):
            return type_in_tuple(arg.expr)
        """,
    ),
    first(
        f"{_UTILS}:config_of.is_aligned",
        """
        if isinstance(x, SizeArg) and isinstance(x.expr, tuple):
            return False
        """,
    ),
    _passed_on(
        """
        if isinstance(arg, tuple) and name not in constexpr_names:
            args.append(wrapper.val_to_arg_str(arg))
            arg_types.append(tuple)
            continue
        """
    ),
    first(
        f"{_RUNTIME}:StaticTritonCompileResult.can_statically_launch",
        """
        if any(isinstance(kind, tuple) for kind in triton_meta.get("signature", {}).values()):
            return None
        """,
    ),
)

fix(
    "unsigned_kernel_argument",
    "A kernel argument of 2**63 or more is typed as unsigned, as in Triton itself.",
    first(
        f"{_UTILS}:signature_of",
        """
        if isinstance(arg, SizeArg) and isinstance(arg.expr, (int, sympy.Integer)):
            if acts(size_dtype is None and arg.expr >= 2**63):
                return "u64"
        """,
    ),
)

fix(
    "parameter_named_runner",
    "A kernel parameter is renamed in the launcher if the launcher has its own use for that name.",
    first(
        f"{_RUNTIME}:CompileResult._gen_launcher_code",
        """
        for name in def_args:
            own = name in ("stream", "grid_0", "grid_1", "grid_2") or runner_args.count(name) > 1
            if acts(own or name == "runner"):
                def_args = [f"_user_{arg}" if arg == name else arg for arg in def_args]
                runner_args = list(runner_args)
                # The launcher's own use comes before the kernel's arguments.
                for position in [i for i, arg in enumerate(runner_args) if arg == name][own:]:
                    runner_args[position] = f"_user_{name}"
        """,
    ),
)

fix(
    "triton_op_int_enum",
    "An `IntEnum` member is traced as a constant, since no table of weak references can hold it.",
    unless("torch/fx/experimental/proxy_tensor.py:PythonKeyTracer.unwrap_proxy", "is_opaque_value"),
    first(
        "torch/fx/experimental/proxy_tensor.py:PythonKeyTracer.unwrap_proxy",
        """
        import enum

        if acts(isinstance(e, enum.Enum) and not type(e).__weakrefoffset__):
            return e
        """,
    ),
)

_FITS = "torch/_inductor/utils.py:expr_fits_within_32bit"
fix(
    "large_kernel_argument",
    "A constant kernel argument of 2**31 or more is typed as a 64-bit integer.",
    needs(_FITS, "return has_hint(e)"),
    before(
        _FITS,
        "return has_hint(e)",
        """
        if acts(isinstance(e, int) and e < 2**63):
            return False
        """,
    ),
)

fix(
    "float_kernel_argument_float64",
    "A Python float is passed to a kernel as float32, as in Triton itself.",
    needs(f"{_UTILS}:signature_of", "_use_fp64_for_unbacked_floats"),
    unless(_DEFINE, "use_fp64_for_python_float"),
    after(
        _DEFINE,
        _TYPED,
        """
        for param in kernel.params:
            if isinstance(kwargs.get(param.name), (float, sympy.Basic)):
                if acts(triton_signature.get(param.name) == "fp64" and not param.annotation_type):
                    triton_signature[param.name] = "fp32"
        """,
    ),
)
