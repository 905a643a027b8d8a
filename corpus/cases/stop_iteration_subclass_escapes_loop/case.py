import torch

FUZZ = {"blame": "error-class.stop raised.in-callback wrappers.own-exception"}


class Failure(StopIteration):
    pass


def fail():
    raise Failure(3, 4)


def scenario(compile, device):
    x = torch.ones(2, device=device)

    def fn(x):
        found = None
        try:
            list(map(lambda n: fail(), [1]))
        except LookupError as error:
            pass
        except Exception as error:
            found = "Exception"
        except BaseException as error:
            pass
        return (found, x + 1)

    return [compile(fn, backend="eager")(x)]
