"""Fixes for how users' Triton kernels are traced, tuned and written out. torch 2.9 to 2.16."""

from oracles.fixes.fix import add, after, before, fix, needs, one_of, replace, unless

_WRAP = "torch/_higher_order_ops/triton_kernel_wrap.py"
_CALL = f"{_WRAP}:TritonHOPifier.call_triton_kernel"
_WRAPPER = "torch/_inductor/codegen/wrapper.py"
_DEFINE = f"{_WRAPPER}:PythonWrapperCodegen.define_user_defined_triton_kernel"
_SOURCES = "user_defined_triton_kernel_transitive_closure_source_code"
_IMPORTS = "gen_common_triton_imports()"
_RUNTIME = "torch/_inductor/runtime/triton_heuristics.py"

_REACHED = add(
    _WRAPPER,
    '''
    def _jit_functions_reached(kernel):
        """A kernel, and the helpers that it calls by their global names."""
        from triton import JITFunction

        reached = [kernel]
        for function in reached:
            for used in map(function.fn.__globals__.get, function.fn.__code__.co_names):
                if isinstance(used, JITFunction) and not any(used is seen for seen in reached):
                    reached.append(used)
        return reached
    ''',
)


fix(
    "reset_to_zero_dropped",
    "An autotuner that is rebuilt during tracing keeps its `reset_to_zero` and `restore_value`.",
    unless(_CALL, "reset_to_zero="),
    after(
        _CALL,
        "from triton.runtime.autotuner import",
        """
        names = "reset_to_zero", "restore_value"
        kept = {name: value for name in names if (value := getattr(variable.kernel, name, None))}
        if kept:
            plain_autotune = autotune

            def autotune(**options):
                acts("reset_to_zero" in kept or len(options["configs"]) > 1)
                return plain_autotune(**kept, **options)
        """,
    ),
)

_ANALYZED = 'if op.name == "tt.experimental_tensormap_create"'
fix(
    "tma_atomic_add_missed",
    "An atomic operation through a tensor descriptor counts as a write to its tensor.",
    unless(_WRAP, "tt.descriptor_reduce"),
    one_of(
        before(
            f"{_WRAP}:analyze_kernel_access",
            _ANALYZED,
            """
            if acts(op.name == "tt.descriptor_reduce"):
                read_stack.append(op.args[0])
                write_stack.append(op.args[0])
            """,
        ),
        before(
            f"{_WRAP}:analyze_kernel_mutations",
            _ANALYZED,
            """
            if acts(op.name == "tt.descriptor_reduce"):
                stack.append(op.args[0])
            """,
        ),
    ),
)

fix(
    "triton_op_host_tma",
    "Inside `triton_op`, a descriptor of a whole tensor is traced as that and a block shape.",
    before(
        f"{_WRAP}:TracingTritonHOPifier.call_HOP",
        "self.store_non_graphable_args(",
        """
        combined_args, descriptors = dict(combined_args), {}
        for name, arg in combined_args.items():
            if type(arg).__module__ == "triton.tools.tensor_descriptor":
                described = [*arg.shape, *arg.strides, getattr(arg, "padding", "zero")]
                if acts(str(described) == str([*arg.base.shape, *arg.base.stride(), "zero"])):
                    combined_args[name] = arg.base
                    descriptors[name] = create_tma_stable_metadata(list(arg.block_shape))
        """,
    ),
    replace(
        f"{_WRAP}:TracingTritonHOPifier.call_HOP",
        "tma_descriptor_metadata={}",
        "tma_descriptor_metadata=descriptors",
    ),
)

_REBUILDING = (
    ")(iter_kernel)",
    "=prune_configs_by )(variable.kernel.fn)",
    "=prune_configs_by, key=[] )(variable.kernel.fn)",
)
fix(
    "prune_heuristics",
    """An autotuner that is rebuilt for its heuristics, or for options such as `num_warps`, keeps
    the source that pruning needs.""",
    unless(_CALL, "recreate_variable"),
    *(
        after(
            _CALL,
            rebuilding,
            """
            if acts(tx is not None and (new_kernel.early_config_prune or new_kernel.perf_model)):
                source = variable.kernel_source
                rebuilt = type(variable)(new_kernel, None, variable.grid, kernel_source=source)
                return self.call_triton_kernel(rebuilt, args, kwargs, tx)
            """,
        )
        for rebuilding in _REBUILDING
    ),
)

fix(
    "prune_run_method",
    "A kernel that is launched with `run` keeps the source that pruning needs.",
    unless(f"{_WRAP}:TritonHOPifier.call_run", "recreate_variable"),
    before(
        f"{_WRAP}:TritonHOPifier.call_run",
        "return self.call_triton_kernel(",
        """
        pruners = map(vars(variable.kernel).get, ("early_config_prune", "perf_model"))
        if acts(tx is not None and variable.grid is None and any(pruners)):
            return self.call_triton_kernel(self.call_getitem(variable, [grid]), args, kwargs, tx)
        """,
    ),
)

