"""Fixes for how Inductor schedules its own kernels, and writes them. torch 2.9 to 2.16."""

from oracles.fixes.fix import before, first, fix, one_of

_UNTILED = """
    scans = (node.is_split_scan() for node in EnableReduction.filter(node_schedule))
    if coalesce_analysis and acts(any(scans)):
        coalesce_analysis = None
"""
_SIMD = "torch/_inductor/codegen/simd.py:SIMDScheduling"
fix(
    "split_scan_tiled",
    "The rows of a split scan are not tiled, since its kernel takes them as one dimension.",
    one_of(
        first(f"{_SIMD}.select_tiling_with_memory", _UNTILED),
        first(f"{_SIMD}.get_tiling_and_scores", _UNTILED),
    ),
)

fix(
    "descriptor_of_removed_buffer",
    "Buffers that share a pointer do not share a descriptor, which goes if its buffer is removed.",
    before(
        "torch/_inductor/codegen/triton.py:TritonKernel.codegen_block_ptr",
        "if block_var:",
        """
        owners = vars(self).setdefault("descriptor_owners", {})
        if acts(block_var and owners.get(block_ptr_line, name) != name):
            block_var = None
        owners[block_ptr_line] = name
        """,
    ),
)
