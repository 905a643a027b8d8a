import collections

import torch

FUZZ = {"blame": "default-dict-change.filled guards.changed-value payload.default-dict"}


def scenario(compile, device):
    x = torch.ones(2, device=device)
    setting = collections.defaultdict(int)

    def fn(x, setting):
        t = x + 9
        return setting.copy()["a"]

    f = compile(fn, backend="eager")
    out = []
    f(x, setting)
    setting["a"] = 5
    out.append(f(x, setting))
    return out
