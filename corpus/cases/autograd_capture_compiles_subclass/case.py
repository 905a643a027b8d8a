import torch
from torch.utils._python_dispatch import return_and_correct_aliasing
from torch.utils._pytree import tree_map_only


class Wrapper(torch.Tensor):
    @staticmethod
    def __new__(cls, inner, size=None, stride=None):
        return torch.Tensor._make_wrapper_subclass(
            cls,
            inner.shape if size is None else size,
            inner.stride() if stride is None else stride,
            storage_offset=inner.storage_offset(),
            dtype=inner.dtype,
            device=inner.device,
        )

    def __init__(self, inner, size=None, stride=None):
        self.inner = inner

    def __repr__(self):
        return "Wrapper"

    def __tensor_flatten__(self):
        return ["inner"], None

    @staticmethod
    def __tensor_unflatten__(parts, context, size, stride):
        return Wrapper(parts["inner"], size, stride)

    @classmethod
    def __torch_dispatch__(cls, func, types, args, kwargs):
        plain, named = tree_map_only(cls, lambda t: t.inner, (args, kwargs))
        result = tree_map_only(torch.Tensor, cls, func(*plain, **named))
        return return_and_correct_aliasing(func, args, kwargs, result)


def scenario(compile, device):
    torch._dynamo.config.compiled_autograd = True
    weight = torch.nn.Parameter(Wrapper(torch.ones(3, 4, device=device)))

    def step():
        weight.sin().sum().backward()

    compile(step, backend="aot_eager")()
    return weight.grad
