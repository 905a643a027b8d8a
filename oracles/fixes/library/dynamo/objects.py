"""Fixes for how Dynamo models objects, classes and their attributes. torch 2.9 to 2.16."""

from oracles.fixes.fix import add, before, first, fix, needs, one_of, unless
from oracles.fixes.library.dynamo.guards import LATE_GUARDS

_VARIABLES = "torch/_dynamo/variables"
_OBJECT = f"{_VARIABLES}/user_defined.py:UserDefinedObjectVariable"
_MANAGER = f"{_VARIABLES}/ctx_manager.py:GenericContextWrappingVariable"
_PROTOCOL = f"{_VARIABLES}/object_protocol.py"
_TENSOR = f"{_VARIABLES}/tensor.py:TensorVariable"

fix(
    "class_write_unseen_by_instance",
    "Reading an attribute through an instance sees what compiled code has written to its class.",
    before(
        f"{_OBJECT}.generic_getattr",
        "if type_attr is not NO_SUCH_SUBOBJ:",
        """
        written = {
            id(var.value): values[name]
            for var, values in tx.output.side_effects.store_attr_mutations.items()
            if name in values and isinstance(var, UserDefinedClassVariable)
        }
        for cls in type(self.value).__mro__ if written else ():
            value = written.get(id(cls))
            if value is not None and acts(not isinstance(value, variables.DeletedVariable)):
                if issubclass(value.python_type(), (types.FunctionType, staticmethod, classmethod)):
                    return value.tp_descr_get_impl(tx, self, self.tp_getattro_impl(tx, "__class__"))
                return value
            if name in vars(cls):
                break
        """,
    ),
)

fix(
    "context_manager_closure_write_lost",
    """`__enter__` and `__exit__` of a context manager that compiled code builds are reached through
    its class, so that writes to what they capture are replayed.""",
    add(
        _MANAGER,
        """
        def capturing_method(self, name):
            method = inspect.getattr_static(type(self.cm_obj), name, None)
            if self.source is None and self.cls_source and inspect.isfunction(method):
                if acts(set(method.__code__.co_freevars) - {"__class__"}):
                    source = AttrSource(self.cls_source, name)
                    return variables.UserFunctionVariable.create_with_source(method, source)
            return None
        """,
    ),
    first(
        f"{_MANAGER}.enter",
        """
        if method := self.capturing_method("__enter__"):
            return method.call_function(tx, [self], {})
        """,
    ),
    first(
        f"{_MANAGER}.exit",
        """
        if method := self.capturing_method("__exit__"):
            result = method.call_function(tx, [self, *args], {})
            tx.active_generic_context_managers.pop()
            return result
        """,
    ),
)

fix(
    "copy_drops_slots",
    "Copying an object copies the values of its `__slots__` too.",
    before(
        "torch/_dynamo/polyfills/copy.py:reduce_ex_user_defined_object",
        "return (func, newargs",
        """
        if hasattr(cls, "__slots__") and getattr(cls, "__getstate__", None) is default_getstate:
            slots = {}
            for base in cls.__mro__:
                names = getattr(base, "__slots__", ())
                for name in (names,) if isinstance(names, str) else names:
                    if name.startswith("__") and not name.endswith("__"):
                        name = "_" + base.__name__.lstrip("_") + name
                    if name not in ("__dict__", "__weakref__") and hasattr(obj, name):
                        slots[name] = getattr(obj, name)
            if slots:
                acts()
                state = (state, slots)
        """,
    ),
)

_RAISE_IF_LACKING = """
if obj.source is None and type(obj) is variables.TensorVariable and acts(obj.lacks(tx, name)):
    message = f"'Tensor' object has no attribute '{name}'"
    raise_observed_exception(AttributeError, tx, args=[message])
"""

fix(
    "missing_attr_on_computed_tensor",
    "Reading a missing attribute of a computed tensor raises `AttributeError` during the trace.",
    needs("torch/_dynamo/exc.py:unimplemented", "gb_type"),
    add(
        _TENSOR,
        """
        def lacks(self, tx, name):
            if self.source or self.class_type is not torch.Tensor or hasattr(torch.Tensor, name):
                return False
            # An operator may return its operand, which can have attributes of its own.
            effects = tx.output.side_effects
            owners = [var for var in effects.id_to_variable.values() if var.source]
            owners += [var for var, names in effects.store_attr_mutations.items() if name in names]
            fake = self.proxy.node.meta.get("example_value")
            return not any(
                var.proxy.node.meta.get("example_value") is fake
                for var in owners
                if issubclass(type(var), TensorVariable)
            )
        """,
    ),
    first(
        f"{_TENSOR}.call_obj_hasattr",
        """
        if type(self) is TensorVariable and self.lacks(tx, name):
            return ConstantVariable.create(False)
        """,
    ),
    one_of(
        *(
            before(place, "source = obj.source and AttrSource(", _RAISE_IF_LACKING)
            for place in [
                f"{_PROTOCOL}:generic_getattr",
                f"{_VARIABLES}/builtin.py:BuiltinVariable.call_getattr",
            ]
        )
    ),
)

