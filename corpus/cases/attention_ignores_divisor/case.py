import torch


def scenario(compile, device):
    def fn(query, key, value, mask):
        return (query @ key.transpose(-2, -1) / 8.0 + mask).softmax(-1) @ value

    x = torch.arange(60, device=device, dtype=torch.float64).reshape(3, 1, 5, 4).sin()
    mask = torch.eye(5, device=device, dtype=torch.float64)
    return compile(fn, backend="inductor")(x * 2, x * 3, x, mask)
