"""Fixes for the lowering of flex attention, and for the functions that its templates inline."""

from oracles.fixes.fix import add, after, before, first, fix, needs

_FLEX = "torch/_inductor/kernel/flex/flex_attention.py"
_FORWARD, _BACKWARD = f"{_FLEX}:flex_attention", f"{_FLEX}:flex_attention_backward"
_DECODING = "torch/_inductor/kernel/flex/flex_decoding.py:create_flex_decoding_kernel"
_SIZES = "Bq, Hq, seq_len_q, qk_head_dim = query.get_size()"
_UNPACKED = ") = args"

fix(
    "flex_negative_index_not_wrapped",
    "A negative index into a tensor that a template's function captures counts from the end.",
    first(
        "torch/_inductor/select_algorithm.py:ModificationWrapper.indirect_indexing",
        """
        if acts(wrap_neg):
            kernel, length = self.kernel, self._process_indexing(sympy.sympify(size))
            wrapped = f"tl.where({index_var} < 0, {index_var} + ({length}), {index_var})"
            known = {"dtype": index_var.dtype, "shape": index_var.shape}
            index_var = kernel.cse.generate(kernel.compute, wrapped, **known)
        """,
    ),
)

_GROUPED = "query = lowerings[aten.as_strided](query, gqa_query_shape, gqa_query_stride)"

fix(
    "flex_decoding_drops_query_offset",
    "The view that groups the query's heads starts where the query does.",
    before(_DECODING, _GROUPED, "query_offset = query.get_layout().offset"),
    after(
        _DECODING,
        _GROUPED,
        """
        view = query.get_layout()
        if acts(view.offset != query_offset):
            view = FixedLayout(view.device, view.dtype, view.size, view.stride, query_offset)
            query = ir.TensorBox(ir.ReinterpretView(data=query.data.data, layout=view))
        """,
    ),
)

_KV_LISTS = "kv_num_blocks, kv_indices, full_kv_num_blocks, full_kv_indices"
_Q_LISTS = _KV_LISTS.replace("kv_", "q_")
_PACK = "{0} = map(_packed_block_list, ({0}))"

fix(
    "flex_block_mask_strides_ignored",
    "A block mask's lists are copied if they are not laid out as the templates step through them.",
    add(
        _FLEX,
        """
        def _packed_block_list(blocks):
            from torch._inductor import ir

            if blocks is None:
                return None
            size = blocks.get_size()
            stride = ir.as_storage_and_layout(blocks, freeze=True)[1].stride
            equal = V.graph.sizevars.statically_known_equals
            batches_follow = equal(size[0], 1) or equal(stride[0], size[1] * stride[1])
            if acts(not (batches_follow and (equal(size[-1], 1) or equal(stride[-1], 1)))):
                blocks = ir.ExternKernel.copy_input(blocks)
                packed = ir.FlexibleLayout.contiguous_strides(size)
                layout = ir.FixedLayout(blocks.get_device(), blocks.get_dtype(), size, packed)
                blocks.data.data.layout = layout
            return blocks
        """,
    ),
    before(_FORWARD, _SIZES, _PACK.format(_KV_LISTS)),
    before(_BACKWARD, _SIZES, _PACK.format(f"{_KV_LISTS}, {_Q_LISTS}")),
)

_ON_CPU = "torch/_inductor/kernel/flex/flex_cpu.py"
_POINTERS = f"query, key, value, {_KV_LISTS}"

fix(
    "flex_cpu_drops_offsets",
    "An operand that starts inside its buffer is copied, since the C++ template gets the buffer.",
    add(
        _ON_CPU,
        """
        def _at_start_of_buffer(operand):
            from torch._inductor import ir

            is_stored = operand is not None and ir.is_storage_and_layout(operand)
            if acts(is_stored and operand.get_layout().offset != 0):
                packed = ir.ExternKernel.copy_input(operand)
                ir.as_storage_and_layout(packed, freeze=True, want_contiguous=True)
                return packed
            return operand
        """,
    ),
    before(
        f"{_ON_CPU}:lower_cpu",
        "if query.get_dtype() not in",
        f"{_POINTERS} = map(_at_start_of_buffer, ({_POINTERS}))",
    ),
)

