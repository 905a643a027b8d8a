import torch
from liger_kernel.ops.swiglu import LigerSiLUMulFunction as SwiGLU


def reference(gate, up):
    return torch.nn.functional.silu(gate) * up


FUZZ_OPERATIONS = [
    {
        "launcher": "SwiGLU.apply",
        "reference": "reference",
        "inputs": [
            {"shape": ["rows", "columns"], "dtypes": ["float32", "float16", "bfloat16"]},
            ["rows", "columns"],
        ],
    }
]
