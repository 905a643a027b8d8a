"""Fixes for how Dynamo models lists, dicts and other containers. torch 2.9 to 2.16."""

from oracles.fixes.fix import OneOf, after, before, first, fix, needs, one_of, replace
from oracles.fixes.library.dynamo.guards import LATE_GUARDS, RECOMPILE_IF

_VARIABLES = "torch/_dynamo/variables"
_LISTS = f"{_VARIABLES}/lists.py"
_DICTS = f"{_VARIABLES}/dicts.py"
_USER = f"{_VARIABLES}/user_defined.py"
_OBJECT = f"{_USER}:UserDefinedObjectVariable"
_GUARDS = "torch/_dynamo/guards.py"
_EFFECTS = "torch/_dynamo/side_effects.py"
_CAN_BREAK = needs("torch/_dynamo/exc.py:unimplemented", "gb_type")

fix(
    "defaultdict_copy_stale",
    "Copying a `defaultdict` guards its keys, as copying a dict does.",
    before(
        f"{_USER}:DefaultDictVariable._copy",
        "new_dd.items.update(",
        """
        if acts(self.source is not None):
            self.install_dict_keys_match_guard()
        """,
    ),
)

fix(
    "list_of_dict_stale",
    "Making or extending a list from a dict guards the dict's keys and their order.",
    one_of(
        *(
            before(
                f"{_LISTS}:{place}",
                "[item.vt for item in args[0].items]",
                """
                if acts(isinstance(args[0], ConstDictVariable) and args[0].source is not None):
                    args[0].tp_iter_impl(tx)  # for the guards that iteration installs
                """,
            )
            for place in ["BaseListVariable.list_extend", "CommonListMethodsVariable.call_method"]
        )
    ),
)

