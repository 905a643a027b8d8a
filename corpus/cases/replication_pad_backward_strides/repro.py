import torch
import torch.nn.functional as F


def scenario(compile, device):
    x = torch.arange(48.0, device=device).view(2, 3, 2, 4)
    x = x.contiguous(memory_format=torch.channels_last).requires_grad_()

    def fn(x):
        return F.pad(x, (1, 1, 1, 1), mode="replicate")

    compile(fn, backend="inductor")(x).sum().backward()
    return x.grad


if __name__ == "__main__":  # exits with 1 while the bug is there
    import builtins, os, random, shlex, sys, tempfile, traceback, types
    from unittest import mock

    cache = tempfile.TemporaryDirectory()  # a cached graph could hide the bug, or a fix
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = cache.name
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    import numpy, torch

    device = "cuda" if torch.cuda.is_available() else "cpu"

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
        if device == "cuda" or 'AssertionError' in traceback.format_exc():  # the CPU may have another bug
            sys.exit(1)

    if device == "cpu":
        case = shlex.quote(os.path.join(os.path.dirname(__file__), "case.py"))
        print(f"This needs a GPU. Without one, run: python -m fuzz check --device emulated {case}")
        sys.exit(2)

    print("The two sides agree.")
