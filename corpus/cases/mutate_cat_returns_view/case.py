import torch


def scenario(compile, device):
    def fn(x):
        first, *others = torch.split(x, [1, 1, 2], 0)
        return first + 1, torch.cat(others, 0).relu_()

    passes = {"normalization_pass": {}, "mutate_cat_pass": {}}
    x = torch.arange(-4.0, 4.0, device=device).view(4, 2)
    compile(fn, options={"pre_grad_fusion_options": passes})(x)
    return x
