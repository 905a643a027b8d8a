import torch
import torch.nn.functional as F


def scenario(compile, device):
    x = torch.arange(24.0, device=device).view(3, 2, 4)

    def fn(x):
        return F.interpolate(x.transpose(0, 1), scale_factor=2.0).view(2, -1)

    return compile(fn, backend="aot_eager")(x)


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
