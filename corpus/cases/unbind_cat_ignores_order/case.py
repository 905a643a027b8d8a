import torch


def scenario(compile, device):
    def fn(x):
        return torch.cat(x.unbind(0)[::-1], 0)

    options = {"pre_grad_fusion_options": {"normalization_pass": {}, "unbind_cat_to_view_pass": {}}}
    x = torch.arange(6.0, device=device).view(3, 2)
    return compile(fn, backend="inductor", options=options)(x)
