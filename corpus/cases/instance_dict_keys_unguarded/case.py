import torch

FUZZ = {"blame": "guards.attribute-appears lookup.dict-get"}


class Base:
    pass

class Child(Base):
    pass

item = Child()


def scenario(compile, device):
    x = torch.ones(2, device=device)

    def fn(x):
        t = x + 9
        return item.__dict__.get("extra", 1)

    f = compile(fn, backend="eager")
    out = []
    f(x)
    item.extra = 5
    out.append(f(x))
    return out
