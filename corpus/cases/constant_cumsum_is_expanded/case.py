import torch


def scenario(compile, device):
    def fn(tokens):
        return torch.ones(tokens.shape, dtype=torch.long, device=tokens.device).cumsum(0)

    positions = compile(fn)(torch.zeros(3, 2, device=device))
    positions[:, 0] += 10
    return positions
