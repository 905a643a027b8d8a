"""Fixes for which tensors share memory in Inductor, and when it is written. torch 2.9 to 2.16."""

from oracles.fixes.fix import add, after, before, first, fix, needs, unless

_FX_UTILS = "torch/_inductor/fx_utils.py"
_POST_GRAD = "torch/_inductor/fx_passes/post_grad.py"
_NOOPS = f"{_POST_GRAD}:remove_noop_ops"
_REMOVAL = "node.replace_all_uses_with(src)"
_IDENTITIES = "torch/_inductor/fx_passes/joint_graph.py:remove_no_ops"
_REINPLACE = "torch/_inductor/fx_passes/reinplace.py:reinplace_inplaceable_ops_core"

# Helpers that several fixes add.
_VIEWED = add(
    _FX_UTILS,
    '''
    def viewed_node(node):
        """The node whose memory this one uses: itself, unless it is a view."""
        while True:
            maker = node.args[0] if node.target is operator.getitem else node
            target = getattr(maker, "target", None)
            if getattr(target, "is_view", False) is not True:
                if target is not torch.ops.aten._unsafe_view.default:
                    return node
            if not maker.args or not isinstance(maker.args[0], torch.fx.Node):
                return node
            node = maker.args[0]
    ''',
)
_WRITTEN = add(
    _FX_UTILS,
    '''
    def written_operands(node):
        """What a functionalized Triton kernel or custom operator writes to, by result index."""
        operators = torch.ops.higher_order
        if node.target is operators.triton_kernel_wrapper_functional:
            return {name: node.kwargs["kwargs"][name] for name in node.kwargs["tensors_to_clone"]}
        if node.target is operators.auto_functionalized_v2:
            schema = getattr(node.args[0], "_schema", None)
            results = max(len(schema.returns), 1) if schema else 1
            return dict(enumerate(node.kwargs["_all_bases"], results))
        return {}
    ''',
)
_WOULD_ALIAS = add(
    _FX_UTILS,
    '''
    def output_would_alias(node, source):
        """Whether `source` in place of `node` makes an output alias what outlives the graph."""
        returned = [viewed_node(output) for output in node.graph.output_node().all_input_nodes]
        if node not in returned:
            return False
        backward = (n for n in node.graph.nodes if n.meta.get("partitioner_tag") == "is_backward")
        saved = (viewed_node(operand) for n in backward for operand in n.all_input_nodes)
        base = viewed_node(source)
        return base.op in ("placeholder", "get_attr") or base in returned or base in saved
    ''',
)

fix(
    "clone_after_kernel_aliases_input",
    "A returned copy is kept if its source may later be computed in place, in an input's memory.",
    _VIEWED,
    _WRITTEN,
    add(
        _POST_GRAD,
        """
        def _may_end_up_in_input(node):
            from ..fx_utils import viewed_node, written_operands
            from .reinplace import _SCATTER_OP_TO_VIEW, inplaceable_foreach_ops, inplaceable_ops

            while isinstance(node, torch.fx.Node):
                node = viewed_node(node)
                if node.op == "placeholder":
                    copies = (user for user in node.users if user.target is aten.copy_.default)
                    return any(copy.args[0] is node for copy in copies)
                if node.target is operator.getitem:
                    maker, index = node.args
                    if maker.target in inplaceable_foreach_ops:
                        node = maker.args[0][index]
                    else:
                        node = written_operands(maker).get(index)
                elif node.target in inplaceable_ops or node.target in _SCATTER_OP_TO_VIEW:
                    node = node.args[0]
                else:
                    break
            return False
        """,
    ),
    before(
        _NOOPS,
        _REMOVAL,
        """
        if acts(not node_is_view and node_storage in output_storages and _may_end_up_in_input(src)):
            continue
        """,
    ),
)

fix(
    "clone_source_elided",
    "A copy is kept if a kernel or custom operator gets both it and its source, and writes to one.",
    unless(f"{_POST_GRAD}:_aliased_by_writing_op"),
    _VIEWED,
    _WRITTEN,
    add(
        _POST_GRAD,
        """
        def _meets_source_in_write(copy, source):
            from ..fx_utils import viewed_node, written_operands

            pair, pending = {copy, viewed_node(source)}, list(copy.users)
            while pending:
                user = pending.pop()
                if viewed_node(user) is copy:
                    pending += user.users
                written = written_operands(user).values()
                if pair & {viewed_node(n) for n in written if isinstance(n, torch.fx.Node)}:
                    if pair <= set(map(viewed_node, user.all_input_nodes)):
                        return True
            return False
        """,
    ),
    before(
        _NOOPS,
        _REMOVAL,
        """
        if acts(not node_is_view and _meets_source_in_write(node, src)):
            continue
        """,
    ),
)

fix(
    "custom_op_on_clone_of_row",
    "A copy that a custom operator writes to is not replaced by a view at another storage offset.",
    before(
        _NOOPS,
        _REMOVAL,
        """
        if not node_is_view and node_storage is not None and src_storage is not None:
            writers = (
                torch.ops.higher_order.auto_functionalized,
                torch.ops.higher_order.auto_functionalized_v2,
            )
            written = any(
                user.target in writers and node in user.kwargs.get("_all_bases", [node])
                for user in node.users
            )
            offsets = node.meta["val"].storage_offset(), src.meta["val"].storage_offset()
            if acts(written and not statically_known_true(offsets[0] == offsets[1])):
                continue
        """,
    ),
)

