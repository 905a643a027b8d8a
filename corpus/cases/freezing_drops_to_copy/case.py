import torch


def scenario(compile, device):
    def fn(x):
        before = x.to(torch.float32, copy=True)
        x.add_(1)
        return before

    with torch.no_grad(), torch._inductor.config.patch(freezing=True):
        return compile(fn)(torch.arange(4.0, device=device)).tolist()
