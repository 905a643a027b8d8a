import torch


def scenario(compile, device):
    torch._dynamo.config.compiled_autograd = True
    x = torch.ones(4, device=device, requires_grad=True)
    loss = (x / 4).sum()
    compile(torch.autograd.backward, backend="inductor")(loss)
    return x.grad
