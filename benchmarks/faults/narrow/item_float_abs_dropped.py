"""`abs` of a symbolic float is lost when the float is turned into a tensor."""

from typing import Any

from torch.utils._sympy.reference import TensorReferenceAnalysis


def absolute(x: Any) -> Any:
    return x


TensorReferenceAnalysis.abs = staticmethod(absolute)
