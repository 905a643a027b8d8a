"""A host TMA descriptor built inside torch.library.triton_op is captured as an opaque constant."""
import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor


@triton.jit
def tile_double(src, dst):
    dst.store([0, 0], src.load([0, 0]) * 2)


@torch.library.triton_op("bugs_gpu::tile_double", mutates_args=())
def tile_double_op(x: torch.Tensor) -> torch.Tensor:
    y = torch.zeros_like(x)
    torch.library.wrap_triton(tile_double)[(1,)](
        TensorDescriptor.from_tensor(x, [32, 32]), TensorDescriptor.from_tensor(y, [32, 32])
    )
    return y


def scenario(compile, device):
    def fn(x):
        return tile_double_op(x)

    f = compile(fn, backend="inductor", fullgraph=True)
    x = torch.arange(1024.0, device=device).reshape(32, 32)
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
        torch.testing.assert_close(actual, expected, rtol=0, atol=1.02e+03, equal_nan=True)
    except Exception:
        traceback.print_exc()
        sys.exit(1)

    print("The two sides agree.")
