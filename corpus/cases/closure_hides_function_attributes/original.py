import functools

import torch

FUZZ = {"exact": True}


class Failure1(StopIteration):
    pass


def fail1():
    raise Failure1(3, 4)


def plus_one1(inner):
    @functools.wraps(inner)
    def outer(*args, **kwargs):
        return inner(*args, **kwargs) + 1

    return outer


def scale3(v):
    """Multiply by 2."""
    return v * 2


def wrapped3(*args, **kwargs):
    wrapped3.calls += 1
    return scale3(*args, **kwargs) + (1 if wrapped3.calls > 1 else -1)

wrapped3.calls = 0


wrapped4 = torch.no_grad()(wrapped3)


def scenario(compile, device):
    x1 = (torch.arange(7, device=device) * 5 % 17 - 8).reshape(1, 7).div(2)
    op1 = wrapped4

    def fn(x1, op1):
        def scale1(v):
            """Multiply by 2."""
            return v * 2
        def wrapped1(*args, **kwargs):
            wrapped1.calls += 1
            return scale1(*args, **kwargs) + (1 if wrapped1.calls > 1 else -1)

        wrapped1.calls = 0
        seen1 = wrapped1.__name__
        try:
            seen2 = getattr(wrapped1, "__module__", None)
        except AttributeError as error:
            seen2 = type(error).__name__
        try:
            seen3 = wrapped1.__kwdefaults__
        except AttributeError as error:
            seen3 = type(error).__name__
        found = None
        try:
            try:
                fail1()
            except BaseException as inner:
                inner.code = 9
                raise
        except LookupError as error:
            found = "LookupError", getattr(error, "code", None)
        except Exception as error:
            found = "Exception", getattr(error, "code", None)
        except BaseException as error:
            found = "BaseException", getattr(error, "code", None)
        seen4 = found, x1 + 1
        def scale2(v):
            """Multiply by 2."""
            return v * 2
        wrapped2 = plus_one1(scale2)
        seen5 = wrapped2.__name__
        seen6 = wrapped2.__doc__
        try:
            seen7 = wrapped2.unit
        except AttributeError as error:
            seen7 = type(error).__name__
        seen8 = op1.__name__
        try:
            seen9 = op1.__module__
        except AttributeError as error:
            seen9 = type(error).__name__
        t1 = x1 + 9
        return seen1, seen2, seen3, seen4, seen5, seen6, seen7, seen8, seen9, t1

    f = compile(fn, backend="eager")
    out = []
    out.append(f(x1, op1))
    out.append(f(x1, op1))
    return out
