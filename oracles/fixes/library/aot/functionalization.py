"""Fixes for functionalization, which turns writes into new values. torch 2.9 to 2.16."""

from oracles.fixes.fix import add, after, before, first, fix

_TENSOR = "torch/_subclasses/functional_tensor.py"
_DISPATCH = f"{_TENSOR}:FunctionalTensorMode.__torch_dispatch__"
_AUTO = "torch/_higher_order_ops/auto_functionalize.py"

fix(
    "expand_write_subtracts_base",
    """A write through an expand that repeats nothing goes through a plain view instead, whose
    inverse needs no arithmetic.""",
    before(
        _DISPATCH,
        "return return_and_correct_aliasing(",
        """
        if func.is_view and isinstance(args[0], FunctionalTensor):
            origin = getattr(args[0], "_before_expand", None)
            if origin is None and func is torch.ops.aten.expand.default:
                origin = args[0], len(_view_steps(args[0]))
            for view in pytree.tree_leaves(outs_wrapped) if origin else ():
                view._before_expand = origin
        """,
    ),
    add(
        _TENSOR,
        """
        def _view_steps(tensor):
            return torch._C._functionalization.get_view_meta_sequence(tensor.elem)
        """,
    ),
    add(
        _TENSOR,
        """
        def _avoid_expand(mode, written):
            from torch.fx.experimental.symbolic_shapes import statically_known_true

            view, depth = getattr(written, "_before_expand", (None, 0))
            if view is None or len(_view_steps(view)) != depth:
                return
            with mode:
                for step in _view_steps(written)[depth:]:
                    result = torch._C._functionalization.apply_view_meta_sequence(view, [step])
                    if type(step).__name__.startswith("expand"):
                        if not acts(statically_known_true(result.numel() == view.numel())):
                            return
                        result = view.view(result.shape)
                    view = result
            written.elem = view.elem
            del written._before_expand
        """,
    ),
    before(
        _DISPATCH,
        "args_unwrapped, kwargs_unwrapped = pytree.tree_map_only(",
        """
        if func._schema.is_mutable and torch.Tag.inplace_view not in func.tags:
            for formal, given in torch._library.utils.zip_schema(func._schema, args, kwargs):
                if formal.alias_info and formal.alias_info.is_write:
                    for written in pytree.tree_leaves(given):
                        _avoid_expand(self, written)
        """,
    ),
    first(f"{_TENSOR}:PythonFunctionalizeAPI.replace", "_avoid_expand(self.mode, input_tensor)"),
)

fix(
    "custom_op_slice_offset_twice",
    "The start of a written slice is counted from its base's storage offset.",
    before(
        f"{_AUTO}:try_use_slice",
        "if tensor.storage_offset() % tensor.stride()[dim] != 0:",
        """
        if acts(not statically_known_true(base.storage_offset() == 0)):
            from torch.fx.experimental.symbolic_shapes import guard_or_true

            offset, step = tensor.storage_offset() - base.storage_offset(), tensor.stride(dim)
            if guard_or_true(step == 0) or guard_or_true(offset % step != 0):
                return None
            return dim, offset // step, offset // step + tensor.size(dim)
        """,
    ),
)

fix(
    "custom_op_writes_item_slice",
    "A written view of a data-dependent size or offset is given by its strides, not as a slice.",
    before(
        f"{_AUTO}:try_use_slice",
        "dim = None",
        """
        from torch.fx.experimental.symbolic_shapes import guard_or_false, has_free_unbacked_symbols

        for differs in (a != b for a, b in zip(base.size(), tensor.size())):
            if acts(not guard_or_false(differs) and not guard_or_false(torch.sym_not(differs))):
                return None
        if acts(has_free_unbacked_symbols(tensor.storage_offset())):
            return None
        """,
    ),
)

