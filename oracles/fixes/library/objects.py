"""Fixes for how Dynamo models objects, classes and their attributes. torch 2.9 to 2.16."""

from oracles.fixes.fix import add, before, first, fix, needs, one_of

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
