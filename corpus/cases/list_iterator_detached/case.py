import torch

FUZZ = {"blame": "action.after-break guards.container-edited tied.iterator"}


def scenario(compile, device):
    given = [3]

    def fn(given):
        view = iter(given)
        torch._dynamo.graph_break()
        given.append(5)
        return list(view)

    return [compile(fn, backend="eager")(given)]
