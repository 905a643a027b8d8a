"""One example of what `my_pass.py` rewrites, for `--from`."""

import torch


def scenario(compile, device):
    def fn(x):
        return torch.relu(torch.sigmoid(x))

    return compile(fn)(torch.linspace(-2, 2, 12, device=device).reshape(3, 4))
