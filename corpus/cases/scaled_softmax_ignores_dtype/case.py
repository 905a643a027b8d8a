import torch


def scenario(compile, device):
    def fn(x, scale):
        return (x * scale).softmax(1, dtype=torch.float32)

    x = torch.arange(4.0, device=device).view(2, 2)
    scale = torch.tensor([[0.5], [2.0]], dtype=torch.float64, device=device)
    return compile(fn)(x, scale)
