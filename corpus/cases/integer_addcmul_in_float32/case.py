import torch


def scenario(compile, device):
    def fn(total, a, b):
        total.addcmul_(a, b, value=2)

    total = torch.arange(4, device=device) + 2**24
    a = torch.arange(4, device=device) + 5001
    compile(fn, backend="inductor")(total, a, a + 2)
    return total
