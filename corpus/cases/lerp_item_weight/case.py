import torch


def scenario(compile, device):
    x = torch.ones(2, device=device)
    level = torch.tensor(2.5, device=device)
    torch._dynamo.config.capture_scalar_outputs = True

    def fn(x, level):
        t = torch.lerp(x, x, level.item())

    compile(fn, backend="inductor")(x, level)
