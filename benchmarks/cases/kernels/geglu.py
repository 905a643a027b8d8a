import torch
from liger_kernel.ops.geglu import LigerGELUMulFunction as GeGLU


def reference(gate, up):
    return torch.nn.functional.gelu(gate, approximate="tanh") * up


FUZZ_OPERATIONS = [
    {
        "launcher": "GeGLU.apply",
        "reference": "reference",
        "inputs": [
            {"shape": ["rows", "columns"], "dtypes": ["float32", "float16", "bfloat16"]},
            ["rows", "columns"],
        ],
    }
]
