"""Fixes for torch.export: its tracing, its decompositions, and saving and loading.

torch 2.11 to 2.16.
"""

from oracles.fixes.fix import after, before, first, fix, needs, replace

_PROGRAM = "torch/export/exported_program.py"
_SERIALIZE = "torch/_export/serde/serialize.py"
_NON_STRICT = "torch/_export/non_strict_utils.py:_NonStrictTorchFunctionHandler._override"

fix(
    "export_loses_buffer_assignment",
    "An assignment to a submodule's buffer is copied into that buffer, as one on the root is.",
    before(
        "torch/_functorch/_aot_autograd/utils.py:register_buffer_assignment_hook",
        "if _mod._buffers is mod._buffers:",
        """
        path = next((path for path, part in mod.named_modules() if part is _mod), "")
        old, tracing = _mod._buffers.get(name), torch.fx.experimental.proxy_tensor
        if path and old is not None and buffer is not None and buffer is not old:
            mode = tracing.get_proxy_mode()
            slot = mode and tracing.get_proxy_slot(buffer, mode.tracer, None)
            if acts(slot is not None and buffer.shape == old.shape):
                assigned_buffers[f"{path}.{name}"] = slot.proxy.node.name
        """,
    ),
    before(
        "torch/export/_trace.py:_export_to_aten_ir_make_fx",
        "output_node = list(gm.graph.nodes)[-1]",
        """
        for path, input_name in zip(named_buffers, input_names[param_len:]):
            buffer_input_names.setdefault(path.removeprefix("_export_root."), input_name)
        """,
    ),
)

fix(
    "export_ignores_data_assignment",
    "Non-strict export traces an assignment to .data as a write that autograd does not see.",
    first(
        _NON_STRICT,
        """
        if acts(func == torch.Tensor.data.__set__):
            old, new = args
            is_alike = old.shape == new.shape and old.dtype == new.dtype
            write = torch.Tensor.copy_ if is_alike else torch.Tensor.set_
            return write, (old.detach() if is_alike else old, new.detach()), {}
        """,
    ),
)

fix(
    "export_data_becomes_constant",
    "Export traces a read of .data as detach().",
    first(
        "torch/_dynamo/variables/tensor.py:TensorVariable.method_attr_data",
        """
        if acts(torch.compiler.is_exporting()):
            return self.call_method(tx, "detach", [], {})
        """,
    ),
    first(
        _NON_STRICT,
        """
        if acts(func == torch.Tensor.data.__get__):
            return torch.Tensor.detach, args[:1], {}
        """,
    ),
)

_REMOVE_COPY = f"{_PROGRAM}:_remove_unnecessary_copy_op_pass"
fix(
    "export_drops_cast_of_buffer_copy",
    "A copy into a buffer stays in the graph if it casts or broadcasts.",
    before(
        _REMOVE_COPY,
        "out.replace_all_uses_with(out.args[1])",
        """
        new, source = out.meta["val"], out.args[1].meta["val"]
        if acts((new.dtype, str(new.shape)) != (source.dtype, str(source.shape))):
            continue
        """,
    ),
)

fix(
    "export_returns_buffer_for_its_source",
    "A copy into a buffer stays in the graph if its source is returned, or is written too.",
    before(
        _REMOVE_COPY,
        "out.replace_all_uses_with(out.args[1])",
        """
        written = new_graph_signature.buffers_to_mutate.values()
        is_written = new_graph_signature.inputs_to_buffers.get(out.args[1].name) in written
        if acts(is_written or out.args[1] in pytree.tree_leaves(node.args)):
            continue
        """,
    ),
)

fix(
    "export_decomposes_outside_autocast",
    "Where autocast is on, a composite operator is taken apart before autocast is left behind.",
    replace(
        f"{_PROGRAM}:_override_composite_implicit_decomp",
        "autograd_not_implemented(op_overload, deferred_error=True)",
        """
        functools.partial(
            lambda whole, parts, /, *args, **kwargs: (
                parts if acts(torch._C._is_any_autocast_enabled()) else whole
            )(*args, **kwargs),
            autograd_not_implemented(op_overload, deferred_error=True),
            _get_decomp_for_cia(op_overload),
        )
        """,
    ),
)

fix(
    "export_guards_on_base_of_example",
    "An exported program has no guards on the tensor that an example input was a view of.",
    after(
        f"{_PROGRAM}:_convert_guards_to_code",
        "local_vars = {",
        """
        of_bases = {v for v in local_vars if "._base" in shape_env.var_to_sources[v][0].name}
        if acts(any(guard.expr.free_symbols & of_bases for guard in shape_env.guards)):
            local_vars -= of_bases
        """,
    ),
)

