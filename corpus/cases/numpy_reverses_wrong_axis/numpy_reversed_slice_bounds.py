import torch


def scenario(compile, device):
    x = torch.arange(5.0, device=device)

    def last_two_reversed(x):
        return torch.from_numpy(x.cpu().numpy()[:-3:-1].copy())

    return compile(last_two_reversed, backend="eager")(x)
