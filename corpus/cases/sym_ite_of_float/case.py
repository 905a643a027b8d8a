import torch


def scenario(compile, device):
    torch._dynamo.config.capture_scalar_outputs = True

    def fn(x, level):
        value = level.item()
        return x + torch.sym_ite(value > 0, value, -value)

    f = compile(fn, backend="aot_eager", fullgraph=True)
    x = torch.ones(3, device=device)
    return [f(x, torch.tensor(level, device=device)) for level in (-1.5, 2.0)]
