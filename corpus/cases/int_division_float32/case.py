import torch

FUZZ = {"blame": "arithmetic.third number.int-item"}


def scenario(compile, device):
    torch._dynamo.config.capture_scalar_outputs = True

    def fn(level):
        return torch.full((2,), level.item() / 3, dtype=torch.float64, device=device)

    return compile(fn, backend="inductor")(torch.tensor(2, device=device))
