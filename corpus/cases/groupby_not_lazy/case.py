import itertools

import torch

FUZZ = {"blame": "stage.groupby wrappers.pipeline"}


log = []


def visit(n):
    log.append(n)
    return n


def scenario(compile, device):
    x = torch.ones(2, device=device)

    def fn(x):
        items = (key for key, run in itertools.groupby([3, 1], key=visit))
        seen = list(map(visit, items))
        t = x + 9

    compile(fn, backend="eager")(x)
