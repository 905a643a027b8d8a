"""Fixes for Dynamo's guards, which decide when compiled code is reused. torch 2.9 to 2.16.

Most add a late guard: a Python predicate that runs once the ordinary guards have passed. Such a
fix acts only when its predicate turns away a call for which torch would have reused the code.
"""

from oracles.fixes.fix import add, after, before, first, fix, needs, one_of

_GUARDS = "torch/_dynamo/guards.py"
_VARIABLES = "torch/_dynamo/variables"
_BUILDER = f"{_VARIABLES}/builder.py:VariableBuilder"
_DICTS = f"{_VARIABLES}/dicts.py"
_OBJECT = f"{_VARIABLES}/user_defined.py:UserDefinedObjectVariable"
_CLASS = f"{_VARIABLES}/user_defined.py:UserDefinedClassVariable"
_FUNCTIONS = f"{_VARIABLES}/functions.py"

_LATE_GUARDS = one_of(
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
                    arguments = ", ".join(source.name for source in sources)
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
_RECOMPILE_IF = "torch._dynamo.guards.recompile_if"

fix(
    "lists_become_aliased",
    """Code that writes to an object is not reused when that object has become the same as another
    input, from which it was distinct in the trace.""",
    _LATE_GUARDS,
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
    _LATE_GUARDS,
    first(
        f"{_VARIABLES}/builtin.py:BuiltinVariable.call_function",
        f"""
        if self.fn in (operator.is_, operator.is_not) and len(args) == 2:
            tracked = tx.output.side_effects.id_to_variable.values()
            if all(arg.source for arg in args) and args[0].realize() is not args[1].realize():
                if all(any(var is arg.realize() for var in tracked) for arg in args):
                    sources = (arg.source for arg in args)
                    {_RECOMPILE_IF}("same object", lambda a, b: acts(a is b), *sources)
        """,
    ),
)

fix(
    "global_argument_alias_unguarded",
    """Code traced while an argument and a global were one object is not reused when they are
    two.""",
    _LATE_GUARDS,
    one_of(
        *(
            after(
                f"{_BUILDER}.{method}",
                "dup_guard = make_dupe_guard(",
                f"""
                if dup_guard is None and self.source != {known}.source:
                    sources = self.source, {known}.source
                    {_RECOMPILE_IF}("now distinct", lambda a, b: acts(a is not b), *sources)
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
    so rebinding or overriding it is noticed.""",
    _LATE_GUARDS,
    add(
        _OBJECT,
        f"""
        def guard_member_of_new_object(self, name):
            if self.source or not self.cls_source:
                return

            def look_up(cls):
                return next((vars(c)[name] for c in cls.__mro__ if name in vars(c)), None)

            member = look_up(type(self.value))
            if isinstance(member, (types.FunctionType, staticmethod, classmethod, property)):
                {_RECOMPILE_IF}(
                    f"{{name}} was rebound",
                    lambda cls: acts(look_up(cls) is not member),
                    self.cls_source,
                )
        """,
    ),
    first(f"{_OBJECT}.call_method", "self.guard_member_of_new_object(name)"),
    one_of(
        [
            first(f"{_OBJECT}.resolve_type_attr", "self.guard_member_of_new_object(name)"),
            first(f"{_OBJECT}.resolve_data_descriptor", "self.guard_member_of_new_object(name)"),
        ],
        first(f"{_OBJECT}.var_getattr", "self.guard_member_of_new_object(name)"),
    ),
)

fix(
    "class_attribute_rebound",
    "A number or other literal that is read from a class is guarded.",
    _LATE_GUARDS,
    before(
        f"{_CLASS}.var_getattr",
        "return ConstantVariable.create(obj)",
        f"""
        if not name.startswith("__"):
            import copy

            def rebound(cls, traced=copy.deepcopy(obj)):
                now = inspect.getattr_static(cls, name, None)
                return acts(type(now) is not type(traced) or (now is not obj and now != traced))

            {_RECOMPILE_IF}(f"{{name}} was rebound", rebound, self.source)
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

if not tx.output.side_effects.has_pending_mutation_of_attr(self, name):
    {_RECOMPILE_IF}(f"{{name}} has appeared", appeared, self.source or self.cls_source)
"""

fix(
    "caught_missing_attribute_unguarded",
    "Code traced while reading an attribute raised `AttributeError` guards that it stays missing.",
    _LATE_GUARDS,
    one_of(
        before(f"{_OBJECT}.generic_getattr", "object has no attribute '{name}'", _GUARD_MISSING),
        before(f"{_OBJECT}.var_getattr", "subobj = NO_SUCH_SUBOBJ", _GUARD_MISSING),
    ),
)

_GUARD_FUNCTION_ATTRIBUTE = f"""
if isinstance(self, UserFunctionVariable) and not name.startswith("__"):
    had = hasattr(self.fn, name)
    {_RECOMPILE_IF}(
        f"{{name}} came or went", lambda fn: acts(hasattr(fn, name) != had), self.source
    )
"""

fix(
    "function_attribute_appears",
    "Whether a function has an attribute is guarded, for `hasattr` and `getattr` with a default.",
    _LATE_GUARDS,
    one_of(
        first(f"{_FUNCTIONS}:UserFunctionVariable.call_obj_hasattr", _GUARD_FUNCTION_ATTRIBUTE),
        first(f"{_FUNCTIONS}:BaseUserFunctionVariable.call_obj_hasattr", _GUARD_FUNCTION_ATTRIBUTE),
    ),
)

fix(
    "instance_dict_keys_unguarded",
    "The names that code finds, or does not find, in an object's `__dict__` are guarded.",
    _LATE_GUARDS,
    one_of(
        *(
            [
                needs(f"{_DICTS}:DunderDictVariable.install_dict_contains_guard", parameter),
                first(
                    f"{_DICTS}:DunderDictVariable.install_dict_keys_match_guard",
                    """
                    from ..guards import recompile_if

                    names = list(self.items.item_dict)
                    recompile_if("other names", lambda now: acts(list(now) != names), self.source)
                    """,
                ),
                first(
                    f"{_DICTS}:DunderDictVariable.install_dict_contains_guard",
                    f"""
                    from ..guards import recompile_if

                    if {key}.is_python_constant():
                        name = {key}.as_python_constant()
                        had = name in self.items.item_dict
                        recompile_if(
                            f"has {{name}}", lambda d: acts((name in d) != had), self.source
                        )
                    """,
                ),
            ]
            for parameter, key in [("key:", "key.vt"), ("args:", "args[0]")]
        ),
        before(
            f"{_OBJECT}.has_key_in_generic_dict",
            "return key in self.value.__dict__",
            f"""
            had = key in self.value.__dict__
            {_RECOMPILE_IF}(
                f"{{key}} came or went", lambda obj: acts((key in vars(obj)) != had), self.source
            )
            """,
        ),
    ),
)

fix(
    "dict_get_key_removed",
    "`dict.get` guards that a key which it found is still there.",
    _LATE_GUARDS,
    after(
        f"{_DICTS}:ConstDictVariable.dict_get",
        "value = self.items.get(key)",
        """
        from ..guards import recompile_if

        if value is not None and self.source and args[0].is_python_constant():
            found = args[0].as_python_constant()
            if not tx.output.side_effects.is_modified(self) and value.source:
                recompile_if(f"no {found!r}", lambda d: acts(found not in d), self.source)
        """,
    ),
)

fix(
    "ordered_dict_views_stale",
    """Where the order of an `OrderedDict` matters, its own order is guarded, which `move_to_end`
    changes, and not only that of the dict beneath.""",
    needs("torch/_guards.py", "_name_template"),
    before(
        f"{_GUARDS}:GuardBuilder.DICT_KEYS_MATCH",
        "self.guard_on_dict_keys_and_order(",
        """
        if isinstance(value, collections.OrderedDict) and len(value) > 1:

            def order(mapping):
                places = {id(key): place for place, key in enumerate(dict.keys(mapping))}
                return [places.get(id(key)) for key in collections.OrderedDict.keys(mapping)]

            traced = order(value)
            names = {**_get_closure_vars(), "___moved": lambda now: acts(order(now) != traced)}
            check = [f"not ___moved({ref})"]
            self.add_python_lambda_leaf_guard_to_root(check, check, names)
        """,
    ),
)
