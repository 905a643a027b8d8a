"""Fixes for how single operators are decomposed, and lowered to loops. torch 2.9 to 2.16."""

from oracles.fixes.fix import add, after, before, first, fix, needs, one_of

_LOWERING = "torch/_inductor/lowering.py"
_GRAPH = "torch/_inductor/graph.py:GraphLowering"
_IR = "torch/_inductor/ir.py"
_CORE = "torch/_decomp/decompositions.py"
_INDUCTOR = "torch/_inductor/decomposition.py"
_TENSOR = "torch/_dynamo/variables/tensor.py:TensorVariable"

fix(
    "avg_pool_ceil_mode_gradient",
    """The gradient of average pooling is divided by the size of each window without the part that
    `ceil_mode` lets hang over the padding.""",
    add(
        _LOWERING,
        """
        def _divided_by_window_size(loader, x, kernel_size, stride, padding):
            dims = len(kernel_size)

            def load(index):
                count = ops.constant(1, torch.int32)
                sides = zip(index[-dims:], x.get_size()[-dims:], kernel_size, stride, padding)
                for window, size, width, step, pad in sides:
                    room = ops.index_expr(size + 2 * pad - window * step, torch.int32)
                    count = ops.mul(count, ops.minimum(room, ops.constant(width, torch.int32)))
                return ops.truediv(loader(index), ops.to_dtype(count, torch.float32))

            return load
        """,
    ),
    *(
        before(
            f"{_LOWERING}:{lowering}",
            "Pointwise.create(",
            f"""
            if divisor_override is None and count_include_pad and acts({overhangs}):
                grad_loader = _divided_by_window_size(grad_loader, x, kernel_size, stride, padding)
                divisor_override = 1
            """,
        )
        for lowering, overhangs in [
            ("avg_pool2d_backward", "ceil_mode1 or ceil_mode2"),
            ("avg_pool3d_backward", "ceil_mode_d or ceil_mode_h or ceil_mode_w"),
        ]
    ),
)

fix(
    "avg_pool_backward_short_tuple",
    "The backward pass of average pooling takes one kernel size, stride or padding for all sides.",
    *(
        first(
            f"{_LOWERING}:avg_pool{dims}d_backward",
            f"""
            kernel_size, stride, padding = (
                list(sides) * {dims} if acts(sides and len(sides) == 1) else sides
                for sides in (kernel_size, stride, padding)
            )
            """,
        )
        for dims in (2, 3)
    ),
)

fix(
    "custom_op_dynamic_offset_lost",
    "Inductor takes a symbolic storage offset from the traced value, as it does sizes and strides.",
    first(
        f"{_GRAPH}.call_function",
        """
        if acts(target is torch.ops.aten.sym_storage_offset.default):
            offset = self.current_node.meta["val"]
            return offset.node.expr if isinstance(offset, torch.SymInt) else offset
        """,
    ),
)

fix(
    "negative_view_input",
    "An input whose negative bit is set, and which is only read, is negated as it is loaded.",
    before(
        f"{_GRAPH}.run_node",
        "as_strided_ops = [",
        """
        if n.op == "placeholder" and isinstance(result, TensorBox):
            value = n.meta.get("val")
            if isinstance(value, torch.Tensor) and value.is_neg() and not value.is_complex():
                writes = (u for u in n.users if u.target is torch.ops.aten.copy_.default)
                if acts(not any(write.args[0] is n for write in writes)):
                    result = lowerings[torch.ops.aten.mul.Tensor](result, -1)
        """,
    ),
)

_FIT_OPERANDS = """
    for position, fake in enumerate(fake_operands):
        if not isinstance(fake, torch.Tensor) or free_unbacked_symbols(fake):
            continue
        operand, wanted = operands[position], convert_shape_to_inductor(fake.stride())
        if isinstance(operand, StorageBox) and isinstance(operand.data, ComputedBuffer):
            operand.data.decide_layout()
        actual = operand.maybe_get_stride()
        if acts(actual and not significant_strides_equal(wanted, actual, operand.get_size())):
            fitted = cls.require_exact_strides(TensorBox(operand), wanted)
            operands[position] = cls.realize_input(fitted)
"""
fix(
    "cond_operand_padded",
    "The operands of `torch.cond` get the strides that its branches are compiled for.",
    one_of(
        before(f"{_IR}:Switch.create", "fake_outputs = V.graph", _FIT_OPERANDS),
        before(f"{_IR}:Conditional.create", "fake_outputs = V.graph", _FIT_OPERANDS),
    ),
)

fix(
    "index_add_small_integers",
    "Sums into 8-bit and 16-bit integers go to ATen, since Triton has no atomic add for them.",
    first(
        "torch/_inductor/utils.py:needs_fallback_due_to_atomic_add_limitations",
        """
        if acts(dtype in (torch.int8, torch.uint8, torch.int16)):
            return True
        """,
    ),
)

fix(
    "int_pow_dynamic_exponent",
    "An integer power with a symbolic base or exponent falls back on the overload for a scalar.",
    before(
        f"{_LOWERING}:pow",
        "if is_integer_pow:",
        """
        if acts(is_integer_pow and isinstance(a, sympy.Expr)):
            return fallback_pow_scalar(a, b)
        if acts(is_integer_pow and isinstance(b, sympy.Expr)):
            return fallback_pow_tensor_scalar(a, b)
        """,
    ),
)