fix(
    "custom_op_real_view_of_complex",
    "A written real view of a complex tensor, or the reverse, is rebuilt with its own dtype.",
    after(
        f"{_AUTO}:write_view_information_to_args",
        "base = get_base(tensor)",
        """
        if acts(base is not None and base.is_complex() != tensor.is_complex()):
            kwargs[f"{prefix}_base_index"], kwargs[f"{prefix}_other_domain"] = base_index, True
            return use_as_strided(tensor)
        """,
    ),
    before(
        f"{_AUTO}:read_view_information_from_args",
        "return AsStridedViewInfo(",
        """
        if kwargs.pop(f"{prefix}_other_domain", False):
            info = AsStridedViewInfo(base_index, size, stride, storage_offset)
            info.other_domain = True
            return info
        """,
    ),
    first(
        f"{_AUTO}:AsStridedViewInfo.regenerate_view",
        """
        if getattr(self, "other_domain", False):
            base, offset = bases_list[self.base_index], self.storage_offset
            if base.is_complex():
                return torch.view_as_real(base).as_strided(self.size, self.stride, offset)
            strides = [2 * stride for stride in self.stride] + [1]
            return torch.view_as_complex(base.as_strided([*self.size, 2], strides, 2 * offset))
        """,
    ),
)

fix(
    "custom_op_subclass_views_unrelated",
    "Views that a subclass takes below autograd know their base if a custom operator writes.",
    before(
        _DISPATCH,
        "return return_and_correct_aliasing(",
        """
        if func.is_view and func is not torch.ops.aten.detach.default:
            for view in pytree.tree_leaves(outs_wrapped):
                if isinstance(args[0], FunctionalTensor) and view.dtype == args[0].dtype:
                    view._viewed = getattr(args[0], "_viewed", args[0])
        """,
    ),
    before(
        f"{_AUTO}:get_base",
        "return tensor._base",
        """
        if acts(tensor._base is None and hasattr(tensor, "_viewed")):
            return tensor._viewed
        """,
    ),
)

fix(
    "view_inside_inference_mode",
    "The functional wrapper of a view of a normal tensor is normal too, also in inference mode.",
    before(
        _DISPATCH,
        "can_auto_functionalize, do_auto_functionalize,",
        """
        if torch.is_inference_mode_enabled() and getattr(func, "is_view", False):
            if acts(isinstance(args[0], FunctionalTensor) and not args[0].is_inference()):
                wrap = torch.inference_mode(False)(wrap)
        """,
    ),
)

_WRAPPERS = "torch/_functorch/_aot_autograd/graph_capture_wrappers.py"
fix(
    "backward_write_changes_forward_output",
    "The forward outputs keep the values that they had before a custom backward wrote to them.",
    before(
        f"{_WRAPPERS}:fn_prepped_for_autograd",
        "return (fw_outs_to_return, out_grad_mask), (",
        """
        from torch._subclasses.functional_tensor import FunctionalTensor

        tensors = [o for o in outs if isinstance(o, FunctionalTensor)]
        pending, steps = [o.grad_fn for o in tensors if o._base is None], {None}
        while pending:
            if (step := pending.pop()) not in steps:
                steps.add(step)
                pending += [edge for edge, _ in step.next_functions]
        if any(isinstance(step, torch.autograd.function.BackwardCFunction) for step in steps):
            for o in tensors:
                o._after_forward = from_fun(o)
        """,
    ),
    after(
        f"{_WRAPPERS}:create_functionalized_fn",
        "f_outs, f_outs_descs = call_and_expect_output_descs(fn, f_args)",
        """
        for at, result in enumerate(f_outs[0] if trace_joint else ()):
            value = getattr(result, "_after_forward", None)
            if acts(value is not None and value is not from_fun(result)):
                f_outs = (*f_outs[0][:at], value, *f_outs[0][at + 1 :]), f_outs[1]
        """,
    ),
)

fix(
    "foreach_write_unseen_by_views",
    "A functionalized foreach write counts as a new version, so other views get a new `grad_fn`.",
    first(
        _DISPATCH,
        """
        name = getattr(getattr(func, "overloadpacket", None), "__name__", "")
        if name.startswith("_foreach_") and name.endswith("_") and torch.is_grad_enabled():
            operands = pytree.tree_leaves(args)
            if acts(any(isinstance(t, torch.Tensor) and t.requires_grad for t in operands)):
                torch.autograd.graph.increment_version(args[0])
        """,
    ),
)
