import torch

FUZZ = {"blame": "block.manager log.argument manager.class wrappers.guarded-block"}


def scenario(compile, device):
    x = torch.ones(2, device=device)
    log = []

    class Scope:
        def __init__(self, v):
            self.v = v

        def __enter__(self):
            log.append("enter")
            return self.v + 1

        def __exit__(self, kind, error, trace):
            pass

    def fn(x):
        with Scope(x):
            pass

    compile(fn, backend="eager")(x)
    return log
