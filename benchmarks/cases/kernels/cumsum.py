from fla.ops.utils.cumsum import chunk_global_cumsum_scalar as cumsum


def reference(x, reverse):
    return x.float().flip(1).cumsum(1).flip(1) if reverse else x.float().cumsum(1)


FUZZ_OPERATIONS = [
    {
        "launcher": "cumsum",
        "reference": "reference",
        "inputs": [
            {"shape": ["batch", "tokens", "heads"], "dtypes": ["float32", "float16", "bfloat16"]},
            {"one_of": [False, True]},
        ],
        "differentiable": False,
    }
]
