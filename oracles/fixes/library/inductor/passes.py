"""Fixes for Inductor's graph passes and patterns. torch 2.9 to 2.16."""

from oracles.fixes.fix import after, before, first, fix, needs

_PASSES = "torch/_inductor/fx_passes"
_JOINT = f"{_PASSES}/joint_graph.py"
_SPLIT_CAT = f"{_PASSES}/split_cat.py"

fix(
    "amax_gradient_nan_in_half",
    """A half-precision tensor is rounded before it is compared with a maximum or minimum, which
    may have been rounded when it was stored.""",
    needs("torch/_inductor/lowering.py:make_pointwise", "emulate_output_cast"),
    first(
        f"{_JOINT}:joint_graph_passes",
        """
        import operator

        extremes = (aten.amax, aten.amin, aten.max, aten.min, aten.median, aten.nanmedian)
        carriers = (operator.getitem, prims.convert_element_type.default, aten.pow.Tensor_Scalar)
        for comparison in graph.graph.find_nodes(op="call_function", target=aten.eq.Tensor):
            for source in comparison.all_input_nodes:
                dtype = getattr(source.meta.get("val"), "dtype", None)
                if dtype not in (torch.float16, torch.bfloat16):
                    continue
                while source.target in carriers or getattr(source.target, "is_view", False):
                    source = source.all_input_nodes[0]
                if acts(getattr(source.target, "overloadpacket", None) in extremes):
                    comparison.meta["low_precision_pointwise_barrier"] = True
        """,
    ),
)

fix(
    "scaled_softmax_ignores_dtype",
    "The scale of a softmax's input no longer widens the result beyond the requested dtype.",
    *(
        after(
            f"{_JOINT}:{pattern}.repl",
            "inp = inp.to(dtype)",
            """
            if isinstance(other, torch.Tensor) and (other.dim() > 0 or inp.dim() == 0):
                if acts(torch.promote_types(dtype, other.dtype) != dtype):
                    other = other.to(dtype)
            """,
        )
        for pattern in ("mul_softmax_pattern", "div_softmax_pattern")
    ),
)

fix(
    "softmax_scaled_by_item",
    "A scaled softmax is not rewritten if the sign of its scale is unknown until it runs.",
    after(
        f"{_JOINT}:_other_is_broadcasted_in_dim",
        "other_example = other.meta",
        """
        if isinstance(other_example, (torch.SymInt, torch.SymFloat)):
            if not other_example.node.has_hint():
                signs = other_example >= 0, other_example < 0
                if acts(not any(map(statically_known_true, signs))):
                    return False
        """,
    ),
)

fix(
    "add_zero_keeps_negative_zero",
    "Adding 0.0 to a float tensor that the graph computes is kept, as it turns -0.0 into 0.0.",
    needs(f"{_JOINT}:remove_no_ops", "isScalarValue"),
    before(
        f"{_JOINT}:remove_no_ops.replace_no_op",
        "node.replace_all_uses_with(",
        """
        if node.target is aten.add.Tensor and node.meta.get("partitioner_tag") != "is_backward":
            if acts(replacement.op != "placeholder" and node.meta["val"].is_floating_point()):
                return
        """,
    ),
)

fix(
    "repeat_by_item",
    "A repeat by a count that is unknown until it runs is not taken for a no-op.",
    first(
        f"{_PASSES}/post_grad.py:repeat_noop",
        """
        if acts(any(isinstance(r, torch.SymInt) and not r.node.has_hint() for r in repeats)):
            return all(statically_known_true(r == 1) for r in repeats)
        """,
    ),
)

fix(
    "attention_mask_must_be_one",
    "Fused attention keeps every key whose mask is not 0, as the code that it replaces does.",
    *(
        first(
            f"{_PASSES}/fuse_attention.py:_sfdp_replacement_{number}",
            """
            if acts(attn_mask.dtype != torch.bool):
                attn_mask = attn_mask != 0
            """,
        )
        for number in (15, 17, 20)
    ),
)

fix(
    "batch_linear_bias_shapes",
    "Only linears whose bias has one value for each output feature are fused into a batch.",
    after(
        f"{_PASSES}/group_batch_fusion.py:PreGradBatchLinearFusion.match",
        "bias = get_arg_value(",
        """
        if bias is not None and "example_value" in bias.meta:
            features = weight.meta["example_value"].shape[:1]
            if acts(str(bias.meta["example_value"].shape) != str(features)):
                return None
        """,
    ),
)

fix(
    "split_cat_ignores_cat_dim",
    "The parts of a split are merged again only for a cat along the same dimension.",
    before(
        f"{_SPLIT_CAT}:split_cat_to_slices",
        "construct_cat_args(",
        """
        rank = cat_node.meta["example_value"].dim()
        if acts((get_arg_value(cat_node, 1, "dim") or 0) % rank != split_dim % rank):
            continue
        """,
    ),
)

fix(
    "unbind_cat_ignores_order",
    "The parts of an unbind are replaced by the whole tensor only if they come in their own order.",
    before(
        f"{_SPLIT_CAT}:update_args_from_unbind_getitem",
        "if size == len(",
        """
        if acts(size == len(getitem_indices) and not is_sorted_and_consecutive(getitem_indices)):
            parts = [idx_to_getitems[i] for i in getitem_indices]
            new_cat_args.extend(parts)
            new_cat_args_meta.extend(part.meta["example_value"] for part in parts)
            return
        """,
    ),
)

fix(
    "uneven_split_normalized",
    "A normalized split keeps the size of a shorter last part.",
    before(
        f"{_SPLIT_CAT}:normalize_split_default_aten",
        "new_args = (",
        """
        if acts(len(set(split_sections)) > 1):
            split_section_list = split_sections
        """,
    ),
)

