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
    x = Wrapper(torch.arange(30.0, device=device).view(5, 6)[:, :3])
    layer = torch.nn.Module()
    layer.bias = torch.nn.Parameter(Wrapper(torch.ones(3, device=device)))

    def fn(x):
        x.add_(layer.bias)
        return x.sum()

    return compile(fn, backend="aot_eager", dynamic=True)(x), x


if __name__ == "__main__":  # exits with 1 while the bug is there
    import builtins, os, random, shlex, sys, tempfile, traceback, types
    from unittest import mock

    cache = tempfile.TemporaryDirectory()  # a cached graph could hide the bug, or a fix
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = cache.name
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    import numpy, torch

    device = "cpu"

    def uncompiled(fn=None, **options):
        return uncompiled if fn is None else fn

    def side(name, compile):
        random.seed(0), numpy.random.seed(0), torch.manual_seed(0)
        torch.set_default_dtype(torch.float32), torch.use_deterministic_algorithms(False)
        module = sys.modules["case"] = types.ModuleType("case")  # fresh globals for each side
        with mock.patch.dict(os.environ), open(__file__, "rb") as file:
            with torch.enable_grad():
                exec(builtins.compile(file.read(), __file__, "exec"), vars(module))
                result = module.scenario(compile, device)
                try:
                    print(f"{name}: {result}")
                except Exception as error:  # the bug may have damaged an object
                    print(f"{name}: cannot be printed: {error!r}")
                return None

    expected = side("eager", uncompiled)

    try:
        actual = side("compiled", torch.compile)
    except Exception:
        traceback.print_exc()
        sys.exit(1)

    print("The two sides agree.")
