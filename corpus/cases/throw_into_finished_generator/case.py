import torch

FUZZ = {"blame": "drive.throw wrappers.drive-generator"}


def steps(v):
    yield v + 1


def scenario(compile, device):
    x = torch.ones(2, device=device)

    def fn(x):
        gen = steps(x)
        seen1 = next(gen)
        try:
            seen2 = next(gen)
        except StopIteration as error:
            pass
        try:
            seen3 = gen.throw(ValueError("stop"))
        except (StopIteration, ValueError) as error:
            seen3 = type(error).__name__
        return seen3

    return [compile(fn, backend="eager")(x)]
