import collections

import torch

Pair = collections.namedtuple("Pair", "value count")


def scenario(compile, device):
    def fn(pair):
        return pair._replace(value=pair.value + 1)

    return compile(fn, backend="eager")(Pair(torch.ones(3, device=device), 2))
