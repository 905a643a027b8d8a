"""Fixes for how Dynamo follows tensors and their fake values. torch 2.11 to 2.16."""

from oracles.fixes.fix import add, before, first, fix, needs, one_of, replace

_TENSOR = "torch/_dynamo/variables/tensor.py:TensorVariable"

fix(
    "custom_backward_after_view_write",
    "Dynamo notices that a tensor has come to need grad by a write through another view of it.",
    add(
        _TENSOR,
        """
        def refresh_requires_grad(self):
            fake = self.proxy.node.meta.get("example_value")
            if self.requires_grad is False and getattr(fake, "requires_grad", False):
                if acts(not fake.is_inference() and fake._version > 0):
                    self.requires_grad = self.has_grad_fn = True
        """,
    ),
    first(f"{_TENSOR}.method_attr_requires_grad", "self.refresh_requires_grad()"),
    before(
        "torch/_dynamo/variables/misc.py:AutogradFunctionVariable.call_apply",
        ".requires_grad is not False:",
        "vt.refresh_requires_grad()",
    ),
    needs("torch/_dynamo/variables/misc.py:AutogradFunctionVariable.call_apply", "vt.is_tensor()"),
)

fix(
    "deleted_grad_kept",
    "Deleting a tensor's grad sets it to None, as in eager mode.",
    first(
        f"{_TENSOR}._set_grad",
        """
        if acts(value is None):
            value = ConstantVariable.create(None)
        """,
    ),
)

_PRESERVE = "torch/_dynamo/convert_frame.py:preserve_global_state"
fix(
    "func_grad_zero_after_fallback",
    "A compilation that fails inside a torch.func transform leaves none of its levels behind.",
    before(
        _PRESERVE,
        "prior_dtype = torch.get_default_dtype()",
        "prior_depth = torch._C._functorch.get_dynamic_layer_stack_depth()",
    ),
    before(
        _PRESERVE,
        "cleanup.close()",
        """
        functorch = torch._C._functorch
        while acts(functorch.get_dynamic_layer_stack_depth() > prior_depth):
            kind = functorch.peek_interpreter_stack().key().name.lower()
            getattr(functorch, f"_{kind.replace('functionalize', 'func')}_decrement_nesting")()
        """,
    ),
)

fix(
    "saved_data_read_after_assignment",
    "What x.data gave before an assignment to it comes out of the graph, and is not read again.",
    first(
        "torch/_dynamo/codegen.py:PyCodegen.__call__",
        """
        if type(value) is TensorVariable and getattr(value.source, "member", None) == "data":
            read = value.proxy.node
            setters = torch.Tensor.set_, getattr(torch.ops.aten, "shallow_copy_data_", None)
            for owner in read.all_input_nodes:
                later = (user for user in owner.users if user > read and user.args[:1] == (owner,))
                if acts(any(user.target in setters for user in later)):
                    value.source = None
        """,
    ),
)

_TENSORIFY = "torch/fx/passes/_tensorify_python_scalars.py"
fix(
    "add_alpha_dropped",
    "An operation keeps its keyword arguments, such as alpha, when its float becomes a tensor.",
    before(
        f"{_TENSORIFY}:tensorify_python_scalars",
        "replacement_proxy = replacement_op(*args)",
        """
        if acts(node.kwargs):
            import functools

            replacement_op = functools.partial(replacement_op, **node.kwargs)
        """,
    ),
)

_TAKE_LAYOUT = """
    for field in ("_size", "stride", "ndim", "is_contiguous") if {new}.is_tensor() else ():
        if acts(getattr({old}, field) != getattr({new}, field)):
            setattr({old}.realize(), field, getattr({new}, field))
    """
fix(
    "data_assignment_keeps_old_shape",
    "After an assignment to x.data, Dynamo answers with the sizes and strides of the new data.",
    needs(f"{_TENSOR}.is_tensor"),
    one_of(
        before(
            f"{_TENSOR}._set_data", "to_remove = [", _TAKE_LAYOUT.format(old="self", new="value")
        ),
        *(
            before(
                f"torch/_dynamo/variables/builtin.py:{place}",
                "to_remove = [",
                _TAKE_LAYOUT.format(old="obj", new="val"),
            )
            for place in ("SetAttrBuiltinVariable._call_setattr", "BuiltinVariable.call_setattr")
        ),
    ),
)

