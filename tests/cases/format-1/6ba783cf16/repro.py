import torch

FUZZ = {"blame": "partner.subclass wrappers.binary-operator"}


class Term:
    def __init__(self, n):
        self.n = n

    def __add__(self, other):
        return "Term.add", self.n


class Other(Term):
    def __radd__(self, other):
        return "Other.radd", self.n


def scenario(compile, device):
    x = torch.ones(2, device=device)
    item1 = Term(2)
    item2 = Other(3)

    def fn(x, item1, item2):
        seen = item1 + item2
        seen = seen, x + 1
        return seen

    return [compile(fn, backend="eager")(x, item1, item2)]


if __name__ == "__main__":  # exits with 1 while the bug is there
    import builtins, os, random, shlex, sys, tempfile, traceback, types
    from unittest import mock

    cache = tempfile.TemporaryDirectory()  # a cached graph could hide the bug, or a fix
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = cache.name
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    import numpy, torch

    device = "cuda" if torch.cuda.is_available() else "cpu"

    def outline(value):
        import re
        if isinstance(value, (set, frozenset)):
            return sorted(map(outline, value))
        return getattr(value, "__name__", None) or re.sub(" at 0x[0-9a-f]+", "", repr(value))

    def side(name, compile):
        random.seed(0), numpy.random.seed(0), torch.manual_seed(0)
        module = sys.modules["case"] = types.ModuleType("case")  # fresh globals for each side
        with mock.patch.dict(os.environ), torch.enable_grad(), open(__file__, "rb") as file:
            torch.set_default_dtype(torch.float32), torch.use_deterministic_algorithms(False)
            exec(builtins.compile(file.read(), __file__, "exec"), vars(module))
            result = module.scenario(compile, device)
            print(name, end=": ")
            try:
                print(result)
            except Exception as error:  # the bug may have damaged an object
                print(f"cannot be printed: {error!r}")
            return outline(result[0][0][0])

    expected = side("eager", lambda fn=None, **options: (lambda f: f) if fn is None else fn)

    try:
        actual = side("compiled", torch.compile)
        assert actual == expected, f"eager {expected}, compiled {actual}"
    except Exception:
        traceback.print_exc()
        sys.exit(1)

    print("The two sides agree.")
