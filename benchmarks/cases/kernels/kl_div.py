from liger_kernel.ops.kl_div import LigerKLDivLossFunction as Divergence


def reference(guess, target, reduction):
    terms = target.float() * (target.float().log() - guess.float())
    return terms if reduction == "none" else terms.sum() / len(terms)


FUZZ_OPERATIONS = [
    {
        "launcher": "Divergence.apply",
        "reference": "reference",
        "inputs": [
            {"shape": ["rows", "classes"], "dtypes": ["float32", "float16", "bfloat16"], "max": 0},
            {"shape": ["rows", "classes"], "min": 0.01, "max": 1},
            {"one_of": ["batchmean", "none"]},
        ],
    }
]
