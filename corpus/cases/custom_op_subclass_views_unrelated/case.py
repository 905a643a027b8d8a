import torch
from torch.utils._python_dispatch import return_and_correct_aliasing
from torch.utils._pytree import tree_map_only


class Boxed(torch.Tensor):
    @staticmethod
    def __new__(cls, held, size=None, stride=None):
        size, stride = size or held.shape, stride or held.stride()
        like = dict(dtype=held.dtype, device=held.device, storage_offset=held.storage_offset())
        return torch.Tensor._make_wrapper_subclass(cls, size, stride, **like)

    def __init__(self, held, size=None, stride=None):
        self.held = held

    def __repr__(self):
        return "wrapper"

    def __tensor_flatten__(self):
        return ["held"], None

    @staticmethod
    def __tensor_unflatten__(parts, context, size, stride):
        return Boxed(parts["held"], size, stride)

    @classmethod
    def __torch_dispatch__(cls, func, types, args, kwargs):
        plain, named = tree_map_only(cls, lambda t: t.held, (args, kwargs))
        result = tree_map_only(torch.Tensor, cls, func(*plain, **named))
        return return_and_correct_aliasing(func, args, kwargs, result)


@torch.library.custom_op("case::bump", mutates_args=["v", "w"])
def bump(v: torch.Tensor, w: torch.Tensor) -> None:
    v.add_(1)
    w.add_(10)


def scenario(compile, device):
    def fn(x):
        y = x * 2
        bump(y[:3], y[1:])
        return y

    return compile(fn, backend="aot_eager")(Boxed(torch.arange(4.0, device=device))).held
