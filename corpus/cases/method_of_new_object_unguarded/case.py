import torch

FUZZ = {"blame": "guards.member-overridden member.special"}


class Base:
    def __len__(self):
        return 2

class Child(Base):
    pass


def scenario(compile, device):
    x = torch.ones(2, device=device)

    def fn(x):
        return x * len(Child())

    f = compile(fn, backend="eager")
    out = []
    f(x)
    Base.__len__ = lambda self: 5
    out.append(f(x))
    return out