fix(
    "flex_cpu_fuses_epilogue",
    "Nothing is fused into the C++ template for flex attention, which takes no epilogue.",
    first(
        "torch/_inductor/codegen/cpp.py:CppScheduling.can_fuse_vertical",
        """
        template = getattr(node1.get_template_node(), "template", None)
        if acts(type(template).__name__ == "CppFlexAttentionTemplate"):
            return False
        """,
    ),
)

fix(
    "flex_cpu_size_names_clash",
    "The sizes of a tile get their own names at once, so that no other size's name is replaced.",
    before(
        "torch/_inductor/codegen/cpp_flex_attention_template.py:"
        "CppFlexAttentionTemplate.modification",
        "kernel_group.args = args",
        """
        next_names = tuple(f"ks{len(args.sizevars) + n}" for n in range(2))
        if acts(any(name.startswith(next_names) for name in args.sizevars.values())):
            args.sizevars.update(zip(self.block_vars, ("cur_qSplitSize", "cur_kvSplitSize")))
        """,
    ),
)

_UNSCALED = """
    prescales = [name for name, on in kernel_options.items() if "PRESCALE_QK" in name and on]
    if acts(prescales and any(n.op == "call_function" for n in %s.graph_module.graph.nodes)):
        kernel_options = {**kernel_options, **dict.fromkeys(prescales, False)}
    """

fix(
    "flex_prescale_changes_score_mod",
    "Scores go to base 2 after a score_mod has seen them, also with PRESCALE_QK.",
    first(_FORWARD, _UNSCALED % "subgraph"),
    after(_BACKWARD, _UNPACKED, _UNSCALED % "fw_graph"),
)

_REALIZE = """
    from torch._inductor.ir import is_storage_and_layout

    for captured in (*score_mod_other_buffers, *mask_mod_other_buffers):
        if acts(isinstance(captured, TensorBox) and not is_storage_and_layout(captured)):
            captured.realize()
    """

fix(
    "flex_inlines_captured_computation",
    "A tensor that score_mod or mask_mod captures is computed before the template, not inside it.",
    needs(_FORWARD, "freeze_irnodes(score_mod_other_buffers)"),
    first(_FORWARD, _REALIZE),
    after(_BACKWARD, _UNPACKED, _REALIZE),
)

fix(
    "flex_float64_score",
    "A score that a float64 tensor has widened is rounded back to the template's float32.",
    after(
        "torch/_inductor/select_algorithm.py:TritonTemplateKernel.modification",
        'self.body.writeline(f"{output_name} = {out.value}")',
        """
        if acts(getattr(out.value, "dtype", None) == torch.float64):
            self.body.writeline(f"{output_name} = {output_name}.to(tl.float32)")
        """,
    ),
)

fix(
    "flex_squared_size_is_float",
    "In a template's function, a size to a whole power is an integer.",
    first(
        "torch/_inductor/subgraph_lowering.py:PointwiseSubgraphLowering.call_function",
        """
        is_size_power = target is operator.pow and getattr(args[0], "is_integer", None) is True
        if acts(is_size_power and type(args[1]) is int and args[1] >= 0):
            return args[0] ** args[1]
        """,
    ),
)

fix(
    "flex_gradient_index_rank",
    "The index at which a captured tensor's gradient is added may have a lower rank than the tile.",
    first(
        "torch/_inductor/select_algorithm.py:ModificationWrapper._broadcast_index",
        """
        if acts(sympy.sympify(index).free_symbols):
            return f"({self._process_indexing(index)} + tl.zeros({shape}, tl.int32))"
        """,
    ),
)
