import torch


def scenario(compile, device):
    level = torch.tensor(2.5, device=device)
    torch._dynamo.config.capture_scalar_outputs = True

    def fn(x, level):
        s = level.item()
        return float(s != s)

    compile(fn, backend="aot_eager")(torch.ones(2, device=device), level)
