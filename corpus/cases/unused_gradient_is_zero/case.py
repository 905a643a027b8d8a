import torch

FUZZ = {"blame": "zeros-for-None"}


def scenario(compile, device):
    def fn(x, w):
        feature, loss = w * 2, x.sum()
        torch._dynamo.graph_break()
        return loss + feature.detach().sum()

    x, w = (torch.ones(2, device=device, requires_grad=True) for _ in range(2))
    compile(fn, backend="aot_eager")(x, w).backward()
    return [w.grad]
