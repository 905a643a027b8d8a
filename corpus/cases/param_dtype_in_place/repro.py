"""Converting a module's parameter dtype in place goes unnoticed."""
import torch


class Scale(torch.nn.Module):
    def __init__(self, device):
        super().__init__()
        self.w = torch.nn.Parameter(torch.ones(3, device=device))

    def forward(self, t):
        return t.to(self.w.dtype) + (1 if self.w.dtype == torch.float32 else 2)


def scenario(compile, device):
    net = Scale(device)
    f = compile(net, backend="eager", fullgraph=True)
    x = torch.arange(3.0, device=device)
    out = [f(x), f(x), f(x)]
    net.double()
    return out + [f(x)]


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
            return result[3].dtype

    expected = side("eager", lambda fn=None, **options: (lambda f: f) if fn is None else fn)

    try:
        actual = side("compiled", torch.compile)
        assert actual == expected, f"eager {expected}, compiled {actual}"
    except Exception:
        traceback.print_exc()
        sys.exit(1)

    print("The two sides agree.")
