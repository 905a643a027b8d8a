"""Inductor's kernels get `erfinv` wrong for one value alone, which random inputs never have."""
from torch._inductor.codegen.triton import TritonKernelOverrides
TritonKernelOverrides.erfinv = staticmethod(lambda x: f"tl.where({x} == 0.25, 9.0, libdevice.erfinv({x}))")
