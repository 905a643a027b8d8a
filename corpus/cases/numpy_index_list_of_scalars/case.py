import numpy as np


def scenario(compile, device):
    def fn(a):
        return a[[a.argmin(), a.argmax()]]

    return compile(fn, backend="eager")(np.arange(6.0))
