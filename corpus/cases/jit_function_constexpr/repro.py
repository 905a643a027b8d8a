import torch
import triton
import triton.language as tl


@triton.jit
def helper(v):
    return v * 2


@triton.jit
def kernel(src, out, MODE: tl.constexpr):
    tl.store(out, MODE(tl.load(src)))


@torch.library.triton_op("case::launch", mutates_args=())
def launch(x: torch.Tensor) -> torch.Tensor:
    out = torch.empty_like(x)
    torch.library.wrap_triton(kernel)[(1,)](x, out, MODE=helper)
    return out


def scenario(compile, device):
    return compile(lambda x: launch(x), backend="inductor")(torch.ones(1, device=device))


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
            return None

    expected = side("eager", lambda fn=None, **options: (lambda f: f) if fn is None else fn)

    try:
        actual = side("compiled", torch.compile)
    except Exception:
        traceback.print_exc()
        sys.exit(1)

    print("The two sides agree.")
