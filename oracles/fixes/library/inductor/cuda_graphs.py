"""Fixes for what Inductor does to a graph so that CUDA graphs can record it."""

from oracles.fixes.fix import after, before, fix, needs, one_of

_MOVER = "torch/_inductor/fx_passes/post_grad.py:ConstructorMoverPass.__call__"
_CHOSEN = "movable_cpu_placeholders = movable_constructors & cpu_placeholders"

_COPY_BACK = """
    on_cpu = list(movable_cpu_placeholders)
    for value in on_cpu:
        for user in value.users:
            if self.get_node_device(user) == torch.device("cpu") and user not in on_cpu:
                on_cpu.append(user)
    for output in graph.find_nodes(op="output"):
        for value in output.all_input_nodes:
            if acts(value in on_cpu%s):
                with graph.inserting_before(output):
                    put = torch.ops.prims.device_put.default
                    back = graph.call_function(put, (value, torch.device("cpu")))
                back.meta.update(value.meta)
                output.replace_input_with(value, back)
    """

fix(
    "cpu_scalar_result_moved_to_gpu",
    "A CPU result that is computed from a scalar that was moved to the GPU is copied back.",
    one_of(
        [  # releases that return the scalar itself as it came
            needs(_MOVER, 'x.target != "output"'),
            after(_MOVER, _CHOSEN, _COPY_BACK % " and value not in cpu_placeholders"),
        ],
        after(_MOVER, _CHOSEN, _COPY_BACK % ""),
    ),
)

fix(
    "cpu_scalars_share_one_dtype",
    "CPU scalars of different dtypes go to the GPU one by one, not joined in one tensor.",
    after(
        _MOVER,
        "gpu_node = graph.call_function(",
        """
        dtypes = {scalar.meta["val"].dtype for scalar in movable_cpu_placeholders}
        if acts(len(dtypes) > 1):
            gpu_node.target = torch.ops.prims.device_put.default
            gpu_node.args = node, target_device
        """,
    ),
)

fix(
    "cuda_graph_keeps_cpu_scalar",
    "A kernel that takes the value of a CPU scalar as an argument stays out of CUDA graphs.",
    before(
        "torch/_inductor/scheduler.py:Scheduler.should_partition",
        'if getattr(node.node, "unbacked_bindings", None):',
        """
        for read in node.read_writes.reads:
            if acts(V.graph.is_unspec_arg(read.name)):
                return "CPU scalar arguments"
        """,
    ),
)
