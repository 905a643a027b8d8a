import torch
from liger_kernel.ops.rope import LigerRopeFunction as Rope


def doubled(table):
    return torch.cat([table, table], -1).detach()


def rope(q, k, cos, sin):
    return Rope.apply(q, k, doubled(cos), doubled(sin))


def reference(q, k, cos, sin):
    def turned(x):
        real, imaginary = x.chunk(2, -1)
        return torch.cat([real * cos - imaginary * sin, imaginary * cos + real * sin], -1)

    return turned(q), turned(k)


FUZZ_OPERATIONS = [
    {
        "launcher": "rope",
        "reference": "reference",
        "inputs": [
            {"shape": ["batch", "heads", "tokens", "2 * half"], "dtypes": ["float32", "float16", "bfloat16"]},
            ["batch", "groups", "tokens", "2 * half"],
            {"shape": [1, "tokens", "half"], "min": -1, "max": 1},
            {"shape": [1, "tokens", "half"], "min": -1, "max": 1},
        ],
        "sizes": {"half": [4, 12, 32], "heads": [1, 3, 8], "groups": [1, 2, 3]},
    }
]