_GUARD_DELETED = """
from ..guards import recompile_if

if OBJ.source and isinstance(OBJ, variables.UserDefinedObjectVariable):
    if NAME not in getattr(OBJ.value, "__dict__", [NAME]):
        recompile_if(f"has {NAME}", lambda now: acts(NAME in vars(now)), OBJ.source)
"""

fix(
    "failed_delete_unguarded",
    "Code traced while `del` raised `AttributeError` guards that the attribute stays missing.",
    LATE_GUARDS,
    one_of(
        before(
            f"{_PROTOCOL}:object_generic_setattr_str",
            "if se.has_pending_mutation_of_attr(",
            _GUARD_DELETED.replace("OBJ", "obj").replace("NAME", "name"),
        ),
        before(
            f"{_OBJECT}.method_setattr_standard",
            "if not dict_vt.contains(name_str)",
            _GUARD_DELETED.replace("OBJ", "self").replace("NAME", "name_str"),
        ),
    ),
)

fix(
    "submodule_shadowed",
    "Reading a submodule, parameter or buffer guards that no plain attribute hides it.",
    LATE_GUARDS,
    unless(_OBJECT, "install_not_in_instance_dict_guard"),
    first(
        f"{_VARIABLES}/nn_module.py:UnspecializedNNModuleVariable.manually_trace_nn_module_getattr",
        """
        from ..guards import recompile_if

        if name not in vars(self.value):
            recompile_if(f"{name} is hidden", lambda now: acts(name in vars(now)), self.source)
        """,
    ),
)

fix(
    "metaclass_attribute_stale",
    "A plain attribute of a metaclass is guarded like one of the class.",
    before(
        f"{_VARIABLES}/user_defined.py:UserDefinedClassVariable.tp_getattro_impl",
        "return variables.GetAttrVariable(self, name, type(meta_attr)",
        """
        if acts(source is not None and not hasattr(type(meta_attr), "__get__")):
            return VariableTracker.build(tx, meta_attr, source)
        """,
    ),
)

fix(
    "getattribute_calls_getattr",
    "An explicit `object.__getattribute__` raises `AttributeError` without trying `__getattr__`.",
    needs(f"{_OBJECT}.call_base_method"),
    before(
        f"{_VARIABLES}/base.py:_wrap_getattro",
        "return func(self, tx, name)",
        """
        if isinstance(self, variables.UserDefinedObjectVariable):
            self._without_fallback = name
            try:
                return func(self, tx, name)
            finally:
                vars(self).pop("_without_fallback", None)
        """,
    ),
    first(
        f"{_OBJECT}.call_getattr_fallback",
        """
        explicit = getattr(self, "_without_fallback", None) == name
        if acts(explicit and hasattr(type(self.value), "__getattr__")):
            message = f"'{type(self.value).__name__}' object has no attribute '{name}'"
            raise_observed_exception(AttributeError, tx, args=[message])
        """,
    ),
)

fix(
    "float_of_index_object",
    "`float` of an object that has only `__index__` gives a float.",
    before(
        f"{_PROTOCOL}:pynumber_float",
        "return obj.nb_index_impl(tx)",
        """
        acts()
        return pynumber_float(tx, obj.nb_index_impl(tx))
        """,
    ),
)

fix(
    "custom_format_deferred",
    "An f-string calls an object's own `__format__` at once, not when the outputs are rebuilt.",
    needs(
        "torch/_dynamo/symbolic_convert.py:InstructionTranslatorBase._format_value", "generic_str"
    ),
    before(
        "torch/_dynamo/symbolic_convert.py:InstructionTranslatorBase._format_value",
        "fmt_var = ",
        """
        if isinstance(value, UserDefinedObjectVariable) and not value.is_python_constant():
            if acts(inspect.isfunction(type(value.value).__format__)):
                self.push(value.call_method(self, "__format__", [fmt_spec], {}))
                return
        """,
    ),
)

fix(
    "builtin_function_dict",
    "Reading `__dict__` of a builtin function raises an `AttributeError` that code can catch.",
    first(
        f"{_VARIABLES}/builtin.py:TypeVariable._type_get_dict",
        """
        if acts(not hasattr(self.as_python_constant(), "__dict__")):
            message = f"'{self.python_type_name()}' object has no attribute '__dict__'"
            raise_observed_exception(AttributeError, tx, args=[message])
        """,
    ),
)

