import torch

FUZZ = {"blame": "guards.siblings payload.tensor tensor-change.negated-view"}


def scenario(compile, device):
    x = torch.ones(2, device=device)

    def fn(x, siblings):
        return siblings(x)

    out = []
    level = torch._neg_view(torch.arange(4.0, device=device))
    def apply(v):
        return level * 2
    siblings = apply
    out.append(compile(fn, backend="inductor")(x, siblings))
    return out