fix(
    "instance_dict_keys_unguarded",
    "The names that code finds, or does not find, in an object's `__dict__` are guarded.",
    LATE_GUARDS,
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
            {RECOMPILE_IF}(
                f"{{key}} came or went", lambda obj: acts((key in vars(obj)) != had), self.source
            )
            """,
        ),
    ),
)

fix(
    "dict_get_key_removed",
    "`dict.get` guards that a key which it found is still there.",
    LATE_GUARDS,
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

fix(
    "instance_dict_order",
    "An object's `__dict__` lists attributes that compiled code has added after the older ones.",
    after(
        f"{_DICTS}:SideEffectsProxyDict.__iter__",
        "d = self.side_effects_table()",
        """
        merged = {**self.item_dict, **d}
        if acts(list(merged) != list({**d, **self.item_dict})):
            for name, value in merged.items():
                if name not in d or not isinstance(value, variables.DeletedVariable):
                    yield Hasher(ConstantVariable.create(name))
            return
        """,
    ),
)

fix(
    "deque_subclass_name_error",
    "The code that replays writes to a deque subclass does not rely on the caller's imports.",
    *(
        replace(
            f"{_EFFECTS}:_manual_deque_update",
            f"collections.deque.{method}(",
            f"deque_from.__class__.{method}(",
        )
        for method in ["clear", "extend"]
    ),
    first(
        f"{_EFFECTS}:_codegen_user_defined_deque_mutation",
        """
        if ctx.codegen.tx.output.global_scope.get("collections") is not collections:
            acts()
        """,
    ),
)

fix(
    "deque_subclass_maxlen_lost",
    "An instance of a deque subclass that compiled code builds keeps its `maxlen`.",
    before(
        f"{_EFFECTS}:_manual_deque_update",
        "collections.deque.clear(",
        """
        if deque_to.maxlen != deque_from.maxlen:
            deque_from.__class__.__init__(deque_to, (), deque_from.maxlen)
        """,
    ),
    first(
        f"{_EFFECTS}:_codegen_user_defined_deque_mutation",
        """
        maxlen = (getattr(ctx.var, "_base_vt", None) or ctx.var).maxlen
        if maxlen.as_python_constant() != ctx.var.value.maxlen:
            acts()
        """,
    ),
)


def _break_if(condition: str, reason: str) -> str:
    return f"""
    if acts({condition}):
        unimplemented(
            gb_type="{reason}",
            context=str(self),
            explanation="Dynamo would treat the subclass as its base class.",
            hints=[],
        )
    """


def _break_at_method(base: str, method: str, condition: str = "") -> OneOf:
    """Break the graph where an instance of a subclass looks up a method of the base class."""
    code = _break_if(
        f'\n        name == "{method}"'
        f"\n        and isinstance(self.value, {base})"
        f"\n        and type(self.value).{method} is {base}.{method}{condition}\n    ",
        f"{method} of a container subclass",
    )
    return one_of(
        first(f"{_OBJECT}.resolve_type_attr", code), first(f"{_OBJECT}.var_getattr", code)
    )


fix(
    "deque_subclass_copy_type",
    "`copy` and `+` on a deque subclass break the graph, so that they build that subclass.",
    needs(f"{_USER}:UserDefinedDequeVariable"),
    _break_at_method("collections.deque", "copy"),
    first(
        f"{_LISTS}:DequeVariable.sq_concat_impl",
        _break_if("self.python_type() is not collections.deque", "+ on a deque subclass"),
    ),
    declines=True,
)

fix(
    "ordered_dict_subclass_copy_type",
    "`copy` on an `OrderedDict` subclass breaks the graph, so that it builds that subclass.",
    _CAN_BREAK,
    _break_at_method(
        "collections.OrderedDict",
        "copy",
        "\n        and type(self.value) is not collections.OrderedDict",
    ),
    declines=True,
)

fix(
    "ordered_dict_init_skips_setitem",
    """Filling or updating an `OrderedDict` subclass that has its own `__setitem__` breaks the
    graph, so that the method is called.""",
    _CAN_BREAK,
    first(
        f"{_USER}:UserDefinedClassVariable.call_function",
        _break_if(
            "\n        (args or kwargs)"
            "\n        and issubclass(self.value, collections.OrderedDict)"
            "\n        and inspect.isfunction(self.value.__setitem__)"
            "\n        and self.value.__init__ is collections.OrderedDict.__init__\n    ",
            "Filling an OrderedDict subclass",
        ),
    ),
    _break_at_method(
        "collections.OrderedDict",
        "update",
        "\n        and inspect.isfunction(type(self.value).__setitem__)",
    ),
    declines=True,
)

fix(
    "list_iterator_detached",
    "An iterator over an input list is rebuilt over that list, and so sees later changes to it.",
    one_of(
        *(
            first(
                f"{_LISTS}:{iterator}.reconstruct",
                """
                from ..bytecode_transformation import create_call_method

                effects = codegen.tx.output.side_effects
                for var in effects.id_to_variable.values():
                    if type(var) is ListVariable and var.items is self.items and var.source:
                        if acts(not self.is_exhausted and not effects.is_modified(var)):
                            codegen(var.source)
                            codegen.append_output(create_instruction("GET_ITER"))
                            codegen.dup_top()
                            codegen.load_method("__setstate__")
                            codegen.append_output(codegen.create_load_const(self.index))
                            codegen.extend_output(create_call_method(1))
                            codegen.pop_top()
                            return
                """,
            )
            for iterator in ["BaseListIteratorVariable", "ListIteratorVariable"]
        )
    ),
    needs(_LISTS, "self.is_exhausted"),
)

fix(
    "list_repeat_by_index_object",
    "Repeating a sequence specializes on a dynamic count that `__index__` returns.",
    *(
        after(
            f"{_VARIABLES}/object_protocol.py:{function}",
            "count = n.nb_index_impl(tx)",
            """
            if acts(isinstance(count, variables.SymNodeVariable)):
                count = VariableTracker.build(tx, count.evaluate_expr(tx.output))
            """,
        )
        for function in ["pysequence_repeat", "pysequence_inplace_repeat"]
    ),
)

fix(
    "nested_function_not_in_list",
    "`in` finds a function that compiled code has defined.",
    first(
        "torch/_dynamo/utils.py:iter_contains",
        """
        from . import variables

        if isinstance(search, variables.NestedUserFunctionVariable):
            items = list(items)
            if acts(any(item is search for item in items)):
                return variables.ConstantVariable.create(True)
        """,
    ),
)

fix(
    "namedtuple_replace_returned",
    "`_make` and `_replace` give a namedtuple that is rebuilt from its items when it is returned.",
    needs(f"{_LISTS}:NamedTupleVariable"),
    before(
        f"{_VARIABLES}/builtin.py:BuiltinVariable.call_method",
        "if isinstance(args[0], BuiltinVariable) and args[0].fn is tuple:",
        """
        cls = getattr(args[0], "value", None)
        if getattr(cls, "__bases__", None) == (tuple,) and hasattr(cls, "_field_defaults"):
            if acts(not args[0].source or isinstance(args[1], variables.IteratorVariable)):
                items = args[1].force_unpack_var_sequence(tx)
                if len(items) == len(cls._fields):
                    return args[0].call_function(tx, items, {})
                args = [args[0], variables.TupleVariable(items)]
        """,
    ),
)
