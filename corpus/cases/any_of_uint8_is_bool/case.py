import torch


def scenario(compile, device):
    def fn(mask):
        return ~mask.any(1)

    return compile(fn)(torch.tensor([[0, 1], [0, 0]], dtype=torch.uint8, device=device))