fix(
    "view_after_cat_reorders",
    "A cat of reshaped parts becomes a reshape of the whole only if that keeps the order.",
    before(
        f"{_SPLIT_CAT}:move_view_after_cat",
        "if cat_dim != split_dim",
        """
        def keeps_order(view):
            part, shape = ([*map(str, n.meta["val"].shape)] for n in (view.args[0], view))
            if cat_dim == split_dim >= 0:
                return part[:cat_dim] == shape[:cat_dim]
            neighbours = abs(cat_dim - split_dim) == 1 and min(cat_dim, split_dim) >= 0
            return neighbours and part == [*shape[:split_dim], "1", *shape[split_dim:]]

        if acts(not all(map(keeps_order, cat_inputs))):
            continue
        """,
    ),
)

fix(
    "freezing_shifts_parameters",
    """Parameters are not frozen once aliased arguments have been merged into a base, since that
    moves them from the front of the graph's inputs.""",
    before(
        "torch/_inductor/freezing.py:replace_params_with_constants",
        "fake_inp_nodes = params",
        """
        from torch._functorch._aot_autograd import descriptors

        merged = descriptors.SyntheticBaseAOTInput, descriptors.ViewBaseAOTInput
        if acts(any(isinstance(n.meta.get("desc"), merged) for n in params[: len(flat_params)])):
            return list(range(len(params)))
        """,
    ),
    declines=True,
)

fix(
    "padded_product_not_contiguous",
    "A matrix product that was padded is made contiguous again if the graph returns it or a view.",
    first(f"{_JOINT}:joint_graph_passes", "unpadded = set(graph.graph.nodes)"),
    before(
        f"{_JOINT}:joint_graph_passes",
        "if count:",
        """
        import operator

        def is_returned(node):
            views = (u for u in node.users if u.args and u.args[0] is node)
            return any(user.op == "output" for user in node.users) or any(
                is_returned(view)
                for view in views
                if getattr(view.target, "is_view", False)
                or view.target in (operator.getitem, aten._unsafe_view.default)
            )

        slices = graph.graph.find_nodes(op="call_function", target=aten.slice.Tensor)
        cuts = [node for node in slices if node not in unpadded]
        for cut in cuts:
            product = cut
            while product in cuts:
                product = product.args[0]
            if product.target not in (aten.mm.default, aten.addmm.default, aten.bmm.default):
                continue
            value = cut.meta["val"]
            if any(user in cuts for user in cut.users) or not is_returned(cut):
                continue
            if acts(not torch._prims_common.is_contiguous_or_false(value)):
                users, layout = list(cut.users), {"memory_format": torch.contiguous_format}
                with graph.graph.inserting_after(cut), value.fake_mode:
                    dense = graph.graph.call_function(aten.clone.default, (cut,), layout)
                    dense.meta.update(cut.meta, val=value.clone(**layout))
                for user in users:
                    user.replace_input_with(cut, dense)
        """,
    ),
)

fix(
    "attention_ignores_divisor",
    """Attention is fused with the default scale only if the code divides by the square root of the
    head size.""",
    needs(f"{_PASSES}/fuse_attention.py:_sfdp_pattern_5", "math.sqrt("),
    first(
        f"{_PASSES}/fuse_attention.py:_sfdp_params_check",
        """
        if "query" in match.kwargs and not any("scale" in name for name in match.kwargs):
            size = match.kwargs["query"].meta["val"].shape[-1]
            for division in filter_nodes(match.nodes, aten.div.Tensor):
                if isinstance(divisor := division.args[1], (int, float)):
                    if acts(not isinstance(size, int) or not math.isclose(divisor, size**0.5)):
                        return False
        """,
    ),
)

fix(
    "mutate_cat_returns_view",
    "`mutate_cat_pass` copies the slice that takes the place of a cat, which is a new tensor.",
    before(
        f"{_PASSES}/split_cat.py:mutate_cat_node",
        "if len(split_sections) == len(cat_user.args[0]):",
        """
        acts()
        with graph.inserting_after(cat_user):
            copied = graph.call_method("clone", (cat_user,))
        copied.meta.update(cat_user.meta)
        cat_user.replace_all_uses_with(copied, lambda user: user is not copied)
        """,
    ),
)

fix(
    "constant_cumsum_is_expanded",
    "The range that takes the place of a cumsum of a constant is copied out to the full shape.",
    before(
        f"{_PASSES}/post_grad.py:pointless_cumsum_replacement",
        "match.replace_by_example(",
        """
        if acts(len(shape) > 1):
            expanded = repl

            def repl(*shape):
                return expanded(*shape).contiguous()
        """,
    ),
)

fix(
    "stack_of_parts_swaps_dims",
    "A stack of split or unbound parts moves their dimension to its own, and swaps none.",
    first(
        f"{_PASSES}/split_cat.py:reshape_cat_node_to_stack",
        """
        stacked, dim = stack_node.meta["example_value"], _get_dim(stack_node)
        if acts(abs(dim % stacked.dim() - split_or_unbind_dim) > 1):
            shape = tuple(stacked.movedim(dim, split_or_unbind_dim).shape)
            with graph.inserting_before(stack_node):
                parts = graph.call_function(torch.reshape, (cat_node, shape))
                moved = graph.call_function(torch.movedim, (parts, split_or_unbind_dim, dim))
                dense = graph.call_method("contiguous", (moved,))
            dense.meta.update(stack_node.meta)
            stack_node.replace_all_uses_with(dense)
            inputs = stack_node.args[0]
            graph.erase_node(stack_node)
            return remove_split_unbind_children(graph, inputs)
        """,
    ),
)
