"""Writes a finding as a script or a test that needs only torch, Triton and NumPy."""

import re
import textwrap
from pathlib import Path

import oracles
from oracles import syntax
from oracles.case import Case
from oracles.target import Device
from oracles.verdict import Outcome, Stage, Verdict

_ATTRIBUTES = ("dtype", "shape", "device", "layout", "requires_grad")
_AMBIENT = {
    "grad mode": "torch.is_grad_enabled()",
    "inference mode": "torch.is_inference_mode_enabled()",
    "default dtype": "torch.get_default_dtype()",
    "cpu autocast": 'torch.is_autocast_enabled("cpu")',
    "cuda autocast": 'torch.is_autocast_enabled("cuda")',
    "deterministic": "torch.are_deterministic_algorithms_enabled()",
    "function modes": "torch._C._len_torch_function_stack()",
}
# A path is text from a corpus, so only what is plainly an index or an attribute becomes source.
_PATH_PART = r"\[(?:-?\d+|'[\w -]*')\]|\.[A-Za-z_]\w*(?!\(|\w)"


def _comparison(outcome: Outcome) -> tuple[str, str]:
    """Source for the part of a side that differed, and to check `actual` against `expected`."""
    if outcome.kind == "KernelFault":  # a stray access need not trap on a GPU
        return "result", "torch.testing.assert_close(actual, expected, equal_nan=True)"
    if outcome.verdict is not Verdict.WRONG:
        return "None", ""
    part, whole = _expression(outcome.where)
    equal = 'assert actual == expected, f"eager {expected}, compiled {actual}"'
    if not whole:
        return f"repr({part})", equal
    if outcome.kind in _ATTRIBUTES:
        return f"{part}.{outcome.kind}", equal
    if outcome.kind == "aliasing":
        other = _expression(re.findall(r"shared with (.*?)(?:, compiled|$)", outcome.message)[0])[0]
        memory = "v.untyped_storage().data_ptr() if torch.is_tensor(v) else id(v)"
        return f"len({{{memory} for v in ({part}, {other})}})", equal
    if outcome.kind == "values":
        limits = f"rtol=0, atol={float(outcome.gap) / 2:.3g}"  # half of what was seen
        return part, f"torch.testing.assert_close(actual, expected, {limits}, equal_nan=True)"
    views = {
        "type": f"type({part}).__qualname__",
        "zero sign": f"torch.as_tensor({part}).signbit().tolist()",
    }
    views |= dict.fromkeys(_OUTLINES, f"outline({part})")
    return views.get(outcome.kind, f"repr({part})"), equal


def _expression(path: str) -> tuple[str, bool]:
    """Source for the value at a path or else for one that contains it, and which it is."""
    if path.startswith("ambient"):
        return _AMBIENT.get(path[9:-2], "None"), True
    found = re.match(rf"(?:result|global ([A-Za-z_]\w*))((?:{_PATH_PART})*)", path)
    if found is None:
        return "result", False
    return (f"module.{found[1]}" if found[1] else "result") + found[2], found[0] == path


def script(case: Case, outcome: Outcome, device: Device, patched: bool) -> str:
    """`repro.py`: the case, and below it what runs both sides and prints them."""
    gpu_code = outcome.stage is Stage.INDUCTOR and device is not Device.CPU
    on_gpu = case.has_kernel or gpu_code or device is Device.CUDA
    eager, compiled = _sides(case, outcome, "case")
    tries_cpp = gpu_code and not case.has_kernel  # that back end may lack the bug, or have another
    raised = "AssertionError" if outcome.verdict is Verdict.WRONG else outcome.kind
    leave = _FAILED_ALIKE.format(raised=raised) if tries_cpp else "sys.exit(1)"
    failed = f"traceback.print_exc()\n{leave}"
    blocks = [
        _START,
        _ANY_DEVICE if on_gpu else 'device = "cpu"',
        _NEEDS_GPU if case.has_kernel else "",
        _PATCHES if patched else "",
        eager,
        _watchdog(outcome),
        f"try:\n{_indent(compiled)}\nexcept Exception:\n{_indent(failed)}",
        _NEEDS_GPU if tries_cpp else "",
        _SANITIZED if outcome.kind == "KernelFault" else "",
        'print("The two sides agree.")',
    ]
    return _below(case, f"{_MAIN}  # exits with 1 while the bug is there", blocks)


