import torch
import torch.nn.functional as F


def scenario(compile, device):
    def fn(x):
        return F.logsigmoid(x.t()).view(-1)

    return compile(fn)(torch.arange(6.0).view(2, 3))
