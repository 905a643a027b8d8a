import torch

FUZZ = {"exact": True}


class Failure1(StopIteration):
    pass


class Amount1:
    def __init__(self, n):
        self.n = n

    def __neg__(self):
        return -self.n

    def __abs__(self):
        return self.n + 1

    def __round__(self, digits=None):
        return digits, self.n


def scenario(compile, device):
    x1 = (torch.arange(24, device=device) * 7 % 17 - 8).reshape(3, 8).div(2)

    class Derived1(Amount1):
        pass

    def fn(x1):
        def fail1():
            raise Failure1(3, 4)
        found = None
        try:
            list(map(lambda n: fail1(), [1, 2]))
        except LookupError as error:
            found = "LookupError", getattr(error, "code", None)
        except Exception as error:
            found = "Exception", getattr(error, "code", None)
        except BaseException as error:
            found = "BaseException", getattr(error, "code", None)
        seen1 = found, x1 + 1
        item1 = Derived1(3)
        try:
            seen2 = -item1, abs(item1), round(item1), round(item1, 1)
        except TypeError as error:
            seen2 = type(error).__name__
        t1 = x1 + 9
        return seen1, seen2, t1

    f = compile(fn, backend="eager")
    out = []
    out.append(f(x1))
    x1 = (torch.arange(27, device=device) * 7 % 17 - 8).reshape(3, 9).div(2)
    out.append(f(x1))
    x1 = (torch.arange(50, device=device) * 11 % 17 - 8).reshape(5, 10).div(2)
    out.append(f(x1))
    return out
