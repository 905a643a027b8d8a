"""Fixes for what a compiled backward pass saves and receives. torch 2.11 to 2.16."""

from oracles.fixes.fix import Edit, OneOf, add, after, before, first, fix, one_of, replace

_AOT = "torch/_functorch/_aot_autograd"
_COMPILE = f"{_AOT}/graph_compile.py"
_RUNTIME = f"{_AOT}/runtime_wrappers.py"

fix(
    "backward_overwrites_written_input",
    "The new value of a written input may live in that input, so backward does not reuse it.",
    after(
        f"{_COMPILE}:collect_bw_donated_buffer_idxs",
        "fw_donated_buffer = collect_fw_donated_buffer_idxs(",
        """
        writes = fw_module.graph.find_nodes(op="call_function", target=torch.ops.aten.copy_.default)
        new_values = [n.meta.get("val") for write in writes for n in write.all_input_nodes]
        free = collect_fw_donated_buffer_idxs(new_values, [], [], saved_tensors)
        if acts(not set(fw_donated_buffer) <= set(free)):
            fw_donated_buffer = [i for i in fw_donated_buffer if i in free]
        """,
    ),
)

fix(
    "overlapping_output_gradient",
    "The gradient of an output is never expected in strides at which its elements may overlap.",
    before(
        f"{_AOT}/schemas.py:MemoryFormatMeta.from_tensor",
        "if use_memory_format:",
        """
        if not use_memory_format and t.layout == torch.strided and t.numel():
            reach = 0
            for stride, size in sorted(zip(t.stride(), t.shape)):
                if acts(size > 1 and 0 < stride <= reach):
                    use_memory_format = True
                reach += stride * (size - 1)
        """,
    ),
)

_BUILDERS = ("_AOTDispatchAutogradFunctionFactory.build", "AOTDispatchAutograd.post_compile")


def _ending_forward(code: str) -> OneOf:
    """Statements for the end of the forward method of the graph's autograd.Function."""
    anchor = "ctx._materialize_non_diff_grads = False"
    return one_of(*(after(f"{_RUNTIME}:{builder}", anchor, code) for builder in _BUILDERS))


def _starting(method: str, code: str) -> OneOf:
    """Statements for the start of another of its methods."""
    return one_of(*(first(f"{_RUNTIME}:{b}.CompiledFunction.{method}", code) for b in _BUILDERS))


fix(
    "identical_outputs_share_gradient",
    "Outputs for which the backend returns one tensor object each get a gradient of their own.",
    _ending_forward(
        """
        seen = set()
        for at, result in enumerate(raw_returns):
            if isinstance(result, torch.Tensor) and id(result) in seen:
                if acts(id(result) not in map(id, fw_outs_not_requiring_grad)):
                    raw_returns[at] = result.detach()
            seen.add(id(result))
        """
    ),
)

fix(
    "detached_view_requires_grad",
    """An output that needs no gradient is detached if the backend returns it as a view of one
    that does.""",
    _ending_forward(
        """
        constant = set(map(id, fw_outs_not_requiring_grad))
        for at, result in enumerate(raw_returns):
            if id(result) in constant and (base := result._base) is not None:
                if acts(id(base) not in constant and id(base) in map(id, raw_returns)):
                    raw_returns[at] = result.detach()
                    fw_outs_not_requiring_grad = [*fw_outs_not_requiring_grad, raw_returns[at]]
                    ctx.mark_non_differentiable(*fw_outs_not_requiring_grad)
        """
    ),
)

fix(
    "unpack_hook_changes_strides",
    "What an unpack hook returns is put back into the strides that the backward graph expects.",
    _ending_forward(
        """
        if torch._C._autograd._top_saved_tensors_default_hooks(True):
            ctx.saved_strides = {
                at: (t.shape, t.stride())
                for at, t in enumerate(ctx.to_save or ())
                if t.layout == torch.strided and not t.is_nested
            }
        """
    ),
    _starting(
        "_backward_impl",
        """
        for at, (shape, strides) in getattr(ctx, "saved_strides", {}).items():
            at += len(ctx.symints)
            given = all_args[at]
            if acts(given.shape == shape and given.stride() != strides and given.numel() > 1):
                all_args[at] = given.new_empty_strided(shape, strides)
                once = tuple(slice(None if stride else 1) for stride in strides)
                all_args[at][once] = given[once]
        """,
    ),
)

