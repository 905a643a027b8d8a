"""Fixes for symbolic numbers: dynamic ints and floats, and `.item()`. torch 2.9 to 2.16."""

from oracles.fixes.fix import Edit, add, after, before, first, fix, needs, one_of, replace, unless

_COMMON = "torch/_inductor/codegen/common.py"
_TRITON = "torch/_inductor/codegen/triton.py"
_INDEX_EXPR = f"{_TRITON}:TritonKernelOverrides.index_expr"
_TENSORIFY = "torch/fx/passes/_tensorify_python_scalars.py"
_BAKING = "node.replace_all_uses_with(guard_scalar(val))"


def _not_cached_if(condition: str) -> Edit:
    """Keep a graph out of AOTAutograd's cache, by a condition on its `shape_env`."""
    return first(
        "torch/_functorch/_aot_autograd/autograd_cache.py:AOTAutogradCache.save",
        f"""
        shape_env = AOTAutogradCache._get_shape_env()
        if acts({condition}):
            return
        """,
    )


fix(
    "unbacked-float-argument",
    """A float from `.item()` that a kernel uses is passed to it as an argument. It goes as a
    double, which loses nothing.""",
    unless(f"{_COMMON}:Kernel.rename_indexing", "UNBACKED_FLOAT"),
    before(
        f"{_COMMON}:Kernel.rename_indexing",
        "return sympy_subs(",
        """
        for symbol in sorted_symbols:
            if acts(symbol_is_type(symbol, SymT.UNBACKED_FLOAT)):
                replacements[symbol] = self.args.size(symbol)
        """,
    ),
    first(
        "torch/_inductor/codegen/triton_utils.py:signature_of",
        """
        from torch.utils._sympy import symbol

        if isinstance(getattr(arg, "expr", None), sympy.Symbol):
            if acts(symbol.symbol_is_type(arg.expr, symbol.SymT.UNBACKED_FLOAT)):
                return "fp64"
        """,
    ),
    after(
        f"{_COMMON}:KernelArgs.cpp_argdefs",
        'arg_types.append(f"const {INDEX_TYPE}")',
        """
        if acts(isinstance(outer, sympy.Symbol) and symbol_is_type(outer, SymT.UNBACKED_FLOAT)):
            arg_defs[-1], arg_types[-1] = f"const double {inner}", "const double"
        """,
    ),
    after(
        "torch/_inductor/codecache.py:CppPythonBindingsCodeCache.load_pybinding_async",
        "cls.suffix_template.format(",
        r"""
        if acts("parse_arg<double>" in parseargs):
            entry = f"static PyObject* {cls.entry_function}_py("
            parser = (
                "template <> inline double parse_arg<double>(PyObject* args, size_t n) {\n"
                "    return PyFloat_AsDouble(PyTuple_GET_ITEM(args, n));\n"
                "}\n"
            )
            suffix = suffix.replace(entry, parser + entry)
        """,
    ),
)

_NOTE_BAKED = """
    from_tensors = filter(TensorifyState.should_specialize, map(str, val.node.expr.free_symbols))
    if any(from_tensors):  # Dynamo has restarted for it, and could not take it out of the graph
        shape_env.holds_float_of_input = True
"""
fix(
    "alpha_tensor_stale",
    """A graph with the value of a float64 tensor baked into it is kept out of AOTAutograd's cache,
    whose key does not hold that value.""",
    one_of(
        before(f"{_TENSORIFY}:_tensorify_impl", _BAKING, _NOTE_BAKED),
        before(f"{_TENSORIFY}:tensorify_python_scalars", _BAKING, _NOTE_BAKED),
    ),
    _not_cached_if('hasattr(shape_env, "holds_float_of_input")'),
)

_RESTART = """
    for name in map(str, val.node.expr.free_symbols & tensorified_symbols):
        if acts(not TensorifyState.should_specialize(name)):
            TensorifyState.specialize(name)
            should_restart = True
"""
fix(
    "stale_float_clamp",
    """A float that is baked into one operation is specialized by Dynamo even if another takes it
    as a tensor, so that its value is part of the cache key.""",
    unless(_TENSORIFY, "for s in val.node.expr.free_symbols: name"),
    one_of(
        before(f"{_TENSORIFY}:_tensorify_impl", _BAKING, _RESTART),
        before(f"{_TENSORIFY}:tensorify_python_scalars", _BAKING, _RESTART),
    ),
)

