"""Fixes for how Dynamo traces functions and their wrappers. torch 2.9 to 2.16."""

from oracles.fixes.fix import add, after, before, first, fix, needs, one_of, replace, unless
from oracles.fixes.library.dynamo.guards import LATE_GUARDS, RECOMPILE_IF

_FUNCTIONS = "torch/_dynamo/variables/functions.py"
_CACHED = f"{_FUNCTIONS}:WrapperUserFunctionVariable"
_NESTED = f"{_FUNCTIONS}:NestedUserFunctionVariable"
_WRAP = "torch/_dynamo/variables/builder.py:VariableBuilder._wrap"
_OBJECT = "torch/_dynamo/variables/user_defined.py:UserDefinedObjectVariable"
_REGIONS = "torch/_dynamo/variables/invoke_subgraph.py"
_UTILS = "torch/_dynamo/utils.py"

fix(
    "wrapper-attributes",
    """`functools.wraps` and `update_wrapper` copy attributes during a trace, not only when the
    wrapper leaves it, and an `lru_cache` function has just the attributes that it has in eager.""",
    unless(_CACHED, "class WrapperUserFunctionVariable(BaseUserFunctionVariable)"),
    first(
        f"{_CACHED}.var_getattr",
        """
        copied = (*functools.WRAPPER_ASSIGNMENTS, "__dict__")
        if acts(name in copied and hasattr(self.wrapper_obj, name)):
            source = self.source and AttrSource(self.source, name)
            return VariableTracker.build(tx, getattr(self.wrapper_obj, name), source)
        if acts(not hasattr(self.wrapper_obj, name)):
            raise_observed_exception(AttributeError, tx)
        """,
    ),
    add(
        _CACHED,
        """
        def call_obj_hasattr(self, tx, name):
            acts()
            return ConstantVariable.create(hasattr(self.wrapper_obj, name))
        """,
    ),
    add(
        _NESTED,
        """
        def takes_from_wrapped(self, tx, name):
            wrapped, assigned = self.wrapped_fn, name in functools.WRAPPER_ASSIGNMENTS
            if wrapped is None or (name.startswith("__") and not assigned):
                return False
            if assigned and isinstance(wrapped, BaseUserFunctionVariable):
                return True
            if not assigned and isinstance(wrapped, WrapperUserFunctionVariable):
                return name in vars(wrapped.wrapper_obj)
            args = [wrapped, ConstantVariable.create(name)]
            found = variables.BuiltinVariable(hasattr).call_function(tx, args, {})
            return found.as_python_constant()
        """,
    ),
    add(
        _NESTED,
        """
        def var_getattr(self, tx, name):
            from .base import ValueMutationNew

            wrapped, read = self.wrapped_fn, variables.BuiltinVariable(getattr).call_function
            if acts(name == "__wrapped__" and wrapped is not None):
                return wrapped
            if acts(name == "__dict__" and isinstance(wrapped, WrapperUserFunctionVariable)):
                keys = map(ConstantVariable.create, vars(wrapped.wrapper_obj))
                items = {key: read(tx, [self, key], {}) for key in keys}
                return variables.ConstDictVariable(items, mutation_type=ValueMutationNew())
            if acts(self.takes_from_wrapped(tx, name)):
                return read(tx, [wrapped, ConstantVariable.create(name)], {})
            return super().var_getattr(tx, name)
        """,
    ),
    first(
        f"{_FUNCTIONS}:BaseUserFunctionVariable.call_obj_hasattr",
        """
        if isinstance(self, NestedUserFunctionVariable) and self.wrapped_fn is not None:
            if acts(name == "__wrapped__" or self.takes_from_wrapped(tx, name)):
                return ConstantVariable.create(True)
        """,
    ),
    first(
        f"{_FUNCTIONS}:UserFunctionVariable.call_function",
        """
        if self.fn is functools.update_wrapper and len(args) == 2 and not kwargs:
            if acts(isinstance(wrapper := args[0].realize(), NestedUserFunctionVariable)):
                wrapper.wrapped_fn = args[1]
                return wrapper
        """,
    ),
)

fix(
    "prune-configs-reuse",
    """A kernel with `prune_configs_by` can be launched twice in one trace: its configs and hooks
    are looked up among the objects that Dynamo already tracks.""",
    unless(f"{_FUNCTIONS}:DynamoTritonHOPifier.wrap_user_defined_obj", ")(user_obj)"),
    before(
        f"{_FUNCTIONS}:DynamoTritonHOPifier.wrap_user_defined_obj",
        "._wrap(user_obj)",
        """
        if acts(user_obj in tx.output.side_effects):
            return VariableBuilder(tx, AttrSource(variable.kernel_source, name))(user_obj)
        """,
    ),
)

_BORROWS = "torch._dynamo.utils.borrows_inline_mark"

