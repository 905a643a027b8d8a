"""Fixes for results that are views, which AOTAutograd rebuilds at run time. torch 2.11 to 2.16."""

from oracles.fixes.fix import Edit, add, after, before, fix, needs

_AOT = "torch/_functorch/_aot_autograd"
_ANALYSIS = f"{_AOT}/collect_metadata_analysis.py"
_COLLECT = f"{_ANALYSIS}:run_functionalized_fw_and_collect_metadata"
_REBUILD = f"{_AOT}/functional_utils.py:gen_alias_from_base"

_BACKWARD_STEPS = add(
    _ANALYSIS,
    """
    def backward_steps(view_grad_fn, base):
        with FunctionalTensorMode():
            node, last = view_grad_fn, base.grad_fn
        while node is not None and node is not last:
            yield node
            node = next((edge for edge, _ in node.next_functions if edge is not None), None)
    """,
)
_IS_CUSTOM = "isinstance(step, torch.autograd.function.BackwardCFunction)"
_IS_HOOKED = '"hooked" in step.metadata'


def _keep_view_of_input(test: str) -> Edit:
    """A view of an input stays a result of the graph if a step of its backward passes the test."""
    return after(
        _COLLECT,
        "if isinstance(grad_fn, torch.autograd.function.BackwardCFunction):",
        f"""
        if grad_fn and curr_storage in inp_storage_refs and not is_result_of_custom_autograd_fn:
            steps = backward_steps(grad_fn, flat_f_args[inp_storage_refs[curr_storage]])
            if acts(any({test} for step in steps)):
                is_result_of_custom_autograd_fn = True
        """,
    )


def _keep_view_of_intermediate(test: str) -> Edit:
    """Likewise for a view of an intermediate, which is then treated as its only alias."""
    return before(
        _COLLECT,
        "out_tensor_alias_counts[curr_storage] == 1",
        f"""
        if num_aliased_outs_that_are_not_multi_output_views > 1:
            steps = backward_steps(grad_fn, o._base)
            if acts(any({test} for step in steps)):
                num_aliased_outs_that_are_not_multi_output_views = 1
        """,
    )


fix(
    "custom_backward_of_returned_alias",
    "An alias of an intermediate that came through an autograd.Function keeps its backward.",
    _BACKWARD_STEPS,
    _keep_view_of_intermediate(_IS_CUSTOM),
)

fix(
    "custom_backward_of_viewed_input",
    "A view of an input keeps the backward of an autograd.Function anywhere between the two.",
    _BACKWARD_STEPS,
    _keep_view_of_input(_IS_CUSTOM),
)

fix(
    "hook_on_returned_view_dropped",
    "A returned view with a gradient hook is not rebuilt from its base, which would lose the hook.",
    after(
        "torch/_higher_order_ops/register_hook.py:RegisterHookOp.__call__",
        "tensor.register_hook(hook)",
        """
        if tensor.grad_fn is not None:
            tensor.grad_fn.metadata["hooked"] = True
        """,
    ),
    _BACKWARD_STEPS,
    _keep_view_of_input(_IS_HOOKED),
    _keep_view_of_intermediate(_IS_HOOKED),
)

fix(
    "subclass_view_offset_twice",
    "A wrapper subclass counts as a view of a copied input only if its inner tensors are.",
    needs(_REBUILD, "aliased_base_tensor.storage_offset() + storage_offset"),
    after(
        _REBUILD,
        "aliased_base_tensor.untyped_storage()._cdata",
        """
        if is_traceable_wrapper_subclass(target_meta_tensor):
            from torch._subclasses.fake_tensor import get_plain_tensors

            ours, theirs = (
                {p.untyped_storage()._cdata for p in get_plain_tensors(t, out=[])
                 if isinstance(p, Tensor) and torch._C._has_storage(p)}
                for t in (aliased_base_tensor, target_meta_tensor)
            )
            if acts(ours & theirs and storage_offset != target_meta_tensor.storage_offset()):
                storage_offset = target_meta_tensor.storage_offset()
        """,
    ),
)

