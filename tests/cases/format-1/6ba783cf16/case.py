import torch

FUZZ = {"blame": "partner.subclass wrappers.binary-operator"}


class Term:
    def __init__(self, n):
        self.n = n

    def __add__(self, other):
        return "Term.add", self.n


class Other(Term):
    def __radd__(self, other):
        return "Other.radd", self.n


def scenario(compile, device):
    x = torch.ones(2, device=device)
    item1 = Term(2)
    item2 = Other(3)

    def fn(x, item1, item2):
        seen = item1 + item2
        seen = seen, x + 1
        return seen

    return [compile(fn, backend="eager")(x, item1, item2)]