fix(
    "export_func_grad_input_constant",
    "In export, a tensor that torch.func.grad has wrapped has the node of the tensor within.",
    needs("torch/fx/experimental/proxy_tensor.py", "if func in _functorch_predispatch_functions"),
    after(
        "torch/fx/experimental/proxy_tensor.py:get_proxy_slot",
        "value = tracker.get(obj)\n\n    if value is None and isinstance(obj, py_sym_types)",
        """
        inner, functorch = obj, torch._C._functorch
        if isinstance(obj, Tensor) and torch.compiler.is_exporting():
            while value is None and functorch.is_gradtrackingtensor(inner):
                value = acts(tracker.get(inner := functorch.get_unwrapped(inner)))
        """,
    ),
)

fix(
    "export_checkpoint_needs_context_fn",
    "A traced checkpoint region hands on its context_fn only if it has one.",
    replace(
        "torch/_higher_order_ops/wrap.py:proxy_mode_key",
        'gmod_aten.meta["_checkpoint_context_fn"] = gmod.meta["_checkpoint_context_fn"]',
        """
        if not acts("_checkpoint_context_fn" not in gmod.meta):
            gmod_aten.meta["_checkpoint_context_fn"] = gmod.meta["_checkpoint_context_fn"]
        """,
    ),
)

_ROUNDING = "(math.ceil, math.floor, round, operator.abs)"
fix(
    "export_cannot_save_rounded_size",
    "ceil, floor, round and abs of a symbolic number can be saved and loaded.",
    replace(
        f"{_SERIALIZE}:GraphModuleSerializer.handle_call_function",
        "node.target in _SYM_OPS",
        f"node.target in _SYM_OPS or acts(node.target in {_ROUNDING})",
    ),
    replace(
        f"{_SERIALIZE}:GraphModuleSerializer.serialize_sym_op_inputs",
        "op not in _SYM_OPS",
        f"op not in (*_SYM_OPS, *{_ROUNDING})",
    ),
    first(
        f"{_SERIALIZE}:GraphModuleDeserializer.deserialize_operator",
        """
        if serialized_target == "builtins.round":
            return round
        """,
    ),
    replace(
        f"{_SERIALIZE}:GraphModuleDeserializer.deserialize_node",
        "target in _SYM_OPS",
        f"target in (*_SYM_OPS, *{_ROUNDING})",
    ),
)

fix(
    "export_cannot_save_mixed_floats",
    "Sorting a saved graph's nodes takes a constant in a list of symbolic floats or booleans.",
    replace(
        f"{_SERIALIZE}:_canonicalize_graph",
        'a.type in ("as_int", "as_bool", "as_float")',
        'str(a.type) == "as_int" or acts(str(a.type) in ("as_bool", "as_float"))',
    ),
)

fix(
    "export_loaded_derived_size",
    "The search for unbacked symbols passes over the ranges of expressions.",
    replace(
        "torch/export/_trace.py:_replace_unbacked_bindings",
        "if symbol_is_type(symbol,",
        "if not acts(not symbol.is_Symbol) and symbol_is_type(symbol,",
    ),
)

fix(
    "export_loaded_stride_has_no_range",
    "A loaded program's symbols for strides and offsets get a range, as those for sizes do.",
    before(
        f"{_SERIALIZE}:GraphModuleDeserializer._parse_sym_expr",
        "self.shape_env.var_to_stack[sym] =",
        """
        is_backed = symbolic_shapes.symbol_is_type(sym, SymT.SIZE)
        if acts(is_backed and sym not in self.shape_env.var_to_range):
            self.shape_env.var_to_range[sym] = ValueRanges(0, int_oo)
        """,
    ),
)

fix(
    "export_decomposition_drops_tangents",
    "In a program with forward-mode AD, composite operators are taken apart above autograd.",
    needs("torch/_functorch/predispatch.py:_make_dual"),
    first(
        f"{_PROGRAM}:_decompose_and_get_gm_with_new_signature_constants",
        """
        graphs = [m.graph for m in ep.graph_module.modules() if hasattr(m, "graph")]
        if acts(any("_make_dual" in str(n.target) for graph in graphs for n in graph.nodes)):
            cia_to_decomp = {}
        """,
    ),
)
