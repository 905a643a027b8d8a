import torch


def scenario(compile, device):
    layer = torch.nn.Linear(2, 2, device=device)
    torch.nn.init.ones_(layer.weight)

    def swap(average):
        backup = layer.weight.data
        layer.weight.data = average
        return backup

    return compile(swap, backend="eager")(torch.zeros(2, 2, device=device))
