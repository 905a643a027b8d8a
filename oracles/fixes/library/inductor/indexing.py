"""Fixes for the ranges and addresses of Inductor's kernels."""

from oracles.fixes.fix import first, fix

fix(
    "int32_index_overflows_offset",
    "In a kernel that needs 64-bit offsets, an index that comes from a tensor is widened too.",
    first(
        "torch/_inductor/codegen/common.py:CSEProxy.indirect_indexing",
        """
        is_wide = getattr(self.kernel, "index_dtype", None) == "tl.int64"
        if acts(is_wide and var.dtype == torch.int32):
            narrow, kernel = var, self.kernel
            known = {"bounds": var.bounds, "dtype": torch.int64, "shape": var.shape}
            var = kernel.cse.generate(kernel.compute, f"{var}.to(tl.int64)", **known)
            var.update_on_args("to_dtype", (narrow,), {})
        """,
    ),
)

fix(
    "reduction_specialized_to_one",
    "A reduction whose length has become 1 since it was lowered is scheduled as a pointwise node.",
    first(
        "torch/_inductor/scheduler.py:Scheduler.create_scheduler_node",
        """
        if isinstance(node, ir.ComputedBuffer) and type(old := node.data) is ir.Reduction:
            length = sympy_product(old.reduction_ranges)
            if acts(length != 1 and V.graph.sizevars.simplify(length) == 1):

                def only_element(index):
                    if old.reduction_type in ("argmin", "argmax"):
                        return ir.ops.constant(0, old.dtype)
                    return old.inner_fn(index, [sympy.S.Zero] * len(old.reduction_ranges))

                node.data = ir.Pointwise(
                    device=old.device, dtype=old.dtype, inner_fn=only_element, ranges=old.ranges
                )
                node.get_default_sizes_body.clear_cache(node)
        """,
    ),
)