_RESULTS_FED = add(
    _COMPILE,
    """
    def results_fed(bw_module, meta):
        '''For each input, the forward results whose gradients reach it, unless that is all.'''
        written = [meta.input_info[i] for i in meta.mutated_inp_runtime_indices]
        has_tangent = [info.mutates_data and info.requires_grad for info in written]
        for i, info in enumerate(meta.output_info):
            needs_grad = getattr(info, "requires_grad_for_backward", info.requires_grad)
            has_tangent.append(needs_grad and i not in meta.aliased_out_indices)
        has_tangent += [True] * meta.num_intermediate_bases
        results = [at for at, has in enumerate(has_tangent) if has]
        tangents, fed = {f"tangents_{n}": {at} for n, at in enumerate(results, 1)}, {}
        for node in bw_module.graph.nodes:
            fed[node] = tangents.get(node.name) or set().union(*map(fed.get, node.all_input_nodes))
        feeds = [fed.get(grad, ()) for grad in node.args[0][: len(meta.input_info)]]
        return [sorted(feed) if len(feed) < len(results) else [] for feed in feeds]
    """,
)


def _drop_unreached(name: str, inputs: str) -> list[Edit | OneOf]:
    """Edits by which these inputs get no gradient if none of the results that they feed got one."""
    return [
        _RESULTS_FED,
        before(
            f"{_COMPILE}:_aot_stage2a_partition",
            "return ( fw_module,",
            f"""
            if maybe_subclass_meta is None:
                feeds = enumerate(results_fed(bw_module, fw_metadata))
                fw_metadata.{name} = {{i: feed for i, feed in feeds if feed and i in {inputs}}}
            """,
        ),
        add(
            _RUNTIME,
            f"""
            def drop_{name}(feeds, grads, given):
                if torch.compiler.is_compiling():
                    return None
                kept = list(grads)
                for at, feed in enumerate(feeds[: len(grads)]):
                    if feed and grads[at] is not None and all(given[i] is None for i in feed):
                        acts()
                        kept[at] = None
                return tuple(kept)
            """,
        ),
        _starting(
            "forward",
            f"""
            feeds = getattr(CompiledFunction.metadata, "{name}", None)
            if feeds and any(ctx.needs_input_grad) and not torch._dynamo.config.compiled_autograd:
                edges = [i for i, t in enumerate(deduped_flat_tensor_args) if isinstance(t, Tensor)]
                ctx.register_hook(functools.partial(drop_{name}, [feeds.get(i) for i in edges]))
            """,
        ),
    ]


fix(
    "unused_gradient_is_zero",
    "An input gets no gradient, rather than zeros, if none of the outputs that it feeds got one.",
    *_drop_unreached("unused_inputs", "range(len(fw_metadata.input_info))"),
)

fix(
    "written_buffer_links_steps",
    """A written input that feeds only its own new value passes no gradient to the call that wrote
    it before, whose backward pass is then not run.""",
    *_drop_unreached("unused_buffers", "fw_metadata.mutated_inp_runtime_indices"),
    _starting(
        "forward",
        """
        if CompiledFunction.metadata.mutated_inp_runtime_indices and any(ctx.needs_input_grad):
            if not torch._dynamo.config.compiled_autograd:
                ctx.reached = reached = []
                ctx.register_prehook(lambda gs: reached.append(any(g is not None for g in gs)))
        """,
    ),
    _starting(
        "backward",
        """
        if acts(getattr(ctx, "reached", None) and not ctx.reached.pop()):
            return (None,) * len(ctx.needs_input_grad)
        """,
    ),
)

