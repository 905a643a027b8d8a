import torch


def scenario(compile, device):
    x = torch.ones(2, device=device)
    level = torch.tensor([4.0], device=device)
    torch._dynamo.config.capture_scalar_outputs = True

    def fn(x, level):
        s = level.item()
        return x + (s != s)

    compile(fn, backend="inductor")(x, level)