fix(
    "wrapper_of_compiled_skipped",
    """A decorator over a compiled function is traced, although `functools.wraps` has copied to it
    the mark that tells Dynamo to trace the inner function instead.""",
    add(
        _UTILS,
        """
        def borrows_inline_mark(fn):
            marks = vars(fn) if type(fn) is types.FunctionType else {}
            if "_torchdynamo_inline" not in marks or "__wrapped__" not in marks:
                return False
            return acts(marks.get("_torchdynamo_wrapper_id") != id(fn))
        """,
    ),
    first(
        f"{_UTILS}:unwrap_with_attr_name_if_wrapper",
        """
        if borrows_inline_mark(fn):
            return fn, None
        """,
    ),
    replace(
        _WRAP,
        '"_torchdynamo_inline", False )',
        f'"_torchdynamo_inline", False\n) and not {_BORROWS}(value)',
    ),
    replace(
        f"{_FUNCTIONS}:UserFunctionVariable.__init__",
        '"_torchdynamo_inline", fn)',
        f'"_torchdynamo_inline", fn) if not {_BORROWS}(fn) else fn',
    ),
    one_of(
        *(
            replace(f"{_OBJECT}.{method}", test, f"{test} and not {_BORROWS}({function})")
            for method, function, test in [
                ("resolve_type_attr", "type_attr", '(type_attr, "_torchdynamo_inline", False)'),
                ("resolve_type_attr", "type_attr", 'hasattr(type_attr, "_torchdynamo_inline")'),
                ("var_getattr", "subobj", 'hasattr(subobj, "_torchdynamo_inline")'),
            ]
        )
    ),
)

fix(
    "wrapper_of_script_if_tracing_skipped",
    """A decorator over a `script_if_tracing` function is traced, although `functools.wraps` has
    copied that function's marks to it.""",
    add(
        "torch/_dynamo/variables/builder.py",
        """
        def _borrows_script_mark(fn):
            original = inspect.getattr_static(fn, "__original_fn", None)
            return acts(inspect.getattr_static(fn, "__wrapped__", original) is not original)
        """,
    ),
    one_of(
        *(
            replace(_WRAP, test, f"{test} and not _borrows_script_mark(value)")
            for test in ['_tracing_wrapper", False )', '_tracing_wrapper", False)']
        )
    ),
)

fix(
    "wraps_compiled_recompile",
    """A decorator over a compiled function can itself be compiled: the `get_compiler_config` that
    `functools.wraps` has copied to it is replaced.""",
    before(
        "torch/_dynamo/eval_frame.py:_TorchDynamoContext.__call__",
        'hasattr(compile_wrapper, "get_compiler_config")',
        """
        if acts("get_compiler_config" in vars(compile_wrapper)):
            del compile_wrapper.get_compiler_config
        """,
    ),
)

fix(
    "lru_cache_built_in_trace",
    "An `lru_cache` wrapper that has no `__wrapped__` yet is treated as an ordinary object.",
    first(
        f"{_UTILS}:is_lru_cache_wrapped_function",
        """
        if isinstance(value, functools._lru_cache_wrapper):
            if acts("__wrapped__" not in vars(value)):
                return False
        """,
    ),
)

fix(
    "grad_decorator_on_compiled",
    """A context such as `torch.no_grad()` can decorate a compiled function during a trace. Other
    callables that Dynamo cannot decorate break the graph.""",
    needs("torch/_dynamo/exc.py:unimplemented", "gb_type"),
    first(
        "torch/_dynamo/variables/ctx_manager.py:ContextWrappingVariable.call_function",
        """
        while len(args) == 1 and not isinstance(
            args[0], (NestedUserFunctionVariable, SkipFunctionVariable, UserFunctionVariable)
        ):
            kind = type(args[0].realize()).__name__
            if kind.endswith(("MethodDescriptorVariable", "UserMethodVariable")):
                break
            acts()
            name, source = getattr(args[0], "attr_to_trace", None), args[0].source
            if name != "_torchdynamo_inline":
                unimplemented(
                    gb_type="Context manager decorates an unsupported callable",
                    context=str(args[0]),
                    explanation="Dynamo can decorate only plain and compiled functions.",
                    hints=[],
                )
            inner = getattr(args[0].wrapper_obj, name)
            args = [VariableTracker.build(tx, inner, source and AttrSource(source, name)).realize()]
        """,
    ),
)

fix(
    "region_reuse_ignores_repeated_argument",
    """The subgraph of a `nested_compile_region` is reused only for a call that repeats the same
    arguments as the traced call did.""",
    add(
        _REGIONS,
        """
        def repeated_inputs(fingerprint):
            lifted = (InputTag.TENSOR, InputTag.SYMNODE)
            nodes = [vt.as_proxy().node for tag, vt in fingerprint.flat_vts if tag in lifted]
            return [nodes.index(node) for node in nodes]
        """,
    ),
    after(
        f"{_REGIONS}:save_reuse_entry",
        "entry = InvokeSubgraphReuseEntry(",
        "entry.repeated_inputs = repeated_inputs(fingerprint)",
    ),
    before(
        f"{_REGIONS}:is_reusable",
        "= build_source_replacement(",
        """
        if acts(cached_entry.repeated_inputs != repeated_inputs(fingerprint)):
            return False
        """,
    ),
)