fix(
    "trunc_large_float",
    "A truncated float that a kernel uses as a float never passes through the 32-bit index type.",
    unless(_TRITON, "_materialize_trunc_to_float_expr"),
    add(
        f"{_TRITON}:TritonPrinter",
        """
        def _print_TruncToFloat(self, expr):
            # An integer has no negative zero.
            return f"(libdevice.trunc({self._print(expr.args[0])}) + 0.0)"
        """,
    ),
    first(
        _INDEX_EXPR,
        """
        from torch.utils._sympy.functions import ToFloat, TruncToFloat, TruncToInt

        def in_floats(term):
            if acts(isinstance(term, TruncToInt)):
                return TruncToFloat(*term.args)
            if isinstance(term, (sympy.Add, sympy.Mul, ToFloat)) and term.has(TruncToInt):
                return term.func(*map(in_floats, term.args))
            return term

        if dtype.is_floating_point:
            expr = in_floats(expr)
        """,
    ),
)

fix(
    "constant_symbool_in_kernel",
    "A symbolic comparison that has folded to true or false enters a kernel as 1 or 0.",
    needs(_INDEX_EXPR, 'f"({indexing.index_str})"'),
    first(
        _INDEX_EXPR,
        """
        if acts(expr is sympy.true or expr is sympy.false):
            expr = sympy.Integer(bool(expr))
        """,
    ),
)

fix(
    "int_division_float32",
    "A quotient of symbolic integers that a kernel needs in float64 is computed in float64.",
    first(
        _INDEX_EXPR,
        """
        from torch.utils._sympy.functions import FloatTrueDiv, IntTrueDiv, ToFloat

        if acts(dtype == torch.float64 and isinstance(expr, sympy.Expr) and expr.has(IntTrueDiv)):
            expr = expr.replace(IntTrueDiv, lambda a, b: FloatTrueDiv(ToFloat(a), ToFloat(b)))
        """,
    ),
)

fix(
    "math_of_item_float32",
    "A `math` function of a symbolic number that a kernel needs in float64 is computed in float64.",
    after(
        _INDEX_EXPR,
        "indexing = V.kernel.indexing(",
        """
        if acts(dtype == torch.float64 and ".to(tl.float32))" in indexing.index_str):
            wide = indexing.index_str.replace(".to(tl.float32))", ".to(tl.float64))")
            indexing.index_str = wide.replace("tl.sqrt_rn(", "libdevice.sqrt(")
        """,
    ),
)

fix(
    "symbool_and_in_kernel",
    "Inductor no longer tries to multiply out an `and` or `or` of symbolic comparisons.",
    first(
        "torch/_inductor/sizevars.py:SizeVarAllocator.simplify",
        """
        if acts(isinstance(expr, sympy.logic.boolalg.BooleanFunction)):
            return expr.xreplace(self.replacements)
        """,
    ),
    replace(
        "torch/_inductor/dependencies.py:_RecordLoadStoreInner._normalize",
        "sympy.expand(index)",
        """
        index
            if acts(isinstance(index, sympy.logic.boolalg.BooleanFunction))
            else sympy.expand(index)
        """,
    ),
)

fix(
    "float_of_constant_symbool",
    "`float()` of a symbolic comparison that has folded to true or false is 1.0 or 0.0.",
    first(
        "torch/utils/_sympy/functions.py:ToFloat.eval",
        """
        if acts(number is sympy.true or number is sympy.false):
            return sympy.Float(int(bool(number)))
        """,
    ),
)

fix(
    "float_of_int_mod",
    "The pass that turns scalars into tensors leaves Python's `%` alone, as it does C's.",
    unless("torch/utils/_sympy/reference.py:TensorReferenceAnalysis.python_mod"),
    add(
        "torch/utils/_sympy/reference.py:TensorReferenceAnalysis",
        """
        def python_mod(x, y):
            acts()
            raise NotImplementedError("the remainder stays a symbolic number")
        """,
    ),
)

fix(
    "floor_of_negative_quotient",
    "A floor division with a negative operand is not tested for exactness with the unsigned `Mod`.",
    before(
        "torch/fx/experimental/symbolic_shapes.py:ShapeEnv._simplify_floor_div",
        "mod_expr = Mod(",
        """
        hints = self.backed_var_to_val if hasattr(self, "backed_var_to_val") else self.var_to_val
        if acts(any(sympy.sympify(part.xreplace(hints)).is_negative for part in fd.args)):
            continue
        """,
    ),
)

