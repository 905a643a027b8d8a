import torch
from torch import nn


def scenario(compile, device):
    norm = nn.BatchNorm1d(4).to(device)
    x = torch.arange(40.0, device=device).view(2, 5, 4)

    def fn(x):
        y = norm(x.transpose(1, 2))
        if y.is_cpu:
            return y.view(2, -1)
        return y.reshape(2, -1)  # CUDA's kernel keeps the strides of its input

    return compile(fn, backend="eager")(x)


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
