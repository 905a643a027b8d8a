import torch

FUZZ = {"exact": True}


class Base1:
    pass

class Child1(Base1):
    pass

item1 = Child1()


def scenario(compile, device):
    x1 = (torch.arange(16, device=device) * 5 % 17 - 8).reshape(2, 8).div(2)
    given1 = item1

    def fn(x1, given1):
        torch._dynamo.graph_break()
        seen1 = given1.__dict__.get("extra", 1)
        t1 = x1 + 9
        return seen1, t1

    f = compile(fn, backend="eager")
    out = []
    out.append(f(x1, given1))
    x1 = (torch.arange(16, device=device) * 11 % 17 - 8).reshape(2, 8).div(2)
    out.append(f(x1, given1))
    x1 = (torch.arange(16, device=device) * 5 % 17 - 8).reshape(2, 8).div(2)
    out.append(f(x1, given1))
    x1 = (torch.arange(16, device=device) * 11 % 17 - 8).reshape(2, 8).div(2)
    given1.extra = 5
    out.append(f(x1, given1))
    return out
