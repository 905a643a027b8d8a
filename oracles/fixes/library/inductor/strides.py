"""Fixes for operators whose traced results are laid out unlike eager's. torch 2.9 to 2.16."""

from oracles.fixes.fix import before, first, fix, replace

_CORE = "torch/_decomp/decompositions.py"

fix(
    "batch_norm_cpu_strides",
    "On the CPU, a traced batch norm is contiguous or channels-last, as the kernel's result is.",
    before(
        f"{_CORE}:native_batch_norm_helper",
        "save_mean = save_mean.to(",
        """
        if not utils.is_contiguous_or_false(input):
            dense = output.contiguous(memory_format=utils.suggest_memory_format(input))
            if acts(dense is not output):
                output = dense
        """,
    ),
)

fix(
    "upsample_nearest1d_strides",
    "A traced 1-d nearest upsampling is contiguous, as the kernel's result is.",
    before(
        f"{_CORE}:_upsample_nearest",
        "return result",
        """
        if acts(result.ndim == 3 and not utils.is_contiguous_or_false(result)):
            result = result.contiguous()
        """,
    ),
)

fix(
    "replication_pad_backward_strides",
    "On the CPU, the traced gradient of 2-d padding has the input's memory format.",
    before(
        "torch/_meta_registrations.py:meta_pad2d_backward",
        "return self.new_empty(",
        """
        if device_hint(self) == "cpu":
            if acts(utils.suggest_memory_format(self) == torch.channels_last):
                return torch.empty_like(self, memory_format=torch.channels_last)
        """,
    ),
)

fix(
    "masked_fill_changes_strides",
    "A functionalized write, such as `masked_fill_`, keeps the strides of the tensor written to.",
    first(
        "torch/_subclasses/functional_tensor.py:FunctionalTensorMode.__torch_dispatch__",
        """
        name = getattr(getattr(func, "overloadpacket", None), "__name__", "")
        densifying = "masked_fill_", "index_add_", "index_copy_", "tril_", "triu_"
        densifying += "scatter_", "scatter_add_", "scatter_reduce_"
        if name in densifying and func.namespace == "aten":
            if isinstance(args[0], FunctionalTensor) and args[0].layout == torch.strided:
                if acts(not torch._prims_common.is_contiguous_or_false(args[0])):
                    functional = getattr(getattr(torch.ops.aten, name[:-1]), func._overloadname)
                    with self:
                        new = functional(*args, **(kwargs or {}))
                    func, args, kwargs = torch.ops.aten.copy_.default, (args[0], new), {}
        """,
    ),
)

fix(
    "cat_of_one_keeps_strides",
    "A cat of one tensor, even if it is repeated, is contiguous or channels-last as in eager mode.",
    before(
        "torch/_inductor/decomposition.py:cat",
        "return ( filtered_t.clone()",
        """
        formats = set(map(torch._prims_common.suggest_memory_format, tensors))
        layout = formats.pop() if len(formats) == 1 else torch.contiguous_format
        if layout == torch.contiguous_format:
            if acts(not torch._prims_common.is_contiguous_or_false(filtered_t)):
                return filtered_t.to(promoted_dtype).clone(memory_format=layout)
        """,
    ),
    before(
        "torch/_inductor/decomposition.py:cat",
        "shape = list(inp.shape)",
        """
        if acts(not torch._prims_common.is_contiguous_or_false(inp)):
            return NotImplemented
        """,
    ),
)

fix(
    "log_sigmoid_cpu_strides",
    "On the CPU, a traced `log_sigmoid` is contiguous, as the kernel's result is.",
    first(
        f"{_CORE}:log_sigmoid_forward",
        """
        if acts(self.is_cpu and not utils.is_contiguous_or_false(self)):
            self = self.contiguous()
        """,
    ),
)

fix(
    "channel_shuffle_cpu_strides",
    "On the CPU, a traced `channel_shuffle` is a new tensor in the memory format of its input.",
    before(
        "torch/_refs/nn/functional/__init__.py:channel_shuffle",
        "return ( input.reshape(",
        """
        layout = utils.suggest_memory_format(input)
        if device_hint(input) == "cpu":
            if acts(layout != torch.contiguous_format or groups == 1 or groups == c):
                shuffled = input.reshape(n, groups, cg, *dhw).transpose(1, 2).reshape(input.shape)
                return shuffled.clone(memory_format=layout)
        """,
    ),
)

fix(
    "returned_chunks_are_padded",
    "A tensor is not padded if the parts that it is split into are returned.",
    replace(
        "torch/_inductor/graph.py:extend_user_visible_output_strides",
        "_is_view_op(current.target)",
        """
        (
            _is_view_op(current.target)
            or acts(current.target is operator.getitem and _is_view_op(current.args[0].target))
        )
        """,
    ),
    before(
        "torch/_inductor/graph.py:mark_nodes_dislike_padding",
        "op = _get_overload_packet(cur)",
        """
        if cur.target is operator.getitem and cur in extended_user_visible_nodes:
            if not config.pad_outputs and _is_view_op(cur.args[0].target):
                cur.meta["dislike_padding"] = True
        """,
    ),
)

fix(
    "constant_scatter_follows_index",
    "A scatter into a constant that becomes a `where` is contiguous, whatever its index is.",
    before(
        "torch/_inductor/fx_passes/joint_graph.py:scatter_upon_const_tensor",
        "match.replace_by_example(",
        """
        if acts(not torch._prims_common.is_contiguous_or_false(selector.meta["val"])):
            pointwise = repl_fn

            def repl_fn(*args):
                return pointwise(*args).contiguous()
        """,
    ),
)

fix(
    "power_of_number_strides",
    "A traced power of a number is contiguous, as the kernel's result is.",
    first(
        "torch/_refs/__init__.py:_make_elementwise_binary_reference.inner._ref",
        """
        if prim.__name__ == "pow" and isinstance(a, Number) and isinstance(b, TensorLike):
            if acts(not utils.is_contiguous_or_false(b)):
                b = b.contiguous()
        """,
    ),
)
