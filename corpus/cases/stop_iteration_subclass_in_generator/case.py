import torch

FUZZ = {"blame": "error-class.stop raised.in-generator wrappers.own-exception"}


class Failure(StopIteration):
    pass


def fail():
    raise Failure(3, 4)


def scenario(compile, device):
    x = torch.ones(2, device=device)

    def fn(x):
        try:
            list(fail() for _ in range(2))
        except LookupError as error:
            pass
        except Exception as error:
            found = type(error).__name__
        except BaseException as error:
            pass
        return (found, x + 1)

    return [compile(fn, backend="eager")(x)]
