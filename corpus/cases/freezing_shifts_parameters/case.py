import torch


def scenario(compile, device):
    weight = torch.nn.Parameter(torch.full((2,), 2.0, device=device))
    bias = torch.nn.Parameter(torch.full((2,), 10.0, device=device))
    like = torch.nn.Parameter(torch.zeros(2, device=device))

    def fn(x, row):
        x.add_(1)
        return (row * weight + bias).type_as(like)

    x = torch.ones(2, 2, device=device)
    with torch.no_grad(), torch._inductor.config.patch(freezing=True):
        return compile(fn)(x, x[0])
