import torch


def scale():
    pass


def scenario(compile, device):
    wrapped1 = compile(scale, backend="eager")

    def fn():
        wrapped2 = torch.no_grad()(wrapped1)

    compile(fn, backend="eager")()
