import collections

import torch

FUZZ = {"blame": "action.after-break edited.deque edited.made-in-trace edited.subclass guards.container-edited"}


class Custom(collections.deque):
    pass


def scenario(compile, device):
    def fn():
        box = Custom([3, 1, 2], 4)
        torch._dynamo.graph_break()
        box.append(5)
        box.append(5)
        return box

    return [compile(fn, backend="eager")()]
