import torch


def scenario(compile, device):
    x = torch.arange(0, device=device)
    level = torch.tensor(2, dtype=torch.int8, device=device)
    torch._dynamo.config.capture_scalar_outputs = True

    def fn(x, level):
        seen = x[:level]

    compile(fn, backend="eager")(x, level)
