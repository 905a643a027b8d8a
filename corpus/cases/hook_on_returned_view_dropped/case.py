import torch


def scenario(compile, device):
    def fn(x):
        flat = x.flatten()
        flat.register_hook(lambda grad: grad.clamp(-1, 1))
        return flat

    x = torch.ones(2, 2, device=device, requires_grad=True)
    (compile(fn, backend="aot_eager")(x) * 5).sum().backward()
    return x.grad
