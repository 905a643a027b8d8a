import torch
from liger_kernel.ops.softmax import LigerSoftmaxFunction as Softmax


def reference(x):
    return torch.softmax(x, -1)


FUZZ_OPERATIONS = [
    {
        "launcher": "Softmax.apply",
        "reference": "reference",
        "inputs": [{"shape": ["rows", "columns"], "dtypes": ["float32", "float16", "bfloat16"]}],
    }
]
