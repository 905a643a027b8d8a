import torch


def scenario(compile, device):
    def fn(history, longer):
        history.data = longer
        squares = history * history
        mean = squares.sum(0) / squares.shape[0]
        torch._dynamo.graph_break()
        return mean

    return compile(fn, backend="eager")(torch.ones(2, 3, device=device), torch.ones(4, 3, device=device))
