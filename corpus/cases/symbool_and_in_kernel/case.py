import torch


def scenario(compile, device):
    x = torch.ones(2, device=device)
    level = torch.tensor([0.5, 0.5])
    torch._dynamo.config.capture_scalar_outputs = True

    def fn(x, level):
        s = level[1].item()
        return x + ((s > 0) & (s < 3))

    compile(fn, backend="inductor")(x, level)
