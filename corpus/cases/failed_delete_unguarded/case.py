import torch

FUZZ = {"blame": "guards.object-edited object-edit.delete"}


class State:
    def __init__(self, level):
        pass


def scenario(compile, device):
    x = torch.ones(2, device=device)
    item = State(2)

    def fn(x, item):
        try:
            del item.extra
            seen1 = None
        except AttributeError as error:
            seen1 = type(error).__name__
        item.extra = 5
        return seen1, None, item, x + 9

    def run():
        seen1, seen2, seen3, t = compile(fn, backend="eager")(x, item)
        return seen1

    out = []
    run()
    out.append(run())
    return out
