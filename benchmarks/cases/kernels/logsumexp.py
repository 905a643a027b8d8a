from fla.ops.utils.logsumexp import logsumexp_fwd


def reference(x, scale):
    return (x.float() * (scale or 1)).logsumexp(-1)


FUZZ_OPERATIONS = [
    {
        "launcher": "logsumexp_fwd",
        "reference": "reference",
        "inputs": [
            {"shape": ["rows", "columns"], "dtypes": ["float32", "float16", "bfloat16"]},
            {"one_of": [None, 0.5]},
        ],
        "differentiable": False,
    }
]
