import copy
import dataclasses

import torch

FUZZ = {"blame": "record-use.copied record.dataclass wrappers.record"}


@dataclasses.dataclass(slots=True)
class Pair:
    value: object


def scenario(compile, device):
    x = torch.ones(2, device=device)

    def fn(x):
        return copy.copy(Pair(x + 1))

    return [compile(fn, backend="eager")(x)]
