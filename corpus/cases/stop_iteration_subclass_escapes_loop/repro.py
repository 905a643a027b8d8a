import torch

FUZZ = {"blame": "error-class.stop raised.in-callback wrappers.own-exception"}


class Failure(StopIteration):
    pass


def fail():
    raise Failure(3, 4)


def scenario(compile, device):
    x = torch.ones(2, device=device)

    def fn(x):
        found = None
        try:
            list(map(lambda n: fail(), [1]))
        except LookupError as error:
            pass
        except Exception as error:
            found = "Exception"
        except BaseException as error:
            pass
        return (found, x + 1)

    return [compile(fn, backend="eager")(x)]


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
            return type(result[0][0]).__qualname__

    expected = side("eager", lambda fn=None, **options: (lambda f: f) if fn is None else fn)

    try:
        actual = side("compiled", torch.compile)
        assert actual == expected, f"eager {expected}, compiled {actual}"
    except Exception:
        traceback.print_exc()
        sys.exit(1)

    print("The two sides agree.")
