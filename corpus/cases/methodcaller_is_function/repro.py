import operator

import torch

FUZZ = {"blame": "defined.in-trace function.methodcaller wrappers.read-attribute"}


def scenario(compile, device):
    x = torch.ones(2, device=device)

    def fn(x):
        try:
            seen = operator.methodcaller("mul", 2).__name__
        except AttributeError as error:
            seen = type(error).__name__
        t = x + 9
        return seen

    return [compile(fn, backend="eager")(x)]


if __name__ == "__main__":  # exits with 1 while the bug is there
    import builtins, os, random, shlex, sys, tempfile, traceback, types
    from unittest import mock

    cache = tempfile.TemporaryDirectory()  # a cached graph could hide the bug, or a fix
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = cache.name
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    import numpy, torch

    device = "cpu"

    def outline(value):
        if isinstance(value, (dict, set, frozenset)):
            return [*value] if isinstance(value, dict) else sorted(map(repr, value))
        if hasattr(value, "__len__") and not isinstance(value, (str, bytes, range)):
            return len(value)
        if isinstance(value, (type, types.FunctionType, types.MethodType)):
            return value.__name__
        anonymous = " at 0x" in repr(value) and hasattr(value, "__dict__")
        return sorted(vars(value)) if anonymous else repr(value)

    def side(name, compile):
        random.seed(0), numpy.random.seed(0), torch.manual_seed(0)
        module = sys.modules["case"] = types.ModuleType("case")  # fresh globals for each side
        with mock.patch.dict(os.environ), torch.enable_grad(), open(__file__, "rb") as file:
            torch.set_default_dtype(torch.float32), torch.use_deterministic_algorithms(False)
            exec(builtins.compile(file.read(), __file__, "exec"), vars(module))
            result = module.scenario(compile, device)
            print(f"{name}: {result}")
            return outline(result[0])

    expected = side("eager", lambda fn=None, **options: (lambda f: f) if fn is None else fn)

    try:
        actual = side("compiled", torch.compile)
        assert actual == expected, f"eager {expected}, compiled {actual}"
    except Exception:
        traceback.print_exc()
        sys.exit(1)

    print("The two sides agree.")
