import torch


def scenario(compile, device):
    x = torch.arange(24, device=device).reshape(3, 8)
    level1 = torch.tensor(3.25)
    torch._dynamo.config.capture_scalar_outputs = True
    level2 = torch.tensor(3)

    def fn(x, level1, level2):
        return (x + level1).flatten()[level2]

    compile(fn, backend="inductor")(x, level1, level2)
