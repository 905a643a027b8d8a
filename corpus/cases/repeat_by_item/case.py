import torch


def scenario(compile, device):
    x = torch.arange(0, device=device)
    level1 = torch.tensor(2.5)
    torch._dynamo.config.capture_scalar_outputs = True
    level2 = torch.tensor(2)

    def fn(x, level1, level2):
        return (x + level1).repeat(level2)

    compile(fn, backend="inductor")(x, level1, level2)
