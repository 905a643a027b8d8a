import torch
from torch.utils._python_dispatch import return_and_correct_aliasing
from torch.utils._pytree import tree_map_only


class Wrapper(torch.Tensor):
    @staticmethod
    def __new__(cls, inner):
        like = dict(dtype=inner.dtype, device=inner.device, storage_offset=inner.storage_offset())
        return torch.Tensor._make_wrapper_subclass(cls, inner.shape, inner.stride(), **like)

    def __init__(self, inner):
        self.inner = inner

    def __repr__(self):
        return "Wrapper"

    def __tensor_flatten__(self):
        return ["inner"], None

    @staticmethod
    def __tensor_unflatten__(parts, context, size, stride):
        return Wrapper(parts["inner"])

    @classmethod
    def __torch_dispatch__(cls, func, types, args, kwargs):
        plain, named = tree_map_only(cls, lambda t: t.inner, (args, kwargs))
        result = tree_map_only(torch.Tensor, cls, func(*plain, **named))
        return return_and_correct_aliasing(func, args, kwargs, result)


def scenario(compile, device):
    rows = Wrapper(torch.arange(12.0, device=device).view(3, 4))

    def fn(row):
        return row.view(2, 2)

    return compile(fn, backend="aot_eager")(rows[1])
