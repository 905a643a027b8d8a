import torch


def scenario(compile, device):
    def fn(x):
        with torch.inference_mode():
            return x[0] + 1

    return compile(fn, backend="aot_eager")(torch.ones(2, 3, device=device))
