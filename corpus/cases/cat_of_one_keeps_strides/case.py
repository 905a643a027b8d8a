import torch


def scenario(compile, device):
    def fn(cache, keys):
        return torch.cat([cache, keys.transpose(1, 2)], 2).view(2, -1)

    keys = torch.arange(24.0, device=device).view(2, 3, 4)
    return compile(fn)(keys.new_empty(2, 4, 0), keys)
