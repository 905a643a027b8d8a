"""Fixes for decompositions, which write an operator in terms of others. torch 2.9 to 2.16."""

from oracles.fixes.fix import before, first, fix, needs

_CORE = "torch/_decomp/decompositions.py"
_INDUCTOR = "torch/_inductor/decomposition.py"
_TENSOR = "torch/_dynamo/variables/tensor.py:TensorVariable"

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
    "clamp_int_by_dynamic_float",
    "A symbolic float promotes the integer tensors of a decomposition, as a plain float does.",
    before(
        f"{_CORE}:type_casts.inner",
        "utils.elementwise_dtypes(",
        """
        if include_non_tensor_args:
            leaves = pytree.arg_tree_leaves(*args, **kwargs)
            tensors = [x for x in leaves if isinstance(x, Tensor)]
            whole = not any(x.is_floating_point() or x.is_complex() for x in tensors)
            if acts(whole and any(isinstance(x, torch.SymFloat) for x in leaves)):
                flat_args.append(0.0)
        """,
    ),
)

fix(
    "threshold_of_integers_not_truncated",
    "The threshold for an integer tensor is truncated to an integer, as in eager mode.",
    before(
        "torch/_refs/nn/functional/__init__.py:threshold",
        "return torch.where(",
        """
        if utils.is_integer_dtype(a.dtype) and isinstance(threshold, float):
            if acts(threshold < 0 and threshold % 1 > 0):
                threshold = int(threshold)
        """,
    ),
)

fix(
    "lerp_channels_last_broadcast",
    "The ends of a lerp are broadcast before one is given the memory format of the other.",
    *(
        first(
            f"{_INDUCTOR}:{decomposition}",
            """
            if start.dim() != end.dim():
                if acts(suggest_memory_format(start) != torch.contiguous_format):
                    start, end = torch.broadcast_tensors(start, end)
            """,
        )
        for decomposition in ("_lerp_scalar", "_lerp_tensor")
    ),
)

fix(
    "lerp_item_weight",
    "A lerp whose weight is unknown until it runs chooses its formula in the kernel.",
    first(
        f"{_INDUCTOR}:_lerp_scalar",
        """
        if acts(isinstance(weight, (torch.SymInt, torch.SymFloat)) and not weight.node.has_hint()):
            dtype = torch._prims_common.get_computation_dtype(start.dtype)
            weight = torch.scalar_tensor(weight, dtype=dtype, device=start.device)
            return _lerp_tensor(start.to(dtype), end.to(dtype), weight).to(start.dtype)
        """,
    ),
)

fix(
    "integer_addcmul_in_float32",
    "Dynamo rewrites `addcmul_` as a fused multiply-add only for tensors that are not integers.",
    needs(f"{_TENSOR}.method_addcmul_", "inductor_prims.fma"),
    before(
        f"{_TENSOR}.method_addcmul_",
        "import inductor_prims",
        """
        if acts(self.dtype is not None and torch._prims_common.is_integer_dtype(self.dtype)):
            return None
        """,
    ),
)

fix(
    "fill_diagonal_of_view",
    "`fill_diagonal_` of a view or an input is traced as a fill of `diagonal()`, not `as_strided`.",
    first(
        f"{_TENSOR}.call_method",
        """
        if name == "fill_diagonal_" and len(args) == 1 and not kwargs:
            from torch.fx.experimental.symbolic_shapes import statically_known_true as known

            node = self.as_proxy().node
            filled = node.meta["example_value"]
            cube = filled.dim() > 2 and all(known(n == filled.shape[0]) for n in filled.shape)
            if acts((filled.dim() == 2 or cube) and (filled._is_view() or node.op == "placeholder")):
                diagonal = self
                for _ in range(filled.dim() - 1):
                    diagonal = diagonal.call_method(tx, "diagonal", [], {})
                diagonal.call_method(tx, "fill_", args, {})
                return self
        """,
    ),
)

fix(
    "masked_fill_changes_strides",
    "A functionalized `masked_fill_` keeps the strides of the tensor that it writes to.",
    first(
        "torch/_subclasses/functional_tensor.py:FunctionalTensorMode.__torch_dispatch__",
        """
        if getattr(func, "overloadpacket", None) is torch.ops.aten.masked_fill_:
            if isinstance(args[0], FunctionalTensor) and args[0].layout == torch.strided:
                if acts(not torch._prims_common.is_contiguous_or_false(args[0])):
                    with self:
                        filled = getattr(torch.ops.aten.masked_fill, func._overloadname)(*args)
                    func, args, kwargs = torch.ops.aten.copy_.default, (args[0], filled), {}
        """,
    ),
)
