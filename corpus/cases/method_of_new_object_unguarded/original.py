import torch

FUZZ = {"exact": True}


class Base1:
    def __len__(self):
        return 2

class Child1(Base1):
    pass

item1 = Child1()


class Reader:
    def __get__(self, owner, kind):
        return owner.level

class Holder1:
    value = Reader()

holder1 = Holder1()
holder1.level = dict(a=1, b=2)


def scenario(compile, device):
    x1 = (torch.arange(16, device=device) * 7 % 17 - 8).reshape(2, 8).div(2)

    def fn(x1):
        seen1 = x1 * len(item1)
        seen2 = (lambda **given: list(given))(**holder1.value)
        t1 = x1 + 9
        return seen1, seen2, t1

    f = compile(fn, backend="eager")
    out = []
    out.append(f(x1))
    Base1.__len__ = lambda self: 5
    out.append(f(x1))
    holder1.value["c"] = 5
    out.append(f(x1))
    return out
