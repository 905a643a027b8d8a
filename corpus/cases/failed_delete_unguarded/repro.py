import torch

FUZZ = {"blame": "guards.object-edited object-edit.delete"}


class State:
    def __init__(self, level):
        pass


def scenario(compile, device):
    x = torch.ones(2, device=device)
    item = State(2)

    def fn(x, item):
        try:
            del item.extra
            seen1 = None
        except AttributeError as error:
            seen1 = type(error).__name__
        item.extra = 5
        return seen1, None, item, x + 9

    def run():
        seen1, seen2, seen3, t = compile(fn, backend="eager")(x, item)
        return seen1

    out = []
    run()
    out.append(run())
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
            return type(result[0]).__qualname__

    expected = side("eager", lambda fn=None, **options: (lambda f: f) if fn is None else fn)

    try:
        actual = side("compiled", torch.compile)
        assert actual == expected, f"eager {expected}, compiled {actual}"
    except Exception:
        traceback.print_exc()
        sys.exit(1)

    print("The two sides agree.")
