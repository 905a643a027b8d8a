import torch

FUZZ = {"blame": "probe.caught wrappers.probe-object"}


def scenario(compile, device):
    x = torch.ones(2, device=device)

    def fn(x):
        try:
            seen = [getattr(x + 1, "missing"), "found"][1]
        except AttributeError as error:
            seen = type(error).__name__
        return seen

    return [compile(fn, backend="eager")(x)]
