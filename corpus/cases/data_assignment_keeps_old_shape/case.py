import torch


def scenario(compile, device):
    history = torch.ones(2, 3, device=device)

    def fn(row):
        history.data = torch.cat([history, row])
        return history.sum(0) / history.shape[0]

    return compile(fn, backend="eager")(torch.ones(1, 3, device=device))
