import torch
import torch.nn.functional as F


def scenario(compile, device):
    def fn(x):
        return F.channel_shuffle(x, 2).permute(0, 2, 3, 1).view(-1, 4)

    x = torch.arange(32.0).view(2, 4, 2, 2)
    return compile(fn)(x.contiguous(memory_format=torch.channels_last))
