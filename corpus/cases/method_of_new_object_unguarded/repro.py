import torch

FUZZ = {"blame": "guards.member-overridden member.special"}


class Base:
    def __len__(self):
        return 2

class Child(Base):
    pass


def scenario(compile, device):
    x = torch.ones(2, device=device)

    def fn(x):
        return x * len(Child())

    f = compile(fn, backend="eager")
    out = []
    f(x)
    Base.__len__ = lambda self: 5
    out.append(f(x))
    return out


if __name__ == "__main__":  # exits with 1 while the bug is there
    import builtins, os, random, shlex, sys, tempfile, traceback, types
    from unittest import mock

    cache = tempfile.TemporaryDirectory()  # a cached graph could hide the bug, or a fix
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = cache.name
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    import numpy, torch

    device = "cpu"

    def side(name, compile):
        random.seed(0), numpy.random.seed(0), torch.manual_seed(0)
        module = sys.modules["case"] = types.ModuleType("case")  # fresh globals for each side
        with mock.patch.dict(os.environ), torch.enable_grad(), open(__file__, "rb") as file:
            torch.set_default_dtype(torch.float32), torch.use_deterministic_algorithms(False)
            exec(builtins.compile(file.read(), __file__, "exec"), vars(module))
            result = module.scenario(compile, device)
            print(f"{name}: {result}")
            return result[0]

    expected = side("eager", lambda fn=None, **options: (lambda f: f) if fn is None else fn)

    try:
        actual = side("compiled", torch.compile)
        torch.testing.assert_close(actual, expected, rtol=0, atol=1.5, equal_nan=True)
    except Exception:
        traceback.print_exc()
        sys.exit(1)

    print("The two sides agree.")
