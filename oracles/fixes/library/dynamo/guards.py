"""Fixes for Dynamo's guards, which decide when compiled code is reused. torch 2.9 to 2.16.

Most add a late guard: a Python predicate that runs once the ordinary guards have passed. Such a
fix acts only when its predicate turns away a call for which torch would have reused the code.
"""

from oracles.fixes.fix import add, after, before, first, fix, needs, one_of, replace, unless

_GUARDS = "torch/_dynamo/guards.py"
_VARIABLES = "torch/_dynamo/variables"
_BUILDER = f"{_VARIABLES}/builder.py:VariableBuilder"
_OBJECT = f"{_VARIABLES}/user_defined.py:UserDefinedObjectVariable"
_CLASS = f"{_VARIABLES}/user_defined.py:UserDefinedClassVariable"
_FUNCTIONS = f"{_VARIABLES}/functions.py"

LATE_GUARDS = one_of(
    [
        needs("torch/_guards.py", "_name_template"),
        needs(f"{_GUARDS}:GuardBuilder", "already_added_code_parts"),
        add(
            _GUARDS,
            """
            def recompile_if(reason, changed, *sources):
                \"""Guard that `changed`, given the values of the sources, stays false.\"""
                from .source import GlobalStateSource

                def LATE_CHECK(builder, guard):
                    try:
                        arguments = ", ".join(source.name for source in sources)
                    except NotImplementedError:  # a placeholder source has no name
                        return
                    code, label = f"not ___changed({arguments})", f"{reason}: {arguments}"
                    names = {**_get_closure_vars(), "___changed": changed}
                    if label in builder.already_added_code_parts:
                        return
                    builder.already_added_code_parts.add(label)
                    try:
                        holds = eval(code, {**builder.scope, **names})
                    except Exception:  # not every source can be read from the frame
                        return
                    if holds:
                        builder.add_python_lambda_leaf_guard_to_root([code], [label], names)

                if all(source and not is_from_skip_guard_source(source) for source in sources):
                    install_guard(Guard(GlobalStateSource(), LATE_CHECK))
            """,
        ),
    ]
)
RECOMPILE_IF = "torch._dynamo.guards.recompile_if"

fix(
    "lists_become_aliased",
    """Code that writes to an object is not reused when that object has become the same as another
    input, from which it was distinct in the trace.""",
    LATE_GUARDS,
    first(
        "torch/_dynamo/side_effects.py:SideEffects.codegen_update_mutated",
        """
        from .guards import recompile_if

        by_type = collections.defaultdict(dict)
        for value in self.keepalive:
            var = self.id_to_variable.get(id(value))
            if var is None or isinstance(value, (torch.Tensor, type, type(torch))):
                continue
            if var.source and isinstance(
                var.mutation_type, (AttributeMutationExisting, ValueMutationExisting)
            ):
                if not torch._dynamo.source.is_from_skip_guard_source(var.source):
                    by_type[type(value)][var.source] = self.is_modified(var)
        for written in by_type.values():
            if len(written) > 1 and any(written.values()):

                def merged(*values, flags=tuple(written.values())):
                    uses = collections.Counter(map(id, values))
                    return acts(any(uses[id(v)] > 1 for v, flag in zip(values, flags) if flag))

                recompile_if("a written object is now also another input", merged, *written)
        """,
    ),
)

fix(
    "objects_become_aliased",
    "Code in which `is` told two inputs apart is not reused when they are one object.",
    LATE_GUARDS,
    first(
        f"{_VARIABLES}/builtin.py:BuiltinVariable.call_function",
        f"""
        if self.fn in (operator.is_, operator.is_not) and len(args) == 2:
            tracked = tx.output.side_effects.id_to_variable.values()
            if all(arg.source for arg in args) and args[0].realize() is not args[1].realize():
                if all(any(var is arg.realize() for var in tracked) for arg in args):
                    sources = (arg.source for arg in args)
                    {RECOMPILE_IF}("same object", lambda a, b: acts(a is b), *sources)
        """,
    ),
)

fix(
    "global_argument_alias_unguarded",
    """Code traced while an argument and a global were one object is not reused when they are
    two.""",
    LATE_GUARDS,
    one_of(
        *(
            after(
                f"{_BUILDER}.{method}",
                "dup_guard = make_dupe_guard(",
                f"""
                if dup_guard is None and self.source != {known}.source:
                    sources = self.source, {known}.source
                    {RECOMPILE_IF}("now distinct", lambda a, b: acts(a is not b), *sources)
                """,
            )
            for method, known in [
                ("_reuse_tracked_variable", "result"),
                ("_call_impl", "side_effect_result"),
                ("__call__", "side_effect_result"),
            ]
        )
    ),
)