fix(
    "hardswish_skips_torch_function",
    """Functions that `torch.overrides` lists as ignored, but that dispatch in eager mode, call
    `__torch_function__` in compiled code too.""",
    needs("torch/_dynamo/variables/torch.py:get_overridable_functions", "_device_constructors"),
    first(
        "torch/_dynamo/variables/torch.py"
        ":TorchInGraphFunctionVariable.torch_function_override_enabled",
        """
        dispatching = (
            torch.nn.functional.hardswish,
            torch.nn.functional.hardsigmoid,
            torch.as_strided,
            torch.fill,
            torch.vander,
        )
        if self.get_function() in dispatching:
            return acts(can_dispatch_torch_function(tx, args, kwargs))
        """,
    ),
)

fix(
    "duplicate_argument_accepted",
    "An argument that is passed by position and by keyword raises `TypeError` despite `**kwargs`.",
    one_of(
        *(
            [
                needs(f"{_FUNCTIONS}:{function}", f"raise {error}("),
                before(
                    f"{_FUNCTIONS}:{function}",
                    "ba[spec.varkw_name] =",
                    f"""
                    for name in spec.all_pos_names[: len(args)]:
                        if acts(name in rem_kw and name not in spec.posonly_names):
                            raise {error}(f"got multiple values for argument {{name!r}}")
                    """,
                ),
            ]
            for function, error in [
                ("_bind_args_with_spec", "BindArgsTypeError"),
                ("bind_args_cached", "BindArgsTypeError"),
                ("bind_args_cached", "TypeError"),
            ]
        )
    ),
)

fix(
    "bad_call_caught",
    "Under `fullgraph=True`, the `TypeError` of a call with wrong arguments can be caught.",
    unless(_FUNCTIONS, "BindArgsTypeError"),
    before(
        "torch/_dynamo/symbolic_convert.py:InliningInstructionTranslator.build_inline_tracer",
        'gb_type="failed to bind arguments',
        """
        if acts(parent.output.root_tx.one_graph and "argument" in str(e)):
            exc.raise_observed_exception(TypeError, parent, args=[str(e)])
        """,
    ),
)

fix(
    "compile_staticmethod_object",
    "Compiling a `staticmethod` object compiles its function.",
    unless("torch/_dynamo/eval_frame.py:_TorchDynamoContext.__call__", "staticmethod"),
    first(
        "torch/_dynamo/eval_frame.py:_TorchDynamoContext.__call__",
        """
        if acts(isinstance(fn, staticmethod)):
            return staticmethod(self(fn.__func__))
        """,
    ),
)

fix(
    "annotations_shared_between_calls",
    "Each function that compiled code returns gets its own `__annotations__`.",
    needs(_NESTED, "if self.annotations is not None"),
    first(
        f"{_FUNCTIONS}:_create_nested_fn",
        """
        if type(annotations) is dict:
            acts()
            annotations = dict(annotations)
        """,
    ),
)

fix(
    "partial_subclass_call_ignored",
    "A subclass of `functools.partial` with its own `__call__` is traced as an ordinary object.",
    replace(
        _WRAP,
        "isinstance(value, functools.partial)",
        """
        isinstance(value, functools.partial) and not acts(
            type(value).__call__ is not functools.partial.__call__
        )
        """,
    ),
)

fix(
    "partial_identity",
    "`is` gives true for one `functools.partial` that is reached by two names.",
    LATE_GUARDS,
    before(
        _WRAP,
        'func_src = AttrSource(self.get_source(), "func")',
        'vars(self.tx.output).setdefault("partials", {})[self.source] = value',
    ),
    first(
        "torch/_dynamo/variables/builtin.py:BuiltinVariable.call_function",
        f"""
        if self.fn in (operator.is_, operator.is_not) and len(args) == 2:
            if all(isinstance(arg, variables.FunctoolsPartialVariable) for arg in args):
                sources = [arg.source for arg in args]
                left, right = map(getattr(tx.output, "partials", {{}}).get, sources)
                if acts(left is not None and left is right):
                    {RECOMPILE_IF}("two partials", operator.is_not, *sources)
                    return ConstantVariable.create(self.fn is operator.is_)
        """,
    ),
)

fix(
    "vars_of_partial",
    "`vars` of an object whose `__dict__` Dynamo does not model breaks the graph.",
    unless("torch/_dynamo/variables/builtin.py:BuiltinVariable.call_vars", "NotImplementedError"),
    needs("torch/_dynamo/variables/builtin.py:BuiltinVariable.call_vars", "no_keywords("),
    replace(
        "torch/_dynamo/variables/builtin.py:BuiltinVariable.call_vars",
        "except ObservedAttributeError:",
        """
        except NotImplementedError:
            acts()
            unimplemented(
                gb_type="vars() of an unsupported object",
                context=str(args[0]),
                explanation="Dynamo does not model the __dict__ of this object.",
                hints=[],
            )
        except ObservedAttributeError:
        """,
    ),
    declines=True,
)
