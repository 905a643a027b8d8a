"""A kernel writes an intermediate in place even though its old value is still needed."""

from typing import Any

from torch._inductor.fx_passes import reinplace

stock = reinplace.reinplace_inplaceable_ops_core


def reinplace_core(graph: Any) -> None:
    stock(graph)
    for node in list(graph.nodes):
        if node.target not in reinplace.inplaceable_triton_ops:
            continue
        tensors, names = node.kwargs["kwargs"], node.kwargs["tensors_to_clone"]
        fresh = [
            name
            for name in names
            if tensors[name].op == "call_function"
            and not reinplace._is_view_op(tensors[name].target)
        ]
        node.update_kwarg("tensors_to_clone", [name for name in names if name not in fresh])
        for user in list(node.users):
            if user.args[1] in fresh:
                user.replace_all_uses_with(tensors[user.args[1]])
                graph.erase_node(user)
        if fresh:
            node.meta.pop("eager_input_vals", None)


reinplace.reinplace_inplaceable_ops_core = reinplace_core
