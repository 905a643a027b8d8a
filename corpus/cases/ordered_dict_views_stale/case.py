import collections

import torch

FUZZ = {"blame": "guards.changed-value ordered-dict-change.moved payload.ordered-dict"}


def scenario(compile, device):
    x = torch.ones(2, device=device)
    setting = collections.OrderedDict(a=1, b=2)

    def fn(x, setting):
        t = x + 9
        return list(setting.items())

    f = compile(fn, backend="eager")
    out = []
    f(x, setting)
    setting.move_to_end("a")
    out.append(f(x, setting))
    return out