fix(
    "custom_op_on_clone_writes_input",
    "Copying an input onto itself does not overwrite it, so it frees the input for no other use.",
    needs(f"{_REINPLACE}.get_input_copybacks_after_candidate"),
    after(
        f"{_REINPLACE}.can_inplace",
        "copy_node=copy_node, mutated_arg=mutated_arg )",
        """
        if isinstance(final := copy_node.args[1], torch.fx.Node):
            if acts(get_node_storage(final) == get_node_storage(mutated_arg)):
                return False
        """,
    ),
)

fix(
    "custom_op_write_precedes_read",
    "Whatever still has to read a tensor is computed before a custom operator writes to it.",
    first(
        "torch/_inductor/ir.py:FallbackKernel.__init__",
        """
        if isinstance(kernel, torch._ops.OpOverload) and kernel._schema.is_mutable:
            scheduled = len(V.graph.operations)
            operands = unflatten_args(tensor_args, nontensor_args)
            for formal, actual in torch._library.utils.zip_schema(kernel._schema, *operands):
                if formal.alias_info is not None and formal.alias_info.is_write:
                    for written in pytree.tree_leaves(actual):
                        if isinstance(written, IRNode) and written.maybe_get_name():
                            V.graph.mark_buffer_mutated(written.get_name())
            acts(len(V.graph.operations) > scheduled)
        """,
    ),
)

fix(
    "add_zero_returns_input",
    "An identity such as `x + 0` is kept where its result is returned and has to be a new tensor.",
    needs(_IDENTITIES, "isScalarValue"),
    _VIEWED,
    _WOULD_ALIAS,
    before(
        f"{_IDENTITIES}.replace_no_op",
        "node.replace_all_uses_with(",
        """
        from ..fx_utils import output_would_alias

        if node.meta.get("partitioner_tag") != "is_backward":
            if acts(output_would_alias(node, replacement)):
                return
        """,
    ),
)

fix(
    "no_op_changes_input_strides",
    "An input does not take the place, and so the strides, of an identity with another layout.",
    needs(_IDENTITIES, "isScalarValue"),
    before(
        f"{_IDENTITIES}.replace_no_op",
        "node.replace_all_uses_with(",
        """
        if replacement.op == "placeholder":
            new, old = node.meta["val"], replacement.meta["val"]
            if new.layout == old.layout == torch.strided and acts(
                any(
                    not statically_known_true(size == 1) and not statically_known_true(a == b)
                    for size, a, b in zip(new.shape, new.stride(), old.stride())
                )
            ):
                return
        """,
    ),
)

fix(
    "cat_of_split_returns_input",
    "A cat of all the parts of a split is kept where it is returned and has to be a new tensor.",
    needs(f"{_POST_GRAD}:is_valid_splitwithsizes_cat", "_canonicalize_dim_arg"),
    _VIEWED,
    _WOULD_ALIAS,
    after(
        f"{_POST_GRAD}:is_valid_splitwithsizes_cat",
        "if cat_items_args_order !=",
        """
        from ..fx_utils import output_would_alias

        if acts(output_would_alias(cat_node, match.kwargs["input_"])):
            return False
        """,
    ),
)

fix(
    "freezing_drops_to_copy",
    "Freezing keeps a conversion to the same dtype where it is returned and stands for a copy.",
    _VIEWED,
    _WOULD_ALIAS,
    before(
        "torch/_inductor/fx_passes/freezing_patterns.py:unnecessary_dtype_convert",
        "node.replace_all_uses_with(",
        """
        from ..fx_utils import output_would_alias

        if acts(output_would_alias(node, node.args[0])):
            return
        """,
    ),
)

fix(
    "freezing_detaches_output_view",
    "Freezing restores the layout of a tensor that several outputs share before they view it.",
    _VIEWED,
    first(
        "torch/_inductor/freezing.py:enforce_output_layout",
        """
        from .fx_utils import viewed_node

        bases = [viewed_node(n) for n in gm.graph.output_node().all_input_nodes]
        for base in dict.fromkeys(bases):
            value = base.meta.get("val")
            if bases.count(base) < 2 or base.op != "call_function" or not torch.is_tensor(value):
                continue
            if acts(all(type(s) is int for s in value.stride())):
                with gm.graph.inserting_after(base):
                    restored = gm.graph.call_function(
                        prims.inductor_force_stride_order.default, (base, value.stride())
                    )
                restored.meta["val"] = value
                base.replace_all_uses_with(restored, lambda user: user is not restored)
        """,
    ),
)

fix(
    "output_views_lose_aliasing",
    "A tensor that several outputs view gets eager's layout, so that none of them needs a copy.",
    _VIEWED,
    after(
        "torch/_inductor/graph.py:GraphLowering.run_node",
        "is_input_for_as_strided = any(",
        """
        if is_call_function and not is_output and isinstance(result, TensorBox):
            from .fx_utils import viewed_node

            value = n.meta.get("val")
            if (
                isinstance(value, torch.Tensor)
                and value.layout == torch.strided
                and not torch._prims_common.is_contiguous_or_false(value)
                and acts(sum(viewed_node(o) is n for o in self.user_visible_output_strides) > 1)
            ):
                is_input_for_as_strided = True
        """,
    ),
)

fix(
    "as_strided_copy_skips_copy",
    "The operand of `as_strided_copy` gets eager's layout, as that of `as_strided` does.",
    after(
        "torch/_inductor/graph.py:GraphLowering.run_node",
        "as_strided_ops = [",
        """
        copying = torch.ops.aten.as_strided_copy.default
        if acts(is_call_function and any(user.target is copying for user in n.users)):
            as_strided_ops.append(copying)
        """,
    ),
)
