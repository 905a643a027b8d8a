import torch


def scenario(compile, device):
    def fn(x, y):
        return x.cumsum(0) + y

    options = {
        "triton.use_tensor_descriptor": True,
        "triton.persistent_reductions": False,
        "assume_aligned_inputs": True,
    }
    x = torch.arange(40.0, device=device).view(5, 8)
    return compile(fn, options=options)(x, x + 1)
