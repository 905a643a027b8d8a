"""A snapshot made with clone() is removed, so the kernel reads the tensor it is overwriting."""
import torch
import triton
import triton.language as tl


@triton.jit
def wipe_then_restore(backup, live, TILE: tl.constexpr):
    i = tl.arange(0, TILE)
    tl.store(live + i, tl.full((TILE,), -1.0, tl.float32))
    tl.debug_barrier()
    tl.store(live + i, tl.load(backup + i) * 3)


def scenario(compile, device):
    def fn(x):
        wipe_then_restore[(1,)](x.clone(), x, TILE=128)
        return x + 1

    f = compile(fn, backend="inductor", fullgraph=True)
    x = torch.arange(128.0, device=device)
    return [f(x), x]


if __name__ == "__main__":  # exits with 1 while the bug is there
    import builtins, os, random, shlex, sys, tempfile, traceback, types
    from unittest import mock

    cache = tempfile.TemporaryDirectory()  # a cached graph could hide the bug, or a fix
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = cache.name
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    import numpy, torch

    device = "cuda" if torch.cuda.is_available() else "cpu"

    if device == "cpu":
        case = shlex.quote(os.path.join(os.path.dirname(__file__), "case.py"))
        print(f"This needs a GPU. Without one, run: python -m fuzz check --device emulated {case}")
        sys.exit(2)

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
        torch.testing.assert_close(actual, expected, rtol=0, atol=192, equal_nan=True)
    except Exception:
        traceback.print_exc()
        sys.exit(1)

    print("The two sides agree.")