fix(
    "missing_attr_on_builtin_type",
    "Reading a missing attribute of a builtin raises `AttributeError` during the trace.",
    needs("torch/_dynamo/exc.py:unimplemented", "gb_type"),
    one_of(
        *(
            before(
                f"{_VARIABLES}/builtin.py:BuiltinVariable.{method}",
                "if self.fn is object:",
                """
                if acts(self.fn is not object and not hasattr(self.fn, name)):
                    try:
                        getattr(self.fn, name)
                    except AttributeError as error:
                        raise_observed_exception(AttributeError, tx, args=[str(error)])
                """,
            )
            for method in ["tp_getattro_impl", "var_getattr"]
        )
    ),
)

_BUILTIN = f"{_VARIABLES}/builtin.py"
fix(
    "not_implemented_is_result",
    """An operator on plain objects tries the reflected method as Python does, and raises
    `TypeError` if no method gives a result.""",
    unless(_PROTOCOL, "def binary_op1("),
    add(
        _BUILTIN,
        """
        def _apply_operator(tx, a, b, forward, reverse):
            '''The result, or None unless each operand is a number or has only Python methods.'''
            attempts, kinds = [], []
            for operand, name, other in (a, forward, b), (b, reverse, a):
                if type(operand.realize()) is variables.UserDefinedObjectVariable:
                    kinds.append(type(operand.value))
                    method = inspect.getattr_static(kinds[-1], name, None)
                    if isinstance(method, types.FunctionType):
                        attempts.append((operand, name, other))
                    elif hasattr(kinds[-1], name) and name not in ("__or__", "__ror__"):
                        return None
                elif not isinstance(operand, ConstantVariable):
                    return None
                elif not isinstance(operand.value, (int, float)):
                    return None
            if not attempts:
                return None
            if len(kinds) == 2 and kinds[0] is kinds[1]:
                attempts = [attempt for attempt in attempts if attempt[1] == forward]
            elif len(attempts) == 2 and issubclass(kinds[1], kinds[0]):
                if acts(getattr(kinds[1], reverse) is not getattr(kinds[0], reverse, None)):
                    attempts.reverse()
            for operand, name, other in attempts:
                acts(name == reverse and len(kinds) == 2)
                result = operand.call_method(tx, name, [other], {})
                if not (isinstance(result, ConstantVariable) and result.value is NotImplemented):
                    return result
            acts()
            raise_observed_exception(TypeError, tx)
        """,
    ),
    first(
        f"{_BUILTIN}:BuiltinVariable._binop_handlers.user_defined_handler",
        """
        if (result := _apply_operator(tx, a, b, forward_name, reverse_name)) is not None:
            return result
        """,
    ),
)

_FUNCTIONS = f"{_VARIABLES}/functions.py"
fix(
    "partial_attributes_missing",
    "A `functools.partial` has its own attributes, and `__doc__` and `__module__`.",
    needs(f"{_FUNCTIONS}:FunctoolsPartialVariable", "self.fake_value"),
    needs("torch/_guards.py", "_name_template"),
    before(
        f"{_FUNCTIONS}:FunctoolsPartialVariable.var_getattr",
        "raise_observed_exception(AttributeError, tx)",
        """
        value = self.fake_value
        if self.source:
            scope = {"L": tx.output.local_scope, "G": tx.output.global_scope}
            try:
                value = eval(self.source.name, scope | torch._dynamo.guards._get_closure_vars())
            except Exception:  # not every source can be read from the frame
                source = None
        if acts(name in vars(value) or name in ("__doc__", "__module__") and hasattr(value, name)):
            return VariableTracker.build(tx, getattr(value, name), source)
        """,
    ),
)

fix(
    "missing_attr_on_nested_function",
    "Reading a missing attribute of a function defined during the trace raises `AttributeError`.",
    first(
        f"{_FUNCTIONS}:NestedUserFunctionVariable.const_getattr",
        """
        holder, effects = self, tx.output.side_effects
        while type(holder) is NestedUserFunctionVariable and not name.startswith("__"):
            if effects.has_pending_mutation_of_attr(holder, name):
                break
            holder = holder.wrapped_fn and holder.wrapped_fn.realize()
            plain = type(holder) is UserFunctionVariable
            if plain and effects.has_pending_mutation_of_attr(holder, name):
                break
            if acts(holder is None or plain and not hasattr(holder.fn, name)):
                if plain:
                    holder.call_obj_hasattr(tx, name)  # For its guard.
                raise_observed_exception(AttributeError, tx)
        """,
    ),
    unless(_PROTOCOL),
)

fix(
    "closure_hides_function_attributes",
    """A function defined during the trace has the attributes of every function, whatever its
    closure holds.""",
    unless(_PROTOCOL),
    needs(f"{_FUNCTIONS}:NestedUserFunctionVariable", "def is_python_constant"),
    first(
        f"{_FUNCTIONS}:NestedUserFunctionVariable.call_obj_hasattr",
        """
        if name not in ("__name__", "__code__", "__defaults__") and hasattr(identity, name):
            if acts(not self.is_python_constant()):
                return ConstantVariable.create(True)
        """,
    ),
)
