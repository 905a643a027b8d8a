import torch


def scenario(compile, device):
    fused = torch.arange(24.0, device=device).view(3, 8)

    def fn(query):
        query.mul_(2)
        return query.view(query.shape[0], 2, -1)

    return compile(fn, backend="aot_eager", dynamic=True)(fused[:, :4])