fix(
    "pad_value_from_int_tensor",
    """An integer from a tensor that Dynamo has fixed by a guard keeps its value when AOTAutograd
    traces again. That graph is not cached, since the key lacks the value.""",
    before(
        "torch/_subclasses/fake_tensor.py:SymNumberMemoDescriptor.__get__",
        "if isinstance(r, torch.SymFloat)",
        """
        if (
            self._name == "item_memo"
            and isinstance(r, torch.SymInt)
            and getattr(obj, self._memo_epoch(obj), None) != obj.fake_mode.epoch
            and r.node._expr in r.node.shape_env.var_to_sources
            and not r.node.shape_env.is_unbacked_symint(r.node._expr)
            and not obj.is_inference()
            and getattr(obj, self._memo_vc(obj), None) == obj._version
            and r.node.expr.is_number
        ):
            calls = torch.fx.traceback.get_current_meta().get("source_fn_stack") or [(None, None)]
            # Indexing takes an unbacked position, so it does not need the value.
            if acts(getattr(calls[-1][1], "__name__", calls[-1][1]) not in ("getitem", "select")):
                r.node.shape_env.holds_int_of_input = True
                return r
        """,
    ),
    _not_cached_if('hasattr(shape_env, "holds_int_of_input")'),
)

fix(
    "slice_empty_by_item",
    "A slice of an empty dimension is empty whatever its bounds, so it needs no new symbol.",
    before(
        "torch/_subclasses/fake_impls.py:slice_forward",
        "start_index = 0 if",
        """
        unknown = any(isinstance(i, torch.SymInt) and not i.node.has_hint() for i in (start, end))
        if acts(unknown and statically_known_true(sizes[dim] == 0)):
            start = end = 0
        """,
    ),
    after(
        "torch/_inductor/lowering.py:slice_",
        "size = x.get_size()[dim] step",
        """
        bounds = [bound for bound in (start, end) if isinstance(bound, sympy.Expr)]
        if acts(size == 0 and has_free_unbacked_symbols(bounds)):
            return x
        """,
    ),
)

_FORGET_ITEMS = """
    for operand in operands:
        memo = getattr(operand, "item_memo", None)
        if hasattr(memo, "node") and not memo.node.has_hint():
            if acts(memo not in proxy_mode.tracer.symnode_tracker):  # left by another run
                operand.item_memo = None
"""
fix(
    "item_in_cond_branch",
    "Each branch of `torch.cond`, and the code after it, makes its own symbol for `.item()`.",
    *(
        before("torch/_higher_order_ops/cond.py:trace_cond", anchor, _FORGET_ITEMS)
        for anchor in ("true_graph = reenter", "false_graph = reenter", "return track_tensor_tree(")
    ),
)

fix(
    "empty_dynamic_slice_range",
    "A loop that is known to be empty gives its variable a valid range.",
    needs("torch/_inductor/index_propagation.py:IndexPropagation.__init__", "self.device"),
    *(
        replace(
            f"torch/_inductor/{place}.__init__",
            "upper_bound(v) - 1",
            "0 if acts(upper_bound(v) == 0) else upper_bound(v) - 1",
        )
        for place in ("index_propagation.py:IndexPropagation", "bounds.py:BoundVars")
    ),
)

fix(
    "roll_of_dynamic_slice",
    "The check for 32-bit overflow passes over an index that has no value when its sizes are 0.",
    replace(
        "torch/_inductor/codegen/simd_kernel_features.py"
        ":SIMDKernelFeatures.any_index_expr_overflows_int32",
        "ValueError): pass",
        """
        ValueError):
            pass
        except AssertionError:  # from Mod, for a negative operand
            acts()
            pass
        """,
    ),
)

_UNLESS_HANDLED = """
    try:
        proxy = _sympy_interp(zf.node.expr)
    except AttributeError as error:
        if acts(error.obj is TensorReferenceAnalysis):
            raise NotImplementedError(error.name) from error
        raise
    """
fix(
    "sym_ite_of_float",
    "A float expression that has no counterpart on tensors stays a number.",
    one_of(
        *(
            replace(f"{_TENSORIFY}:{name}", "proxy = _sympy_interp(zf.node.expr)", _UNLESS_HANDLED)
            for name in ("_tensorify_impl", "tensorify_python_scalars")
        )
    ),
)

_COMPARE = "torch/_dynamo/variables/builtin.py:BuiltinVariable._comparison_with_symnode"
fix(
    "symbolic_number_is_sentinel",
    "A symbolic number is never identical to an object that cannot enter the graph.",
    needs(_COMPARE, "isinstance(right, variables.UserDefinedClassVariable)"),
    before(
        _COMPARE,
        "proxy = tx.output.create_proxy(",
        """
        if op in (operator.is_, operator.is_not):
            try:
                left.as_proxy(), right.as_proxy()
            except NotImplementedError:
                acts()
                return ConstantVariable.create(op is operator.is_not)
        """,
    ),
)
