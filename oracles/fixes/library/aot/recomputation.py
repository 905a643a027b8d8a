"""Fixes for what the partitioner lets a backward pass compute again. torch 2.11 to 2.16."""

from oracles.fixes.fix import add, after, before, fix

_PARTITIONERS = "torch/_functorch/partitioners.py"

_SAVE_READERS = add(
    _PARTITIONERS,
    """
    def recomputed_readers(changed, saved_values, node_info):
        saved, backward = set(saved_values), set(node_info.required_bw_nodes)
        pending, seen, readers = list(backward) if changed else [], set(), set()
        while pending:
            node = pending.pop()
            if node in seen or node in saved or node.op == "output":
                continue
            seen.add(node)
            is_forward = node not in backward and node.meta.get("partitioner_tag") != "is_backward"
            if is_forward and node not in changed and not must_recompute(node):
                whole = node.args[0] if node.target is operator.getitem else node
                if isinstance(node.meta.get("val"), torch.Tensor) and whole not in changed:
                    if not changed.isdisjoint(whole.all_input_nodes):
                        readers.add(node)
                        continue
            pending += node.all_input_nodes
        return sorted(readers)
    """,
)
_WITH_VIEWS = add(
    _PARTITIONERS,
    """
    def with_views(node):
        '''The nodes that share its memory through views, itself included.'''

        def is_view(maker):
            aliases = getattr(maker.target, "is_view", False) is True
            return aliases or maker.target is aten._unsafe_view.default

        while is_view(node):
            node = node.args[0]
        found = [node]
        for base in found:
            found += (user for user in base.users if is_view(user) and user.args[0] is base)
        return set(found)
    """,
)
_NOOPS = "torch/_inductor/fx_passes/post_grad.py:remove_noop_ops"
_MIN_CUT = f"{_PARTITIONERS}:min_cut_rematerialization_partition"

fix(
    "gradient_recomputed_from_written_input",
    "What the forward pass computed from an input that it also writes is saved, not recomputed.",
    _SAVE_READERS,
    after(
        _MIN_CUT,
        "saved_values = choose_saved_values_set(",
        """
        writes = joint_graph.find_nodes(op="call_function", target=aten.copy_.default)
        written = {write.args[0] for write in writes if not _must_be_in_backward(write)}
        for node in joint_graph.nodes if written else ():
            is_view = getattr(node.target, "is_view", False) or node.target is operator.getitem
            if (is_view or node.target is aten._unsafe_view.default) and node.args[0] in written:
                written.add(node)
        if acts(readers := recomputed_readers(written, saved_values, node_info)):
            saved_values = [*saved_values, *readers]
        """,
    ),
)

fix(
    "data_assignment_repeated_in_backward",
    "What the forward pass computed from an input whose .data it assigns is saved, not recomputed.",
    _SAVE_READERS,
    after(
        _MIN_CUT,
        "saved_values = choose_saved_values_set(",
        """
        assigned = {
            node.args[0]
            for node in joint_graph.nodes
            if isinstance(node.target, torch._ops.OpOverload)
            and node.target._schema.name in ("aten::set_", "aten::shallow_copy_data_")
        }
        if acts(readers := recomputed_readers(assigned, saved_values, node_info)):
            saved_values = [*saved_values, *readers]
        """,
    ),
)

fix(
    "backward_rereads_copied_input",
    """A copy of an input is saved, and so is what the forward pass computed from a buffer, since
    the caller may write to either before the backward pass.""",
    _SAVE_READERS,
    _WITH_VIEWS,
    add(
        _PARTITIONERS,
        """
        def is_unwritten_input(node):
            if not _is_primal(node):
                return False
            schemas = (getattr(user.target, "_schema", None) for user in node.users)
            return not any(schema and schema.is_mutable for schema in schemas)
        """,
    ),
    before(
        _NOOPS,
        "node.replace_all_uses_with(src)",
        """
        from torch._functorch.partitioners import is_unwritten_input, with_views

        if node.target is aten.clone.default and node.meta.get("partitioner_tag") == "is_forward":
            readers = (user for view in with_views(node) for user in view.users)
            if any(user.meta.get("partitioner_tag") == "is_backward" for user in readers):
                if acts(any(src in with_views(i) for i in inputs if is_unwritten_input(i))):
                    continue
        """,
    ),
    after(
        _MIN_CUT,
        "saved_values = choose_saved_values_set(",
        """
        changing = set()
        outputs = joint_graph.output_node().meta.get("desc", ())
        trained = [getattr(output, "grad_of", None) for output in outputs]
        for given in filter(is_unwritten_input, node_info.inputs):
            views, is_static = with_views(given), given in node_info.static_lifetime_input_nodes
            copied = any(user.target is aten.clone.default for v in views for user in v.users)
            if copied or is_static and given.meta.get("desc") not in trained:
                changing |= views
        if acts(readers := recomputed_readers(changing, saved_values, node_info)):
            saved_values = [*saved_values, *readers]
        """,
    ),
)

fix(
    "backward_rereads_written_result",
    "What the forward pass computed from a result is saved, since the caller may write to that.",
    _SAVE_READERS,
    _WITH_VIEWS,
    after(
        _MIN_CUT,
        "saved_values = choose_saved_values_set(",
        """
        results, changing = joint_graph.output_node().args[0][:num_fwd_outputs], set()
        for views in (with_views(result) for result in results if isinstance(result, fx.Node)):
            if not views.isdisjoint(saved_values) and views.isdisjoint(node_info.inputs):
                changing |= views
        if acts(readers := recomputed_readers(changing, saved_values, node_info)):
            saved_values = [*saved_values, *readers]
        """,
    ),
)

fix(
    "returned_copy_is_saved_tensor",
    "A returned copy is kept if the backward pass reads its source.",
    _WITH_VIEWS,
    before(
        _NOOPS,
        "node.replace_all_uses_with(src)",
        """
        from torch._functorch.partitioners import with_views

        if node.meta.get("partitioner_tag") == "is_forward" and not node_is_view:
            if any(user.op == "output" for view in with_views(node) for user in view.users):
                readers = (user for view in with_views(src) for user in view.users)
                if acts(any(u.meta.get("partitioner_tag") == "is_backward" for u in readers)):
                    continue
        """,
    ),
)