fix(
    "outputs_share_one_backward",
    """A backward pass through some outputs of a graph keeps the saved tensors for a later pass
    through the others.""",
    add(
        _RUNTIME,
        """
        def keep_for_other_outputs(ctx, meta):
            given, (done, saved) = ctx.given.pop(), vars(ctx).pop("kept", (set(), None))
            if not given or torch._C._autograd._get_current_graph_task_keep_graph() and not done:
                return ctx
            if done & given or done and min(given) < len(meta.mutated_inp_runtime_indices):
                return ctx
            is_last = len(done | given) >= len(meta.subclass_tangent_meta)
            if not acts(bool(done)):
                if is_last:
                    return ctx
                saved = ctx.saved_tensors
            if not is_last:
                donated = {at - len(ctx.symints) for at in meta.bw_donated_idxs or ()}
                copy = torch._prims_common.clone_preserve_strides
                kept = [(copy(t) if at in donated else t).detach() for at, t in enumerate(saved)]
                ctx.kept = done | given, kept

            class Context:
                def __getattr__(self, name):
                    return saved if name == "saved_tensors" else getattr(ctx, name)

                def __setattr__(self, name, value):
                    setattr(ctx, name, value)

            return Context()
        """,
    ),
    _starting(
        "forward",
        """
        if len(CompiledFunction.metadata.subclass_tangent_meta) > 1 and any(ctx.needs_input_grad):
            if not torch._dynamo.config.compiled_autograd:
                ctx.given = given = []
                ctx.register_prehook(
                    lambda gs: given.append({at for at, g in enumerate(gs) if g is not None})
                )
        """,
    ),
    _starting(
        "backward",
        """
        if getattr(ctx, "given", None):
            ctx = keep_for_other_outputs(ctx, CompiledFunction.metadata)
        """,
    ),
)

fix(
    "saved_scalar_item_unwrapped",
    "The check of custom operators answers item() itself if the number has been unwrapped.",
    first(
        f"{_RUNTIME}:_AnalyzeCustomOpInputOutputMode.__torch_dispatch__",
        """
        if func is torch.ops.aten._local_scalar_dense.default:
            if acts(not isinstance(args[0], torch.Tensor)):
                return args[0]
        """,
    ),
)

_CHECKPOINT = "torch/_higher_order_ops/wrap.py:tag_activation_checkpoint_impl"
fix(
    "checkpoint_redraws_random_numbers",
    "A checkpoint that runs on real tensors restores the random state when it recomputes.",
    first(_CHECKPOINT, 'preserve = kwargs.get("preserve_rng_state", True)'),
    before(
        _CHECKPOINT,
        "return checkpoint(run_with_interpreter,",
        """
        from torch.utils.checkpoint import get_device_states

        if preserve and not torch._guards.detect_fake_mode(args):
            old = [torch.get_rng_state(), *get_device_states(*args)[1]]
            kwargs["preserve_rng_state"] = True
            result = checkpoint(run_with_interpreter, *args, **kwargs)
            new = [torch.get_rng_state(), *get_device_states(*args)[1]]
            with torch.utils._python_dispatch._disable_current_modes():
                acts(not all(map(torch.equal, old, new)))
            return result
        """,
    ),
)

fix(
    "write_to_checkpoint_result",
    "A result of a checkpoint that is written later is a copy, since the region may save it.",
    first(
        "torch/_dynamo/output_graph.py:OutputGraph._call_user_compiler",
        """
        checkpoint = torch.ops.higher_order.tag_activation_checkpoint
        for region in gm.graph.find_nodes(op="call_function", target=checkpoint):
            given = [node.meta.get("example_value") for node in region.all_input_nodes]
            given = [t for t in given if isinstance(t, Tensor)]
            for result in list(region.users):
                value = result.meta.get("example_value")
                if not isinstance(value, Tensor) or not value.requires_grad or not value._version:
                    continue
                if acts(not any(torch._C._is_alias_of(t, value) for t in given)):
                    with gm.graph.inserting_after(result):
                        copied = gm.graph.call_method("clone", (result,))
                    copied.meta.update(result.meta)
                    result.replace_all_uses_with(copied, lambda user: user is not copied)
                    gm.recompile()
        """,
    ),
)

