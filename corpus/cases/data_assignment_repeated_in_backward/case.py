import torch


def scenario(compile, device):
    def fn(x):
        weight.data = weight.data * 0.5
        return (x + weight).sin()

    weight = torch.nn.Parameter(torch.ones(2, device=device))
    x = torch.zeros(2, device=device, requires_grad=True)
    compile(fn, backend="inductor")(x).sum().backward()
    return x.grad
