import collections

import torch


class Custom(collections.deque):
    pass


def scenario(compile, device):
    x = torch.ones(2, device=device)
    given = Custom([3], 4)

    def fn(x, given):
        given.append(5)
        seen = x + len(given)

    class Runner:
        def __call__(self, *args):
            return fn(*args)

    compile(Runner(), backend="eager")(x, given)
