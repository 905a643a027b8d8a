import torch


def scenario(compile, device):
    x = torch.arange(8.0, device=device).view(2, 4).requires_grad_()
    weight = torch.arange(12.0, device=device).view(4, 3).requires_grad_()

    def fn(x, weight):
        return (x @ weight).relu().sum()

    with torch.autograd.graph.save_on_cpu(pin_memory=True):
        loss = compile(fn, backend="inductor")(x, weight)
    loss.backward()
    return x.grad, weight.grad
