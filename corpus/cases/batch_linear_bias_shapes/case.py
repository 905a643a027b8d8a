import torch
import torch.nn.functional as F


def scenario(compile, device):
    def fn(x, weights, biases):
        return [F.linear(x, w, b) for w, b in zip(weights, biases)]

    x = torch.ones(2, 3, device=device)
    weights = [torch.full((3, 3), float(i), device=device) for i in range(5)]
    biases = [torch.ones(3, device=device) for _ in range(4)] + [torch.ones(2, 3, device=device)]
    return compile(fn, options={"pre_grad_fusion_options": {"batch_linear": {}}})(x, weights, biases)
