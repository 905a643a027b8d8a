"""Fixes for how Inductor's kernels compute addresses."""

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
