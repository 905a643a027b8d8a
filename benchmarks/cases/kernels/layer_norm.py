import torch
from liger_kernel.ops.layer_norm import LigerLayerNormFunction as Norm


def reference(x, weight, bias, eps):
    return torch.nn.functional.layer_norm(x, x.shape[-1:], weight, bias, eps)


FUZZ_OPERATIONS = [
    {
        "launcher": "Norm.apply",
        "reference": "reference",
        "inputs": [
            {"shape": ["rows", "columns"], "dtypes": ["float32", "float16", "bfloat16"]},
            ["columns"],
            ["columns"],
            1e-5,
        ],
    }
]