_GIVE_STRIDES = """
    if {}:
        x.realize()
        if acts(x.maybe_get_stride() is None):
            x = TensorBox(ir.ExternKernel.realize_input(x))
"""
_AFTER_REALIZING = f"{_LOWERING}:slice_", "if x.maybe_get_layout() is None"
fix(
    "item_index_of_reshape",
    "A view without strides is given some before it is indexed at an unknown position.",
    after(
        f"{_LOWERING}:select",
        "idx = sympy.expand(idx)",
        _GIVE_STRIDES.format("has_free_unbacked_symbols(idx)"),
    ),
    one_of(
        [
            needs(f"{_LOWERING}:slice_", "create_with_size"),
            after(*_AFTER_REALIZING, _GIVE_STRIDES.format("start_index is None")),
        ],
        after(*_AFTER_REALIZING, _GIVE_STRIDES.format("x.maybe_get_stride() is None")),
    ),
)

fix(
    "clamp_int_by_dynamic_float",
    "A symbolic float promotes the integer tensors of a decomposition, as a plain float does.",
    # Earlier releases make the bound of a clamp a plain float before it matters.
    needs("torch/fx/passes/_tensorify_python_scalars.py", "aten.clamp_min"),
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
            may_be_view = filled._is_view() or node.op == "placeholder"
            if acts(may_be_view and (filled.dim() == 2 or cube)):
                diagonal = self
                for _ in range(filled.dim() - 1):
                    diagonal = diagonal.call_method(tx, "diagonal", [], {})
                diagonal.call_method(tx, "fill_", args, {})
                return self
        """,
    ),
)

_INDEX_FILL = "torch/_refs/__init__.py:_index_fill"
fix(
    "index_fill_of_transposed",
    "The decomposition of `index_fill` restores its input's strides without writing in place.",
    before(
        _INDEX_FILL,
        "new_out.copy_(out)",
        """
        from torch.fx.experimental.proxy_tensor import get_proxy_mode

        functional = isinstance(out, torch._subclasses.functional_tensor.FunctionalTensor)
        if acts(get_proxy_mode() is not None and not functional):
            return torch.ops.aten.copy.default(new_out, out)
        """,
    ),
)

fix(
    "foreach_sub_alpha_dropped",
    "`_foreach_sub` scales what it subtracts by `alpha`.",
    needs(_LOWERING, "(aten._foreach_sub.List, sub)"),
    first(
        f"{_LOWERING}:make_foreach_pointwise.inner.apply_fn",
        """
        if acts(pw_fn is sub and alpha != 1):
            return pw_fn(*args, alpha=alpha)
        """,
    ),
)

fix(
    "max_pool_index_in_padding",
    "A window of max pooling whose maximum ties with its padding points at its first real element.",
    first(
        f"{_LOWERING}:_low_memory_max_pool_offsets_to_indices.increments_to_index",
        """
        if acts(any(padding)):
            sides = zip(reduction_idx, idx[-n_dim:], stride, padding, dilation)
            reduction_idx = [
                torch.utils._sympy.functions.Max(at, FloorDiv(pad - window * step + gap - 1, gap))
                for at, window, step, pad, gap in sides
            ]
        """,
    ),
)

fix(
    "any_of_uint8_is_bool",
    "`any` of a uint8 tensor is uint8, as in eager mode.",
    first(
        f"{_LOWERING}:reduce_any",
        """
        if acts(x.get_dtype() == torch.uint8):
            return to_dtype(reduce_any(to_dtype(x, torch.bool), dim, keepdim), torch.uint8)
        """,
    ),
)

fix(
    "cat_ignores_dtype_of_empty",
    "The empty parts that are dropped from a cat still have their say in its dtype.",
    before(
        f"{_INDUCTOR}:cat",
        "return aten.cat.default(filtered_tensors, dim)",
        """
        dtype = functools.reduce(torch.promote_types, (t.dtype for t in tensors))
        kept = functools.reduce(torch.promote_types, (t.dtype for t in filtered_tensors))
        if acts(dtype != kept):
            filtered_tensors = [t.to(dtype) for t in filtered_tensors]
        """,
    ),
)

fix(
    "online_softmax_of_one",
    "A softmax over one element is not lowered to a reduction.",
    after(
        f"{_LOWERING}:prepare_softmax_online",
        "rnumel = V.graph.sizevars.simplify(",
        """
        if acts(rnumel == 1 and config.unroll_reductions_threshold <= 1):
            return clone(x), lowerings[aten.exp](sub(x, x))
        """,
    ),
)

fix(
    "multilabel_margin_loss_unbatched",
    "The unreduced `multilabel_margin_loss` of one sample without a batch has no dimensions.",
    before(
        f"{_CORE}:multilabel_margin_loss_forward",
        "return z, is_target",
        """
        if acts(len(orig_input_shape) < 2 and z.dim() == 1):
            z = z.sum()
        """,
    ),
)

fix(
    "ldexp_ignores_exponent_dtype",
    "A floating exponent of `ldexp` has its say in the dtype of the result.",
    first(
        f"{_LOWERING}:ldexp_lowering",
        """
        if n.get_dtype().is_floating_point and V.graph.current_node.target is aten.ldexp.Tensor:
            wanted = V.graph.current_node.meta["val"].dtype
            if acts(wanted != (torch.float32 if is_integer_type(x) else x.get_dtype())):
                x = to_dtype(x, wanted)
        """,
    ),
)
