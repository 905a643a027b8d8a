import torch

FUZZ = {"blame": "guards.changed-value holder.metaclass"}


class Holder(type):
    level = [2]

class holder(metaclass=Holder):
    pass


def scenario(compile, device):
    x = torch.ones(2, device=device)

    def fn(x):
        return x * holder.level[0]

    f = compile(fn, backend="eager")
    out = []
    f(x)
    Holder.level = [7]
    out.append(f(x))
    return out
