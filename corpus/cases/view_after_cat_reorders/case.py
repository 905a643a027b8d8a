import torch


def scenario(compile, device):
    def fn(x):
        return torch.cat([part.flatten(1) for part in x.split(2)], 1)

    passes = {"normalization_aten_pass": {}, "move_view_after_cat_aten_pass": {}}
    f = compile(fn, backend="inductor", options={"post_grad_fusion_options": passes})
    return f(torch.arange(24.0, device=device).reshape(4, 2, 3))
