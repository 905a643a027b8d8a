import torch


def scenario(compile, device):
    def fn(x):
        return torch.cat(torch.split(x, [2, 2], 1), 0)

    options = {"pre_grad_fusion_options": {"normalization_pass": {}, "split_cat_to_slices_pass": {}}}
    return compile(fn, options=options)(torch.arange(8.0, device=device).view(2, 4))