def for_issue(case: Case, outcome: Outcome) -> str:
    """The case with no more than it takes to show the failure."""
    return _below(case, _MAIN, [_IMPORTS, _ANY_DEVICE, *_sides(case, outcome, "case")])


def as_test(case: Case, outcome: Outcome, name: str) -> str:
    """The case with a pytest test that fails while the bug is there."""
    blocks = [
        _IMPORTS,
        _ANY_DEVICE,
        _SKIPS_WITHOUT_GPU if case.has_kernel else "",
        'monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))\ntorch.compiler.reset()',
        *_sides(case, outcome, f"case_{name}"),  # Dynamo remembers a module by its name
    ]
    return _below(case, f"def test_{name}(tmp_path, monkeypatch):", blocks)


def _below(case: Case, header: str, blocks: list[str]) -> str:
    body = _indent("\n\n".join(filter(None, blocks)))
    return f"{case.source}\n\n{header}\n{body}\n"


def _sides(case: Case, outcome: Outcome, module: str) -> tuple[str, str]:
    """Source that runs the eager side, and source that runs the compiled side and checks it."""
    part, check = _comparison(outcome)
    pinned = "autotune" in case.source and outcome.verdict is Verdict.WRONG and not case.hints.timed
    running = "result = module.scenario(compile, device)"
    if pinned:
        running = f"with tuning.installed(eager=name == 'eager'):\n    {running}"
    eager = [
        f"{_tuning_source()}\n\ntuning = Tuning(winner={int(outcome.winner)})" if pinned else "",
        _OUTLINES[outcome.kind] if part.startswith("outline(") else "",
        _SIDE.format(module=module, running=_indent(_indent(running)), part=part),
        'expected = side("eager", lambda fn=None, **options: (lambda f: f) if fn is None else fn)',
    ]
    compiler = "torch.compile"
    if later := _later_backends(case, outcome):
        assert outcome.stage is not None
        eager.insert(0, _STOP_EARLY.format(later=later, backend=outcome.stage.backend))
        compiler = "compile_early"
    compiled = [f'actual = side("compiled", {compiler})', check]
    return "\n\n".join(filter(None, eager)), "\n".join(filter(None, compiled))


def _later_backends(case: Case, outcome: Outcome) -> list[str]:
    """Those that the case asks for beyond the stage whose wrong result the outcome describes.

    Under them another part of the result may be wrong, or the same by another amount.
    """
    if outcome.verdict is not Verdict.WRONG or outcome.stage is None:
        return []
    later = [stage.backend for stage in Stage][list(Stage).index(outcome.stage) + 1 :]
    asked = re.findall(r"""backend=["'](\w+)""", case.source) or ["inductor"]
    return later if set(later) & set(asked) else []


_MAIN = 'if __name__ == "__main__":'
_ANY_DEVICE = 'device = "cuda" if torch.cuda.is_available() else "cpu"'
_IMPORTS = """\
import builtins, os, random, sys, types
from unittest import mock

import numpy, torch"""

_START = """\
import builtins, os, random, shlex, sys, tempfile, traceback, types
from unittest import mock

cache = tempfile.TemporaryDirectory()  # a cached graph could hide the bug, or a fix
os.environ["TORCHINDUCTOR_CACHE_DIR"] = cache.name
os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
import numpy, torch"""

_SKIPS_WITHOUT_GPU = """\
if device == "cpu":
    import pytest
    pytest.skip("launches a Triton kernel")"""

