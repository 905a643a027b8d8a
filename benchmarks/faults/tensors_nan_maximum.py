"""`maximum` and `minimum` drop NaN."""

from typing import Any

from torch._inductor.codegen.triton import TritonKernelOverrides


def dropping_nan(name: str) -> Any:
    return staticmethod(lambda a, b: f"tl.{name}({a}, {b})")


TritonKernelOverrides.maximum = dropping_nan("maximum")
TritonKernelOverrides.minimum = dropping_nan("minimum")
