"""State that belongs to the process: torch's modes, and the environment."""

from generators.builder import Builder, require
from generators.families.breaks import maybe_break
from generators.families.state.changes import change_and_undo, read
from generators.features import statement
from generators.model import Place
from generators.values import Tensor

_AUTOCAST = "torch.autocast(device, dtype=torch.bfloat16)"
_CONTEXTS = {
    "no-grad": ("torch.no_grad()", "torch.is_grad_enabled()"),
    "grad-disabled": ("torch.set_grad_enabled(False)", "torch.is_grad_enabled()"),
    "autocast": (_AUTOCAST, "torch.is_autocast_enabled(device)"),
    "autocast-dtype": (
        "torch.autocast(device, dtype=torch.float16)",
        "torch.get_autocast_dtype(device)",
    ),
    "torch-function-off": (
        "torch._C.DisableTorchFunctionSubclass()",
        "torch._C._is_torch_function_enabled()",
    ),
}
_SETTINGS = {
    "default-dtype": (
        "torch.set_default_dtype(torch.{})",
        "float64",
        "float32",
        "torch.ones(2) / 2, torch.arange(2, device=device) / 2, torch.ones(2).dtype",
    ),
    "deterministic": (
        "torch.use_deterministic_algorithms({}, warn_only=True)",
        "True",
        "False",
        "torch.are_deterministic_algorithms_enabled()",
    ),
    "grad": ("torch.set_grad_enabled({})", "False", "True", "torch.is_grad_enabled()"),
}
_MODE = """\
class {name}(torch.overrides.TorchFunctionMode):
    def __init__(self, bias):
        self.bias = bias

    def __torch_function__(self, func, types, args=(), kwargs=None):
{count}        result = func(*args, **(kwargs or {{}}))
        return result + self.bias if func is torch.sub else result"""


def _sensitive(b: Builder, question: str) -> str:
    """An expression that answers the question, or whose result depends on the modes."""
    ones = "torch.ones(2, 2, device=device)"
    weight = b.name("weight")
    b.emit(Place.ARGUMENT, f"{weight} = {ones}.requires_grad_()", weight)
    b.note("grad")
    felt = f"[(v, v.dtype, v.requires_grad) for v in [{weight} @ {weight}]]"
    return b.variant("mode-reading", {"asked": question, "felt": felt})


@statement("guards", 2.5)
def mode_around_call(b: Builder) -> None:
    """One call runs under a mode that the others lack."""
    context, question = b.variant("mode", _CONTEXTS, 0.8)
    require(not b.has("mode"))
    b.note("mode")
    b.note("inexact")
    seen = read(b, _sensitive(b, question))
    b.change(b.pick(*range(b.frame.calls)), context, seen, place=Place.AROUND)


@statement("guards", 1.5)
def setting_changed(b: Builder) -> None:
    """A global setting of torch changes between calls."""
    setter, changed, usual, question = b.variant("setting", _SETTINGS, 0.66)
    seen = read(b, question)
    change_and_undo(b, setter.format(changed), setter.format(usual), seen)


@statement("guards", 1)
def function_mode(b: Builder) -> None:
    """Calls run under a torch-function mode, which may keep state of its own."""
    t, name = b.plain_tensor(most=200), b.name("Shift")
    counts = '        self.calls = getattr(self, "calls", 0) + 1\n' * b.maybe("mode.stateful", 0.3)
    b.emit(Place.MODULE, _MODE.format(name=name, count=counts), name)
    seen = b.observe(f"torch.sub({t}, 1)")
    for call in sorted({b.later_call(), b.pick(0, 1)}):
        b.change(call, f"{name}({call + 2})", seen, place=Place.AROUND)


@statement("guards", 1.5)
def mode_in_trace(b: Builder) -> None:
    """The trace enters a mode itself."""
    context, question = b.variant("mode", _CONTEXTS, 0.8)
    require(not b.has("mode"))
    b.note("mode")
    seen = b.name("seen")
    gap = maybe_break(b, "mode.across-break", 0.25).replace("\n", "\n    ")
    b.emit(Place.BODY, f"with {context}:\n    {gap}{seen} = {_sensitive(b, question)}", seen)
    b.show(seen)


@statement("guards", 0.7)
def error_under_mode(b: Builder) -> None:
    """An operation fails at run time inside a mode, which must be left all the same."""
    context, question = b.variant("mode", _CONTEXTS, 0.8)
    f, seen = b.name("factor"), b.name("seen")
    code = (
        f"def {f}(matrix):\n    with {context}:\n        return torch.linalg.cholesky(matrix)\n\n"
        f'{f} = compile({f}, backend="eager")'
    )
    require(not b.has("mode"))
    b.note("mode")
    b.emit(Place.SETUP, code, f)
    attempt = f"with contextlib.suppress(torch.linalg.LinAlgError):\n    {f}(-torch.eye(2))"
    b.emit(Place.AFTER, f"{attempt}\n{seen} = {question}", seen)
    b.show(seen)


@statement("guards", 0.7)
def environment_changed(b: Builder) -> None:
    """An environment variable changes between calls."""
    reads = {
        "get": 'os.environ.get("CASE_LEVEL", "")',
        "getenv": 'os.getenv("CASE_LEVEL", "")',
        "contains": '"x" * ("CASE_LEVEL" in os.environ)',
    }
    seen = read(b, f"{b.plain_tensor(most=200)} + len({b.variant('environment', reads, 0.66)})")
    change_and_undo(
        b, 'os.environ["CASE_LEVEL"] = "high"', 'os.environ.pop("CASE_LEVEL", None)', seen
    )


@statement("guards", 0.6)
def transformed(b: Builder) -> None:
    """The trace runs under `torch.func` transforms, whose stack is ambient too."""
    t = b.find(Tensor, lambda t: t.kind == "f" and t.shape and not t.grad and t.range.bound <= 200)
    require(not b.frame.may_be_empty)
    transforms = {
        "vmap": f"torch.func.vmap(lambda v: v * 2)({t})",
        "grad": f"torch.func.grad(lambda v: (v * v).sum())({t})",
        "jvp": f"torch.func.jvp(lambda v: v * 3, ({t}.clone(),), (torch.ones_like({t}),))[1]",
    }
    b.note("inexact")
    b.observe(b.variant("transform", transforms, 0.66))


_SUBCLASS = """\
class {name}(torch.Tensor):
    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        func = torch.add if func is torch.sub else func
        return super().__torch_function__(func, types, args, kwargs or {{}})"""


@statement("guards", 0.6)
def tensor_subclass(b: Builder) -> None:
    """A tensor argument becomes an instance of a subclass that overrides an operation."""
    name, given = b.name("Flipped"), b.name("given")
    b.emit(Place.MODULE, _SUBCLASS.format(name=name), name)
    plain = f"{given} = torch.ones(3, device=device)"
    b.emit(Place.ARGUMENT, plain, given)
    b.observe(f"torch.sub({given}, 3)")
    change_and_undo(b, f"{plain}.as_subclass({name})", plain, given)