fix(
    "fake_cache_skips_data_assignment",
    "An assignment to .data changes its fake tensor, so it is never answered from the cache.",
    needs("torch/_functorch/_aot_autograd/schemas.py", "mutation_is_shallow_copy_data"),
    first(
        "torch/_subclasses/fake_tensor.py:FakeTensorMode._validate_cache_key",
        """
        if acts(func is aten.shallow_copy_data_.default):
            raise _BypassDispatchCache("inplace view")
        """,
    ),
)

fix(
    "failed_repr_leaks_dispatch_keys",
    "A repr that raises lets go of its functorch guard at once, and not when the traceback dies.",
    replace(
        "torch/_tensor_str.py:_str",
        "return _str_intern(self, tensor_contents=tensor_contents)",
        """
        try:
            return _str_intern(self, tensor_contents=tensor_contents)
        except BaseException:
            acts()
            del guard
            raise
        """,
    ),
)

_RUN_NODE = "torch/_dynamo/utils.py:run_node"
fix(
    "cov_weights_dynamic_size",
    "torch.cov with weights of a dynamic size breaks the graph, as it does with static sizes.",
    first(
        _RUN_NODE,
        """
        if node.target is torch.cov or (node.op == "call_method" and node.target == "cov"):
            weights = [w for w in kwargs.values() if isinstance(w, torch.Tensor)]
            if acts(any(w._has_symbolic_sizes_strides for w in weights)):
                from torch._subclasses.fake_tensor import DataDependentOutputException

                raise DataDependentOutputException(torch.ops.aten.cov.default)
        """,
    ),
    declines=True,
)

fix(
    "view_replayed_on_changed_base",
    "An in-place view operation breaks the graph if its tensor needs grad and has older views.",
    needs(f"{_TENSOR}.call_method", "unimplemented("),
    first(
        f"{_TENSOR}.call_method",
        """
        packet = getattr(torch.ops.aten, name, None) if name[-1] == "_" != name[0] else None
        fake = self.proxy.node.meta.get("example_value")
        if packet is not None and getattr(fake, "requires_grad", False):
            if torch.Tag.inplace_view in getattr(packet, packet.overloads()[0]).tags:
                values = [node.meta.get("example_value") for node in self.proxy.node.graph.nodes]
                if acts(any(isinstance(v, torch.Tensor) and v._base is fake for v in values)):
                    unimplemented(
                        gb_type="In-place view operation on a tensor with views",
                        context=name,
                        explanation="Autograd would replay the older views on the changed tensor.",
                        hints=[],
                    )
        """,
    ),
    declines=True,
)

fix(
    "view_argument_after_grad_write",
    "A view that is first used after a traced write made its base need grad needs grad too.",
    before(
        "torch/_subclasses/meta_utils.py:MetaConverter.meta_tensor",
        "def is_c_of_r(",
        """
        if base.requires_grad and not t.base.requires_grad and not t.requires_grad:
            if acts(base._version > 0 and not safe_is_leaf(base)):
                gained = {"requires_grad": True, "is_leaf": False}
                t = dataclasses.replace(t, base=dataclasses.replace(t.base, **gained), **gained)
        """,
    ),
)

fix(
    "write_to_item_slice_with_grad",
    "The sizes that autograd makes when it replays a written view are not left pending.",
    first(
        _RUN_NODE,
        """
        from torch.fx.experimental.symbolic_shapes import has_free_unbacked_symbols

        name = str(getattr(node.target, "__name__", node.target)).partition(".")[0]
        is_operator = getattr(node.target, "__module__", None) == "_operator"
        writes = name[-1:] == "_" != name[:1] or (is_operator and name.startswith(("i", "set")))
        view = args[0] if writes and args and isinstance(args[0], torch.Tensor) else None
        env = getattr(getattr(view, "fake_mode", None), "shape_env", None)
        if env and view._base is not None and not env._ignore_fresh_unbacked_symbols_tls():
            needs_grad = any(getattr(arg, "requires_grad", False) for arg in args)
            if acts(needs_grad and torch.is_grad_enabled() and has_free_unbacked_symbols(view)):
                with env.ignore_fresh_unbacked_symbols():
                    return run_node(tracer, node, args, kwargs, nnmodule)
        """,
    ),
)
