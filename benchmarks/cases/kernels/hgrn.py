import torch
from fla.ops.hgrn.fused_recurrent import fused_recurrent_hgrn


def reference(x, gate):
    states = [torch.zeros_like(x[:, 0], dtype=torch.float32)]
    for value, decay in zip(x.float().unbind(1), gate.float().exp().unbind(1)):
        states.append(states[-1] * decay + value)
    return torch.stack(states[1:], 1).to(x.dtype)


FUZZ_OPERATIONS = [
    {
        "launcher": "fused_recurrent_hgrn",
        "reference": "reference",
        "inputs": [
            {"shape": ["batch", "tokens", "depth"], "dtypes": ["float32", "float16", "bfloat16"]},
            {"shape": ["batch", "tokens", "depth"], "max": 0},
        ],
    }
]