fix(
    "written_slice_view_strides",
    """The strides of a returned view of a written argument are worked out on that argument, not on
    its new value, which may be laid out otherwise.""",
    add(
        f"{_AOT}/graph_capture_wrappers.py",
        """
        def view_of_original(view, written, original):
            from contextlib import suppress

            from torch._subclasses.functional_tensor import FunctionalTensor
            from torch.fx.experimental.symbolic_shapes import statically_known_true, sym_eq
            from torch.utils._python_dispatch import transform_subclass

            if is_traceable_wrapper_subclass(view) and type(view) is type(original):
                return transform_subclass(view, lambda name, part: view_of_original(
                    part, getattr(written, name, None), getattr(original, name, None)
                ))
            if not all(isinstance(t, FunctionalTensor) for t in (view, written)):
                return view
            if view.layout != torch.strided or not torch._C._is_alias_of(view, written):
                return view
            if statically_known_true(sym_eq(from_fun(written).stride(), original.stride())):
                return view
            steps = torch._C._functionalization.get_view_meta_sequence(view.elem)
            with torch.no_grad(), suppress(RuntimeError):
                view = torch._C._functionalization.apply_view_meta_sequence(original, steps)
                acts()
            return view
        """,
    ),
    after(
        f"{_AOT}/graph_capture_wrappers.py:create_functionalized_fn",
        "f_outs, f_outs_descs = call_and_expect_output_descs(fn, f_args)",
        """
        for at, out_info in enumerate(meta.output_info, meta.num_mutated_inp_runtime_indices):
            if out_info.output_type is not OutputType.alias_of_input:
                continue
            base, views = meta.input_info[out_info.base_idx], out_info.view_meta_sequence
            replayed = views and not any(step.has_symbolic_inputs for step in views.sequence)
            if replayed and config.view_replay_for_aliased_outputs:
                continue
            if base.mutates_data and not base.mutates_metadata:
                outs = list(f_outs[0] if trace_joint else f_outs)
                sides = (f_args[0], args[0]) if trace_joint else (f_args, args)
                outs[at] = view_of_original(outs[at], *[s[out_info.base_idx] for s in sides])
                f_outs = (tuple(outs), f_outs[1]) if trace_joint else tuple(outs)
        """,
    ),
    # A rebuilt wrapper subclass has the strides that were traced, but its inner tensor is right.
    before(
        _REBUILD,
        "if aliased_base_tensor.is_complex() and not",
        """
        pair = aliased_base_tensor, target_meta_tensor
        if type(pair[0]) is type(pair[1]) and is_traceable_wrapper_subclass(pair[0]):
            name = next(iter(pair[0].__tensor_flatten__()[0]), "")
            old, new = parts = [getattr(t, name, None) for t in pair]
            if all(type(p) is Tensor and p.shape == t.shape for p, t in zip(parts, pair)):
                places = {(t.stride(), t.storage_offset()) for t in (old, aliased_base_tensor)}
                if len(places) == 1 and not old.is_contiguous():
                    if acts(torch._C._is_alias_of(old, new) and new.stride() != stride):
                        stride, storage_offset = new.stride(), new.storage_offset()
        """,
    ),
)

fix(
    "chunk_of_written_input_detached",
    "Chunks of an input that the graph writes are rebuilt from that input, like its other views.",
    before(
        _COLLECT,
        "and num_aliased_outs_that_are_not_multi_output_views == 0",
        """
        if grad_fn is not None and not num_aliased_outs_that_are_not_multi_output_views:
            if acts(input_info[base_idx].mutates_data):
                num_aliased_outs_that_are_not_multi_output_views = 1
        """,
    ),
)

fix(
    "custom_view_of_written_input_detached",
    "What an identity autograd.Function returns for a written input is a view of that input.",
    after(
        f"{_AOT}/graph_capture_wrappers.py:create_functionalized_fn",
        "f_outs, f_outs_descs = call_and_expect_output_descs(fn, f_args)",
        """
        for at, out_info in enumerate(meta.output_info, meta.num_mutated_inp_runtime_indices):
            if not trace_joint or out_info.output_type is not OutputType.custom_function_view:
                continue
            view, views = f_outs[0][at], torch._C._functionalization
            for i in meta.mutated_graph_handled_indices:
                pair = [getattr(t, "elem", None) for t in (view, f_args[0][i])]
                if all(t is not None and torch._is_functional_tensor(t) for t in pair):
                    same_layout = not meta.input_info[i].mutates_metadata
                    if acts(same_layout and torch._C._is_alias_of(*pair)):
                        steps = views.get_view_meta_sequence(view.elem)
                        with torch.no_grad():
                            rebuilt = views.apply_view_meta_sequence(args[0][i], steps)
                        f_outs = (*f_outs[0][:at], rebuilt, *f_outs[0][at + 1 :]), f_outs[1]
        """,
    ),
)

fix(
    "inplace_view_replayed_twice",
    "Views are not replayed on an intermediate that an in-place view operation has changed.",
    after(
        _COLLECT,
        "view_meta_sequence = ViewMetaSequence(o)",
        """
        if output_type is not OutputType.alias_of_input:
            base = flat_f_outs[base_idx] if o._base is None else o._base
            if isinstance(base, FunctionalTensor):
                if acts(torch._functionalize_has_metadata_mutation(base.elem)):
                    view_meta_sequence = None
        """,
    ),
)

fix(
    "view_rebuilt_after_data_assignment",
    "A view of an input's former storage is a result of the graph, and is not rebuilt.",
    before(
        _COLLECT,
        "is_result_of_custom_autograd_fn = False",
        """
        at = inp_storage_refs.get(curr_storage)
        if at is not None and input_info[at].mutates_storage_metadata:
            if isinstance(o, FunctionalTensor) and isinstance(flat_f_args[at], FunctionalTensor):
                if acts(not torch._C._is_alias_of(o.elem, flat_f_args[at].elem)):
                    functional_tensor_storage_changed = True
        """,
    ),
)

fix(
    "detached_output_is_same_object",
    "Results that share memory but are distinct tensors in the trace are distinct objects.",
    before(
        "torch/_dynamo/output_graph.py:OutputGraph._call_user_compiler",
        "return compiled_fn",
        """
        nodes = torch.utils._pytree.tree_leaves(gm.graph.output_node().args)
        traced = [getattr(node, "meta", {}).get("example_value") for node in nodes]
        plain = [
            (at, t)
            for at, t in enumerate(traced)
            if type(t) is torch._subclasses.FakeTensor and not t.requires_grad
        ]
        twins = [
            (one, other)
            for (one, a), (other, b) in itertools.combinations(plain, 2)
            if a is not b and a.dim() == b.dim() and torch._C._is_alias_of(a, b)
        ]
        if twins:

            @functools.wraps(compiled_fn)
            def compiled_fn(*args, run=compiled_fn):
                results = list(run(*args))
                for one, other in twins:
                    if acts(results[one] is results[other]):
                        results[other] = results[other].detach()
                return results
        """,
    ),
)