fix(
    "config_value_unquoted",
    "The grid function recognizes a config's string or dtype by its text, in quotes.",
    after(
        f"{_WRAPPER}:user_defined_kernel_grid_fn_code",
        "guardslist.append(",
        """
        if acts(not isinstance(c.kwargs[kwarg], (int, float, tuple, list, type(None)))):
            guardslist[-1] = f"str(meta[{kwarg!r}]) == {str(c.kwargs[kwarg])!r}"
        """,
    ),
)

fix(
    "backslash_in_source",
    "Backslashes in a kernel's source are escaped when it is embedded in a string.",
    unless(_DEFINE, r'replace("\\",'),
    before(
        _DEFINE,
        "kernel_src.replace(\"'''\"",
        r"""
        if acts("\\" in kernel_src):
            kernel_src = kernel_src.replace("\\", "\\\\")
        """,
    ),
)

fix(
    "helper_alias",
    "A helper that a kernel calls by another global name is defined under that name too.",
    before(
        f"{_WRAPPER}:{_SOURCES}.traverse",
        'writeline("@triton.jit")',
        r"""
        if acts(symbol_name != symbol.fn.__name__):
            compile_wrapper.splice(f"@triton.jit\n{symbol.src}")
            compile_wrapper.writeline(f"{symbol_name} = {symbol.fn.__name__}")
            symbols_included.add(symbol_name)
            traverse(symbol)
            continue
        """,
    ),
)

fix(
    "module_alias",
    "A module of Triton is imported under the name by which a kernel uses it.",
    unless(_WRAPPER, "inspect.ismodule(symbol)"),
    _REACHED,
    after(
        _DEFINE,
        _IMPORTS,
        r"""
        for function in _jit_functions_reached(kernel):
            for alias in dict.fromkeys(re.findall(r"(?<![\w.])(\w+)\.", function.src)):
                module = function.fn.__globals__.get(alias)
                if inspect.ismodule(module) and module.__name__.split(".")[0] == "triton":
                    if acts(alias not in ("triton", "tl", "libdevice", "tl_math")):
                        compile_wrapper.writeline(f"import {module.__name__} as {alias}")
        """,
    ),
)

fix(
    "global_in_parameter_default",
    "A global constant that is the default of a parameter is defined before the kernel's source.",
    _REACHED,
    after(
        _DEFINE,
        _IMPORTS,
        """
        import ast as syntax

        for function in _jit_functions_reached(kernel):
            for default in syntax.parse(function.src).body[0].args.defaults:
                for used in (n.id for n in syntax.walk(default) if isinstance(n, syntax.Name)):
                    value = function.fn.__globals__.get(used)
                    if acts(type(value).__name__ == "constexpr"):
                        compile_wrapper.writeline(f"{used} = tl.constexpr({value.value!r})")
                    elif acts(type(value) in (bool, int, float, str)):
                        compile_wrapper.writeline(f"{used} = {value!r}")
        """,
    ),
)

fix(
    "reset_to_zero_dynamic_grid",
    "The tensors to zero are found among a launch's arguments, with a grid and no constants.",
    before(
        f"{_RUNTIME}:CachingAutotuner.reset_to_zero_args",
        "for i, arg in enumerate(args)",
        """
        declared = self.fn.arg_names
        passed = [name for i, name in enumerate(declared) if i not in self.fn.constexprs]
        moved = any(a != b and b in self.reset_to_zero_arg_names for a, b in zip(declared, passed))
        if acts(moved or len(args) > len(declared)):
            args, kwargs = (), {**dict(zip(passed, args)), **kwargs}
        """,
    ),
)

fix(
    "set_allocator_inductor",
    "Under Inductor, which cannot lower it, `triton.set_allocator` breaks the graph.",
    before(
        "torch/_dynamo/variables/functions.py:TritonSetAllocatorVariable.call_function",
        "emit_noargs_leaf_function_to_graph(tx",
        """
        if acts(getattr(tx.output.compiler_fn, "_compiler_name", None) == "inductor"):
            unimplemented(
                gb_type="triton.set_allocator under Inductor",
                context="",
                explanation="Inductor cannot lower a call of a Python function.",
                hints=["Set the allocator outside the compiled function."],
            )
        """,
    ),
    declines=True,
)

fix(
    "prune_top_k_dropped",
    """An autotuner that is rebuilt for its heuristics, or for options such as `num_warps`, keeps
    its `top_k`.""",
    needs(_CALL, '"configs_top_k":'),
    *(
        before(
            _CALL,
            rebuilding,
            """
            top_k = variable.kernel.configs_top_k
            if acts(variable.kernel.perf_model and repr(top_k) != "1.0"):
                prune_configs_by["top_k"] = top_k
            """,
        )
        for rebuilding in _REBUILDING
    ),
)