fix(
    "getenv_changes",
    "`os.environ` is guarded also when a function of the standard library reads it.",
    before(
        "torch/_dynamo/symbolic_convert.py"
        ":InliningInstructionTranslator.get_globals_source_and_value",
        "if is_stdlib(fglobals_value)",
        """
        import os

        if acts(fglobals_value is os and name in ("environ", "environb")):
            return fglobals_value, fglobals_vt, global_source
        """,
    ),
)

fix(
    "method_of_new_object_unguarded",
    """A method or property of an object that compiled code builds is guarded through its class,
    so rebinding or overriding it is noticed, as is a change to what a method captures.""",
    LATE_GUARDS,
    add(
        _OBJECT,
        f"""
        def guard_class_member(self, tx, name):
            if self.source or not self.cls_source:
                return

            def look_up(cls):
                return next((vars(c)[name] for c in cls.__mro__ if name in vars(c)), None)

            member = look_up(type(self.value))
            if isinstance(member, (types.FunctionType, staticmethod, classmethod, property)):
                {RECOMPILE_IF}(
                    f"{{name}} was rebound",
                    lambda cls: acts(look_up(cls) is not member),
                    self.cls_source,
                )
            if inspect.isfunction(member) and member.__closure__:
                self.track_captured(tx, member, AttrSource(self.cls_source, name))
        """,
    ),
    add(
        _OBJECT,
        """
        def track_captured(self, tx, method, source):
            from ..source import CellContentsSource, ClosureSource

            code, effects = method.__code__, tx.output.side_effects
            if code.co_filename == "<string>" or torch._dynamo.trace_rules.check(method):
                return
            for index, (name, cell) in enumerate(zip(code.co_freevars, method.__closure__)):
                if acts(name != "__class__" and cell not in effects and cell != types.CellType()):
                    place = GetItemSource(ClosureSource(source), index)
                    inside = CellContentsSource(place, "cell_contents", freevar_name=name)
                    contents = variables.LazyVariableTracker.create(cell.cell_contents, inside)
                    effects.track_cell_existing(place, cell, contents)
        """,
    ),
    first(f"{_OBJECT}.call_method", "self.guard_class_member(tx, name)"),
    one_of(
        [
            first(f"{_OBJECT}.resolve_type_attr", "self.guard_class_member(tx, name)"),
            first(f"{_OBJECT}.resolve_data_descriptor", "self.guard_class_member(tx, name)"),
        ],
        first(f"{_OBJECT}.var_getattr", "self.guard_class_member(tx, name)"),
    ),
)

fix(
    "class_attribute_rebound",
    "A number or other literal that is read from a class is guarded.",
    LATE_GUARDS,
    before(
        f"{_CLASS}.var_getattr",
        "return ConstantVariable.create(obj)",
        f"""
        if not name.startswith("__"):

            def rebound(cls, traced=repr(obj)):
                now = inspect.getattr_static(cls, name, None)
                return acts(type(now) is not type(obj) or repr(now) != traced)

            {RECOMPILE_IF}(f"{{name}} was rebound", rebound, self.source)
        """,
    ),
)

fix(
    "cached_property_hasattr_guard",
    "The guard for `hasattr` does not run a `cached_property`, which would fill its cache.",
    one_of(
        *(
            before(
                f"{_GUARDS}:GuardBuilder.HASATTR",
                f"val = hasattr(self.get({owner})",
                f"""
                member = inspect.getattr_static(type(self.get({owner})), attr, None)
                if acts(isinstance(member, functools.cached_property)):
                    return
                """,
            )
            for owner in ["guard", "base_source", "base"]
        )
    ),
)

_GUARD_MISSING = f"""
def appeared(obj, missing=object()):
    found = inspect.getattr_static(obj, name, missing)
    if isinstance(found, types.MemberDescriptorType):
        return acts(hasattr(obj, name))
    return acts(found is not missing)

written = tx.output.side_effects.has_pending_mutation_of_attr(self, name)
if not written and not hasattr(type(self.value), "__getattr__"):
    {RECOMPILE_IF}(f"{{name}} has appeared", appeared, self.source or self.cls_source)
"""

fix(
    "caught_missing_attribute_unguarded",
    "Code traced while reading an attribute raised `AttributeError` guards that it stays missing.",
    LATE_GUARDS,
    one_of(
        before(f"{_OBJECT}.generic_getattr", "object has no attribute '{name}'", _GUARD_MISSING),
        before(f"{_OBJECT}.var_getattr", "subobj = NO_SUCH_SUBOBJ", _GUARD_MISSING),
    ),
)

_MODULE = f"{_VARIABLES}/misc.py:PythonModuleVariable"
_GUARD_MODULE_ATTRIBUTE = f"""
if not self.is_torch and not hasattr(self.value, name):
    {RECOMPILE_IF}(f"{{name}} has appeared", lambda m: acts(name in vars(m)), self.source)
"""

