"""Fixes for arguments of a compiled graph that share memory. torch 2.11 to 2.16."""

from oracles.fixes.fix import add, after, before, fix, needs

_ANALYSIS = "torch/_functorch/_aot_autograd/input_output_analysis.py"
_METADATA = f"{_ANALYSIS}:create_synthetic_base_metadata"
_WRAPPER = "torch/_functorch/_aot_autograd/runtime_wrappers.py:AOTSyntheticBaseWrapper"
_CACHE_KEY = "torch/_functorch/_aot_autograd/autograd_cache.py:AOTAutogradCacheDetails.__init__"
_GUARDS = "torch/_dynamo/guards.py"

fix(
    "argument_aliasing_unguarded",
    """A graph that writes to an argument is guarded on which arguments overlap that one, and on
    where they lie in their common base.""",
    needs(f"{_GUARDS}:GuardBuilder.get", "guard_or_source"),
    # The wrapper is cached with the graph, so its post_compile also runs after a cache hit.
    before(
        f"{_WRAPPER}.pre_compile",
        "is_inference = not self.trace_joint",
        """
        self.written = {i for i, info in enumerate(fw_metadata.input_info) if info.mutates_data}
        self.static_places = {
            i: [type(n) is int for n in place_in_base(arg)]
            for i, arg in enumerate(flat_args if self.written else ())
            if place_in_base(arg)
        }
        """,
    ),
    before(
        f"{_WRAPPER}.post_compile",
        "if not self.needs_post_compile:",
        """
        context = TracingContext.try_get()
        sources = getattr(aot_config, "aot_autograd_arg_pos_to_source", None)
        if context and sources and len(getattr(self, "static_places", ())) > 1:
            context.written_arguments = [
                (source, i in self.written, self.static_places[i])
                for i, source in enumerate(sources)
                if source is not None and i in self.static_places
            ]
        """,
    ),
    add(
        _WRAPPER.partition(":")[0],
        """
        def place_in_base(t):
            if not isinstance(t, Tensor) or t.layout != torch.strided or t.is_nested:
                return ()
            if not torch._C._has_storage(t):
                return ()
            base = t._base
            if base is None or base.is_nested or base.layout != torch.strided:
                base = t
            return (t.storage_offset(), base.storage_offset(), *base.shape, *base.stride())
        """,
    ),
    add(
        _GUARDS,
        """
        def written_overlaps(arguments, tensors):
            from torch._functorch._aot_autograd.runtime_wrappers import place_in_base

            groups, found = {}, []
            with torch._C.DisableTorchFunction():
                for (source, written, static), t in zip(arguments, tensors):
                    if (place := place_in_base(t)) and t.numel():
                        last = place[0] + sum((n - 1) * s for n, s in zip(t.shape, t.stride()))
                        traced = [n for n, is_static in zip(place, static) if is_static]
                        group = groups.setdefault(t.untyped_storage()._cdata, [])
                        group.append((place[0], last, written, (source.name, traced)))
            for group in groups.values():
                spans = sorted(member[:2] for member in group)
                overlap = any(b[0] <= a[1] for a, b in zip(spans, spans[1:]))
                if overlap and any(member[2] for member in group):
                    found.append([member[3] for member in group])
            return found
        """,
    ),
    before(
        f"{_GUARDS}:CheckFunctionManager.compile_check_fn",
        "for guard in aotautograd_guards:",
        """
        context = getattr(self.output_graph, "tracing_context", None)
        arguments = [
            argument
            for argument in getattr(context, "written_arguments", ())
            if argument[0].name in builder._cached_guard_managers
        ]
        if len(arguments) > 1:
            traced = written_overlaps(arguments, [builder.get(a[0]) for a in arguments])
            code = f"___same_overlaps({', '.join(a[0].name for a in arguments)})"

            def same_overlaps(*tensors):
                found = written_overlaps(arguments, tensors)
                if acts(found != traced):
                    written_overlaps.rejected = repr(found)
                return found == traced

            names = {**_get_closure_vars(), "___same_overlaps": same_overlaps}
            builder.add_python_lambda_leaf_guard_to_root([code], [code], names)
        """,
    ),
    # The compilation that follows a failure of this guard must not load the same graph again.
    after(
        _CACHE_KEY,
        "self.aot_config = aot_config",
        """
        rejected = vars(torch._dynamo.guards.written_overlaps).pop("rejected", None)
        compile_id = torch._guards.CompileContext.current_compile_id()
        if acts(rejected and compile_id and compile_id.frame_compile_id):
            self.rejected_overlaps = rejected
        """,
    ),
)

fix(
    "cache_ignores_argument_aliasing",
    "The key of AOTAutograd's cache says which arguments share a storage, and at what places.",
    after(
        _CACHE_KEY,
        "self.aot_config = aot_config",
        """
        by_storage = {}
        for i, t in enumerate(example_inputs):
            if isinstance(t, torch.Tensor) and t.layout == torch.strided and not t.is_nested:
                if torch._C._has_storage(t):
                    base = t if t._base is None or t._base.is_nested else t._base
                    place = (t.storage_offset(), *t.shape, *t.stride(), *base.shape)
                    hints = [str(n if type(n) is int else n.node.hint) for n in place]
                    by_storage.setdefault(t.untyped_storage()._cdata, []).append((i, hints))
        if acts(shared := [group for group in by_storage.values() if len(group) > 1]):
            self.shared_storages = repr(shared)
        """,
    ),
)

