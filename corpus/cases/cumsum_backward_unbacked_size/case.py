import torch


def scenario(compile, device):
    def fn(x, counts):
        return x.repeat_interleave(counts).cumsum(0).sum()

    x = torch.arange(3.0, device=device, requires_grad=True)
    counts = torch.tensor([2, 0, 1], device=device)
    compile(fn, backend="aot_eager", fullgraph=True)(x, counts).backward()
    return x.grad
