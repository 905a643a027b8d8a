"""A float is passed to Inductor's kernels as float32."""

from typing import Any

from torch._inductor.codegen import triton_utils

stock = triton_utils.signature_of


def signature_of(*args: Any, **kwargs: Any) -> Any:
    kind = stock(*args, **kwargs)
    return "fp32" if kind == "fp64" else kind


triton_utils.signature_of = signature_of