fix(
    "aliased_argument_view_replay",
    "Views that were taken of an aliased argument are not replayed on the arguments' common base.",
    before(
        _METADATA,
        "output_info = existing_output_infos +",
        """
        import dataclasses

        for i, old in enumerate(m.output_info):
            if old.output_type is OutputType.alias_of_input and old.view_meta_sequence:
                new = existing_output_infos[i]
                if acts(outer_args[old.base_idx] is not inner_args[new.base_idx]):
                    existing_output_infos[i] = dataclasses.replace(new, view_meta_sequence=None)
        """,
    ),
)

fix(
    "block_view_overlap_missed",
    "Two blocks of a matrix overlap if the rows of one start inside later rows of the other.",
    add(
        _ANALYSIS,
        """
        def starts_inside_a_row(x, y):
            from torch.fx.experimental import symbolic_shapes as shapes

            known, maybe = shapes.statically_known_true, shapes.guard_or_true
            if not all(isinstance(t, Tensor) and t.dim() == 2 for t in (x, y)):
                return False
            (rows, columns), (pitch, step) = x.shape, x.stride()
            if not known(shapes.sym_eq(y.stride(), (pitch, 1))) or not known(step == 1):
                return False
            gap = y.storage_offset() - x.storage_offset()
            if any(known(n <= 0) for n in (gap, pitch, x.numel(), y.numel())):
                return False
            return maybe(gap > 0) and maybe(gap < rows * pitch) and maybe(gap % pitch < columns)
        """,
    ),
    before(
        f"{_ANALYSIS}:compute_overlapping_inputs",
        "return actual_aliased_indices",
        """
        with maybe_suppress_guards():
            for i, j in itertools.permutations(aliased_input_indices, 2):
                if not {i, j} <= actual_aliased_indices:
                    if acts(starts_inside_a_row(fwd_inputs[i], fwd_inputs[j])):
                        actual_aliased_indices |= {i, j}
        """,
    ),
    before(
        "torch/_inductor/fx_passes/reinplace.py:reinplace_inplaceable_ops_core.can_inplace",
        "return len(compute_overlapping_tensors(ls)) != 0",
        """
        from torch._functorch._aot_autograd.input_output_analysis import starts_inside_a_row

        if not compute_overlapping_tensors(ls):
            if acts(starts_inside_a_row(*ls) or starts_inside_a_row(*reversed(ls))):
                return True
        """,
    ),
)

fix(
    "aliased_argument_loses_gradient",
    """If a write makes one of two aliased arguments need grad, the outputs are analysed again with
    both as views of their base.""",
    before(
        f"{_WRAPPER}.pre_compile",
        "if config.debug_assert:",
        """
        bases = zip(flat_args_with_synthetic_bases, fw_metadata_updated.input_info)
        gained = {i for i, (t, m) in enumerate(bases) if m.requires_grad and not t.requires_grad}
        if acts(any(type(at) is tuple and at[0] in gained for at in synthetic_base_info)):
            fw_metadata_updated = run_functionalized_fw_and_collect_metadata(
                without_output_descs(wrapped_flat_fn),
                flat_args_descs=flat_args_descs_with_synthetic_bases,
                keep_input_mutations=fw_metadata.keep_input_mutations,
                **{name: value for name, value in vars(fw_metadata).items() if name == "is_train"},
            )(*flat_args_with_synthetic_bases)
        """,
    ),
)

fix(
    "aliased_arguments_lose_effect_token",
    "The metadata keeps its effect tokens when aliased arguments are replaced by their base.",
    after(
        f"{_WRAPPER}.pre_compile",
        "= create_synthetic_base_metadata(",
        """
        if acts(fw_metadata.tokens):
            fw_metadata_updated.tokens = fw_metadata.tokens
        """,
    ),
)

fix(
    "aliased_arguments_shift_tangents",
    "With aliased arguments too, only inputs that are written outside the graph get a tangent.",
    after(
        _METADATA,
        "subclass_tangent_meta = [",
        """
        from .schemas import MutationType

        outside = MutationType.MUTATED_OUT_GRAPH
        old, new = (
            [i.mutation_type is outside for i in infos if i.mutates_data and i.requires_grad]
            for infos in (m.input_info, input_infos)
        )
        if acts(m.traced_tangents and (not all(new) or sum(old) != len(new))):
            traced_tangents, traced_tangents_descs, subclass_tangent_meta = (
                [*itertools.compress(made, new), *original[sum(old) :]]
                for made, original in (
                    (traced_tangents, m.traced_tangents),
                    (traced_tangents_descs, m.traced_tangents_descs),
                    (subclass_tangent_meta, m.subclass_tangent_meta),
                )
            )
        """,
    ),
)

fix(
    "aliased_leaf_and_view",
    "A leaf may be passed together with a view of it that is no leaf. Their base is the leaf.",
    after(
        _METADATA,
        "all_leaf = all(",
        """
        if acts(any_leaf and not all_leaf):
            all_leaf = True
        """,
    ),
)

fix(
    "view_of_replaced_storage",
    "A tensor whose base has since got another storage is no longer taken for a view of it.",
    after(
        "torch/_subclasses/meta_utils.py:MetaTensorDescriber.describe_tensor",
        "= MetaTensorDesc(",
        """
        if r.base is not None and r.storage is not None and r.base.storage is not None:
            is_plain = {type(t), type(t._base)} <= {torch.Tensor, torch.nn.Parameter}
            if acts(is_plain and r.storage.id != r.base.storage.id):
                r = dataclasses.replace(r, is_view=False, base=None, creation_meta=None)
        """,
    ),
)
