import torch


def scenario(compile, device):
    def fn(x):
        return torch.stack(x.split(1, 2), 0)

    passes = {"normalization_pass": {}, "split_stack_to_cats_pass": {"threshold_to_cat": 2}}
    x = torch.arange(8.0, device=device).view(2, 2, 2)
    return compile(fn, options={"pre_grad_fusion_options": passes})(x)
