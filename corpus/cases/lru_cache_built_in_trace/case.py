import functools

import torch


class Scaler(torch.nn.Module):
    pass


def scenario(compile, device):
    def fn():
        wrapped = functools.lru_cache(Scaler())

    compile(fn, backend="eager")()