_NEEDS_GPU = """\
if device == "cpu":
    case = shlex.quote(os.path.join(os.path.dirname(__file__), "case.py"))
    print(f"This needs a GPU. Without one, run: python -m fuzz check --device emulated {case}")
    sys.exit(2)"""

_FAILED_ALIKE = """\
if device == "cuda" or {raised!r} in traceback.format_exc():  # the CPU may have another bug
    sys.exit(1)"""

_PATCHES = """\
import runpy
patches = [runpy.run_path(path) for path in sys.argv[1:]]  # found under --patch: name its files"""

_IN_CHILD = """\
if "IN_CHILD" not in os.environ:  # the bug kills the process
    import subprocess
    child = subprocess.run([sys.executable, *sys.argv], env={**os.environ, "IN_CHILD": "1"})
    sys.exit(1 if child.returncode else 0)"""

_SANITIZED = """\
if "IN_CHILD" not in os.environ:  # a stray access need not trap, or change a result
    import shutil, subprocess
    if not shutil.which("compute-sanitizer"):
        print("The results agree. To check each access, put compute-sanitizer on the PATH.")
        sys.exit(2)
    checked = "compute-sanitizer --error-exitcode 1 --report-api-errors no".split()
    apart = {**os.environ, "IN_CHILD": "1", "PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}
    child = subprocess.run([*checked, sys.executable, *sys.argv], env=apart)
    sys.exit(1 if child.returncode else 0)"""

_SIDE = """\
def side(name, compile):
    random.seed(0), numpy.random.seed(0), torch.manual_seed(0)
    module = sys.modules["{module}"] = types.ModuleType("{module}")  # fresh globals for each side
    with mock.patch.dict(os.environ), torch.enable_grad(), open(__file__, "rb") as file:
        torch.set_default_dtype(torch.float32), torch.use_deterministic_algorithms(False)
        exec(builtins.compile(file.read(), __file__, "exec"), vars(module))
{running}
        print(name, end=": ")
        try:
            print(result)
        except Exception as error:  # the bug may have damaged an object
            print(f"cannot be printed: {{error!r}}")
        return {part}"""

_STOP_EARLY = """\
def compile_early(fn=None, *, backend="inductor", **options):  # the first stage with the bug
    if backend in {later}:
        backend, options = "{backend}", {{**options, "mode": None, "options": None}}
    return torch.compile(fn, backend=backend, **options)"""

_OUTLINES = {
    "contents": """\
def outline(value):
    import collections, re
    value = value.state_dict() if isinstance(value, torch.nn.Module) else value
    if isinstance(value, dict):
        return [re.sub(" at 0x[0-9a-f]+", "", repr(key)) for key in value]
    if isinstance(value, (tuple, list, collections.deque)):
        return len(value)
    slots = [name for name in getattr(type(value), "__slots__", ()) if hasattr(value, name)]
    return sorted([*getattr(value, "__dict__", ()), *slots])""",
    "value": """\
def outline(value):
    import re
    if isinstance(value, (set, frozenset)):
        return sorted(map(outline, value))
    return getattr(value, "__name__", None) or re.sub(" at 0x[0-9a-f]+", "", repr(value))""",
}


def _watchdog(outcome: Outcome) -> str:
    """Source that turns a hang or a dead process into the exit status 1."""
    if outcome.verdict is Verdict.TIMEOUT:
        seconds = float(re.findall(r"\d+\.?\d*", outcome.message + " 60")[0])
        return f"import faulthandler\nfaulthandler.dump_traceback_later({seconds}, exit=True)"
    return _IN_CHILD if outcome.kind == "dead worker" else ""


def _tuning_source() -> str:
    """The oracles' own control of the autotuners, which picks the config that shows the bug."""
    source = (Path(oracles.__file__).parent / "worker" / "tuning.py").read_text()
    docstring = syntax.parse(source).body[0]
    return "\n".join(source.splitlines()[docstring.end_lineno :]).strip().replace("\n\n\n", "\n\n")


def _indent(code: str) -> str:
    return textwrap.indent(code, "    ")