fix(
    "cond_gradient_strides_differ",
    "A gradient that the branches of torch.cond lay out differently is made contiguous in both.",
    before(
        "torch/_higher_order_ops/cond.py:CondAutogradOp.backward",
        "grads = cond_op(",
        """
        from torch.fx.experimental.symbolic_shapes import statically_known_true, sym_eq

        clone, layout = torch.ops.aten.clone.default, {"memory_format": torch.contiguous_format}
        branches = [(gm, gm.graph.output_node()) for gm in (true_bw_gm, false_bw_gm)]
        for pair in zip(*(pytree.tree_leaves(output.args) for _, output in branches)):
            a, b = (getattr(node, "meta", {}).get("val") for node in pair)
            if isinstance(a, torch.Tensor) and isinstance(b, torch.Tensor):
                if all(map(torch._prims_common.is_contiguous_or_false, (a, b))):
                    continue
                if acts(not statically_known_true(sym_eq(a.stride(), b.stride()))):
                    for (gm, output), node in zip(branches, pair):
                        with gm.graph.inserting_before(output):
                            dense = gm.graph.call_function(clone, (node,), layout)
                        output.replace_input_with(node, dense)
                        gm.recompile()
        """,
    ),
)

_SHAPES = "torch/fx/experimental/symbolic_shapes.py:PropagateUnbackedSymInts"
fix(
    "cumsum_backward_unbacked_size",
    "The gradient of a cumsum over a data-dependent size is traced without asking for that size.",
    add(
        _SHAPES,
        """
        def cumsum_without_guards(self, input, dim, *, dtype=None):
            class Cumsum(torch.autograd.Function):
                forward = staticmethod(lambda ctx, x: x.cumsum(dim, dtype=dtype))
                backward = staticmethod(lambda ctx, grad: grad.flip(dim).cumsum(dim).flip(dim))

            return Cumsum.apply(input)
        """,
    ),
    replace(
        f"{_SHAPES}.run_node",
        "result = super().run_node(n)",
        """
        x = None
        if n.target is torch.cumsum or (n.op == "call_method" and n.target == "cumsum"):
            args, kwargs = self.fetch_args_kwargs_from_env(n)
            if args and set(kwargs) <= {"dim", "dtype"}:
                x = None if torch._C._are_functorch_transforms_active() else args[0]
        if x is not None and x.requires_grad and acts(has_free_unbacked_symbols(x.shape)):
            with self._set_current_node(n):
                result = self.cumsum_without_guards(*args, **kwargs)
        else:
            result = super().run_node(n)
        """,
    ),
)

fix(
    "zero_tensor_read_in_first_call",
    "The check of custom operators still dispatches on a zero tensor, which has no memory.",
    first(
        f"{_RUNTIME}:_AnalyzeCustomOpInputOutputMode.__torch_dispatch__",
        """
        given = tree_flatten((args, kwargs))[0]
        if acts(any(type(t) is torch.Tensor and t._is_zerotensor() for t in given)):
            with torch._C._SetExcludeDispatchKeyGuard(torch._C.DispatchKey.ZeroTensor, False):
                return func(*args, **(kwargs or {}))
        """,
    ),
)

fix(
    "backward_keeps_forward_autocast",
    """The backward pass is traced without autocast, as eager mode runs it after the block.
    A backward pass that is run inside the block is then more precise than eager mode's.""",
    after(
        f"{_AOT}/graph_capture_wrappers.py:create_joint.inner_fn",
        "backward_pass_autocast = torch._functorch.config.backward_pass_autocast",
        """
        is_assumed = backward_pass_autocast == "same_as_forward"
        if acts(is_assumed and torch._C._is_any_autocast_enabled()):
            backward_pass_autocast = "off"
        """,
    ),
)
