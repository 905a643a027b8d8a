import torch

FUZZ = {"exact": True}


log1 = []


def steps1(v):
    log1.append("started")
    try:
        got = yield v + 1
        yield v * (got or 2)
    except ValueError:
        yield "caught"
    return 42


def scenario(compile, device):
    x1 = (torch.arange(7, device=device) * 3 % 17 - 8).reshape(1, 7).div(2)

    class Failure1(StopIteration):
        pass

    def fail1():
        raise Failure1(3, 4)

    def fn(x1):
        found = None
        try:
            list(fail1() for _ in range(2))
        except LookupError as error:
            found = "LookupError", error.__suppress_context__
        except Exception as error:
            found = "Exception", error.__suppress_context__
        except BaseException as error:
            found = "BaseException", error.__suppress_context__
        seen1 = found, x1 + 1
        gen1 = steps1(x1)
        try:
            seen2 = gen1.close()
        except (StopIteration, ValueError, KeyError, TypeError) as error:
            seen2 = type(error).__name__, getattr(error, "value", None)
        try:
            seen3 = next(gen1)
        except (StopIteration, ValueError, KeyError, TypeError) as error:
            seen3 = type(error).__name__, getattr(error, "value", None)
        try:
            seen4 = next(gen1)
        except (StopIteration, ValueError, KeyError, TypeError) as error:
            seen4 = type(error).__name__, getattr(error, "value", None)
        t1 = x1 + 9
        return seen1, seen2, seen3, seen4, t1

    f = compile(fn, backend="eager")
    out = []
    out.append(f(x1))
    x1 = (torch.arange(16, device=device) * 5 % 17 - 8).reshape(2, 8).div(2)
    out.append(f(x1))
    x1 = (torch.arange(7, device=device) * 5 % 17 - 8).reshape(1, 7).div(2)
    out.append(f(x1))
    return out, log1
