from fla.modules.norm.l2norm import l2norm


def reference(x):
    wide = x.float()
    return (wide / (wide.square().sum(-1, keepdim=True) + 1e-6).sqrt()).to(x.dtype)


FUZZ_OPERATIONS = [
    {
        "launcher": "l2norm",
        "reference": "reference",
        "inputs": [{"shape": ["rows", "columns"], "dtypes": ["float32", "float16", "bfloat16"]}],
    }
]
