import torch

FUZZ = {"blame": "guards.attribute-appears lookup.caught"}


class Base:
    pass

class Child(Base):
    pass

item = Child()


def scenario(compile, device):
    x = torch.ones(2, device=device)

    def fn(x):
        try:
            seen = item.extra
        except AttributeError as error:
            seen = type(error).__name__
        t = x + 9
        return seen

    f = compile(fn, backend="eager")
    out = []
    f(x)
    item.extra = 5
    out.append(f(x))
    return out
