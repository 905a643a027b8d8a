import torch


def scenario(compile, device):
    def fn(x, transposed):
        x.add_(1)
        return transposed[0]

    x = torch.tensor([[0.0, 1.0], [2.0, 3.0]], device=device)
    return compile(fn, backend="aot_eager")(x, x.t())