fix(
    "module_attribute_appears",
    "Code that found no such attribute in a Python module guards that it stays missing.",
    LATE_GUARDS,
    one_of(
        first(f"{_MODULE}.tp_getattro_impl", _GUARD_MODULE_ATTRIBUTE),
        [
            first(f"{_MODULE}.var_getattr", _GUARD_MODULE_ATTRIBUTE),
            first(f"{_MODULE}.call_obj_hasattr", _GUARD_MODULE_ATTRIBUTE),
        ],
    ),
)

_GUARD_FUNCTION_ATTRIBUTE = f"""
if isinstance(self, UserFunctionVariable) and not name.startswith("__"):
    had = hasattr(self.fn, name)
    {RECOMPILE_IF}(
        f"{{name}} came or went", lambda fn: acts(hasattr(fn, name) != had), self.source
    )
"""

fix(
    "function_attribute_appears",
    "Whether a function has an attribute is guarded, for `hasattr` and `getattr` with a default.",
    LATE_GUARDS,
    one_of(
        first(f"{_FUNCTIONS}:UserFunctionVariable.call_obj_hasattr", _GUARD_FUNCTION_ATTRIBUTE),
        first(f"{_FUNCTIONS}:BaseUserFunctionVariable.call_obj_hasattr", _GUARD_FUNCTION_ATTRIBUTE),
    ),
)

fix(
    "builtin_shadowed_later",
    "Code that read a builtin is not reused once a global of that name hides it.",
    LATE_GUARDS,
    first(
        "torch/_dynamo/symbolic_convert.py:InstructionTranslatorBase.load_builtin",
        f"""
        name, scope = inst.argval, self.f_globals
        if scope is self.output.global_scope and name not in scope:
            {RECOMPILE_IF}(f"{{name}} is now a global", lambda: acts(name in scope))
        """,
    ),
)

fix(
    "param_dtype_in_place",
    """A parameter that is converted in place is noticed, although the unchanged tag of its module's
    dict lets Dynamo skip the ordinary guard.""",
    LATE_GUARDS,
    needs("torch/_dynamo/config.py", "use_recursive_dict_tags_for_guards = True"),
    first(
        f"{_BUILDER}.wrap_tensor",
        f"""
        if type(value) is torch.nn.Parameter:
            kind = operator.attrgetter("dtype", "device")
            with torch._C.DisableTorchFunction():
                traced = kind(value)

            def converted(parameter):
                with torch._C.DisableTorchFunction():
                    return acts(kind(parameter) != traced)

            {RECOMPILE_IF}("converted", converted, self.source)
        """,
    ),
)

fix(
    "counting_function_mode",
    "Guards are built without running the user's torch-function modes, which may have state.",
    unless(f"{_GUARDS}:CheckFunctionManager", "DisableTorchFunction"),
    replace(
        f"{_GUARDS}:CheckFunctionManager.build_guards",
        "guard.create(builder)",
        """
        modes = torch.overrides._get_current_function_mode_stack()
        if acts(any(not type(mode).__module__.startswith("torch.") for mode in modes)):
            with torch._C.DisableTorchFunction():
                guard.create(builder)
        else:
            guard.create(builder)
        """,
    ),
)

_GUARD_DIGITS = """
if CONDITION:
    names = {**_get_closure_vars(), "___differs": lambda now: acts(repr(now) != repr(val))}
    check = [f"not ___differs({ref})"]
    self.add_python_lambda_leaf_guard_to_root(check, check, names)
"""

fix(
    "negative_zero_argument",
    "The guard on a float tells 0.0 from -0.0.",
    needs("torch/_guards.py", "_name_template"),
    unless("torch/_dynamo/utils.py:constants_identical"),
    after(
        f"{_GUARDS}:GuardBuilder.EQUALS_MATCH",
        "val = self.get(guard)",
        _GUARD_DIGITS.replace("CONDITION", "type(val) is float and val == 0"),
    ),
)

fix(
    "complex_nan_argument",
    "The guard on a complex number with a NaN part checks the other part too.",
    needs(f"{_GUARDS}:GuardBuilder.EQUALS_MATCH", "is_opaque_value_type"),  # gone with the bug
    after(
        f"{_GUARDS}:GuardBuilder.EQUALS_MATCH",
        "val = self.get(guard)",
        _GUARD_DIGITS.replace("CONDITION", "type(val) is complex and val != val"),
    ),
)

fix(
    "dynamic_negative_zero",
    "A float input of -0.0 stays a constant, as NaN does, since sympy has no negative zero.",
    before(
        f"{_BUILDER}.wrap_symfloat",
        "wrapped_value = torch.tensor(",
        """
        if acts(value == 0 and math.copysign(1, value) < 0):
            self.install_guards(GuardBuilder.CONSTANT_MATCH)
            return ConstantVariable.create(value, source=self.source)
        """,
    ),
)
