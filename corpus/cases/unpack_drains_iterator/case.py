import torch

FUZZ = {"blame": "consumer.unpack wrappers.pipeline"}


def visit(n):
    pass


def scenario(compile, device):
    x = torch.ones(2, device=device)

    def fn(x):
        items = map(visit, [3, 1, 4, 4])
        try:
            first, second = items
        except ValueError as error:
            pass
        t = x + 9
        return list(items)

    return [compile(fn, backend="eager")(x)]
