import torch


def scenario(compile, device):
    def fn(x):
        a, b = x.chunk(2)
        return a.sum() - b.sum()

    options = {"post_grad_fusion_options": {"normalization_aten_pass": {}}}
    return compile(fn, backend="inductor", options=options)(torch.arange(9.0, device=device))
