"""Fixes for Inductor's lowerings, which turn operators into loops. torch 2.9 to 2.16."""

from oracles.fixes.fix import add, after, before, first, fix, needs, one_of

_LOWERING = "torch/_inductor/lowering.py"
_GRAPH = "torch/_inductor/graph.py:GraphLowering"
_IR = "torch/_inductor/ir.py"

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
                    result = lowerings[torch.ops.aten.neg.default](result)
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
    "A view without strides is given some before it is indexed at a position that is not yet known.",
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
