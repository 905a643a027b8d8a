import torch


def scenario(compile, device):
    def fn(x, step, warmup):
        return x * (step / warmup)

    x = torch.ones(4, device=device, requires_grad=True)
    f = compile(fn, mode="reduce-overhead")
    f(x, torch.tensor(3.0), torch.tensor(4.0)).sum().backward()
    return x.grad.clone()
