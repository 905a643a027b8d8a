"""Writes a finding as a script or a test that needs only torch, Triton and NumPy."""

import ast
import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

import oracles
from oracles import syntax
from oracles.case import Case
from oracles.target import Device
from oracles.verdict import Outcome, Stage, Verdict

_ORACLES = Path(oracles.__file__).parent


@dataclass(frozen=True)
class Check:
    """Source that tells whether the bug is there."""

    definitions: str
    kept: str
    """What each side keeps of its `result` and its `module`."""
    test: str
    """Raises if `actual`, from the compiled side, is not as `expected`."""


def oracle_check(case: Case, outcome: Outcome) -> Check:
    """The oracle's own comparison, of the result that differed."""
    if outcome.verdict is not Verdict.WRONG and outcome.kind != "KernelFault":
        return Check("", "None", "")
    path = outcome.where if outcome.verdict is Verdict.WRONG else "result"
    test = _COMPARE.format(
        path=path,
        exact=case.hints.exact,
        zero_signs=outcome.kind == "zero sign",
        slack=f"{min(outcome.gap, 1e300) / 2:.3g}" if outcome.gap > 0 else 0,
    )
    definitions = embedded("difference.py", "judge/facts.py", "judge/compare.py")
    return Check(definitions, "observe(result, vars(module))", test)


def embedded(*files: str) -> str:
    """The code of these modules of `oracles`, less their docstrings and imports of each other."""
    parts = []
    for file in files:
        source = (_ORACLES / file).read_text()
        lines = source.splitlines()
        docstring, *statements = syntax.parse(source).body
        imports = [s for s in statements if isinstance(s, ast.ImportFrom)]
        own = [s for s in imports if (s.module or "").startswith("oracles")]
        for statement in reversed([docstring, *own]):
            del lines[statement.lineno - 1 : statement.end_lineno]
        code = re.sub(r"\n{3,}", "\n\n", "\n".join(lines).strip())
        parts.append(f"# From compile-fuzz, oracles/{file}\n{code}")
    return "\n\n".join(parts)


def definition(file: str, name: str) -> str:
    """The source of one function in a module of `oracles`."""
    body = syntax.parse(source := (_ORACLES / file).read_text()).body
    (function,) = [s for s in body if isinstance(s, ast.FunctionDef) and s.name == name]
    return f"from typing import Any\n\n{ast.get_source_segment(source, function)}"


def script(
    case: Case, outcome: Outcome, device: Device, patched: bool, diffed: bool = False
) -> str:
    """`repro.py`: the case, and below it what runs both sides and prints them."""
    gpu_code = outcome.stage is Stage.INDUCTOR and device is not Device.CPU
    on_gpu = case.has_kernel or gpu_code or device is Device.CUDA
    eager, compiled = sides(case, outcome, oracle_check(case, outcome), "case")
    tries_cpp = gpu_code and not case.has_kernel  # that back end may lack the bug, or have another
    raised = "AssertionError" if outcome.verdict is Verdict.WRONG else outcome.kind
    leave = _FAILED_ALIKE.format(raised=raised) if tries_cpp else "sys.exit(1)"
    failed = f"traceback.print_exc()\n{leave}"
    blocks = [
        _START,
        ANY_DEVICE if on_gpu else 'device = "cpu"',
        _NEEDS_GPU if case.has_kernel else "",
        _DIFFS.format(diffs=embedded("diffs.py")) if diffed else PATCHES if patched else "",
        eager,
        _watchdog(outcome),
        f"try:\n{_indent(compiled)}\nexcept Exception:\n{_indent(failed)}",
        _NEEDS_GPU if tries_cpp else "",
        _SANITIZED if outcome.kind == "KernelFault" else "",
        'print("The two sides agree.")',
    ]
    return below(case, f"{MAIN}  # exits with 1 while the bug is there", blocks)


def as_test(case: Case, outcome: Outcome, name: str) -> str:
    """The case with a pytest test that fails while the bug is there."""
    blocks = [
        IMPORTS,
        ANY_DEVICE,
        _SKIPS_WITHOUT_GPU if case.has_kernel else "",
        'monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))\ntorch.compiler.reset()',
        # Dynamo remembers a module by its name.
        *sides(case, outcome, oracle_check(case, outcome), f"case_{name}"),
    ]
    return below(case, f"def test_{name}(tmp_path, monkeypatch):", blocks)


def below(case: Case, header: str, blocks: list[str]) -> str:
    body = _indent("\n\n".join(filter(None, blocks)))
    return f"{case.source}\n\n{header}\n{body}\n"


def sides(case: Case, outcome: Outcome, check: Check, module: str) -> tuple[str, str]:
    """Source that runs the eager side, and source that runs the compiled side and checks it."""
    tunes = "autotune" in case.source and outcome.verdict is Verdict.WRONG
    picks = outcome.winner and (outcome.stage is Stage.INDUCTOR or "autotune" in case.source)
    contexts = ["torch.enable_grad()"]
    if outcome.kind == "values" and outcome.stage is not Stage.DYNAMO:  # as workers have it
        contexts.append("torch.backends.cudnn.flags(enabled=True, allow_tf32=False)")
    if pinned := (tunes or picks) and not case.hints.timed:
        contexts.append('tuning.installed(eager=name != "compiled")')
    if outcome.random_numbers == "eager":
        contexts.append("torch._inductor.config.patch(fallback_random=True)")
    eager = [
        check.definitions,
        f"{embedded('sides/tuning.py')}\n\ntuning = Tuning({int(outcome.winner)})"
        if pinned
        else "",
        "import torch._inductor.config" if outcome.random_numbers == "eager" else "",
        _SIDE.format(module=module, contexts=", ".join(contexts), kept=check.kept),
        'expected = side("eager", uncompiled)',
    ]
    compiler = "torch.compile"
    if later := _later_backends(case, outcome):
        assert outcome.stage is not None
        eager.insert(0, _STOP_EARLY.format(later=later, backend=outcome.stage.backend))
        compiler = "compile_early"
    compiled = [f'actual = side("compiled", {compiler})', check.test]
    return "\n\n".join(filter(None, eager)), "\n".join(filter(None, compiled))


def _later_backends(case: Case, outcome: Outcome) -> list[str]:
    """Those that the case asks for beyond the stage whose wrong result the outcome describes.

    Under them another part of the result may be wrong, or the same by another amount.
    """
    if outcome.verdict is not Verdict.WRONG or outcome.stage is None:
        return []
    later = [stage.backend for stage in list(Stage)[:-1]][list(Stage).index(outcome.stage) + 1 :]
    asked = re.findall(r"""backend=["'](\w+)""", case.source) or ["inductor"]
    return later if set(later) & set(asked) else []


MAIN = 'if __name__ == "__main__":'
ANY_DEVICE = 'device = "cuda" if torch.cuda.is_available() else "cpu"'
IMPORTS = """\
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

PATCHES = """\
import runpy
patches = [runpy.run_path(path) for path in sys.argv[1:]]  # found under --patch: name its files"""

_DIFFS = """\
import runpy, textwrap
APPLY_DIFFS = textwrap.dedent(r'''
{diffs}

import runpy
sys.argv = sys.argv[1:]
diffs = [name for name in sys.argv[1:] if is_diff(Path(name))]
install(patched_sources([Path(name) for name in diffs]))
runpy.run_path(sys.argv[0], {{"DIFFS": diffs}}, "__main__")
''')
if "DIFFS" not in globals():  # found under --patch: name its files. Diffs go in before torch does
    cache.cleanup()
    os.execv(sys.executable, [sys.executable, "-c", APPLY_DIFFS, *sys.argv])
patches = [runpy.run_path(path) for path in sys.argv[1:] if path not in DIFFS]"""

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
def uncompiled(fn=None, **options):
    return uncompiled if fn is None else fn

def side(name, compile):
    random.seed(0), numpy.random.seed(0), torch.manual_seed(0)
    torch.set_default_dtype(torch.float32), torch.use_deterministic_algorithms(False)
    module = sys.modules["{module}"] = types.ModuleType("{module}")  # fresh globals for each side
    with mock.patch.dict(os.environ), open(__file__, "rb") as file:
        with {contexts}:
            exec(builtins.compile(file.read(), __file__, "exec"), vars(module))
            result = module.scenario(compile, device)
            try:
                print(f"{{name}}: {{result}}")
            except Exception as error:  # the bug may have damaged an object
                print(f"{{name}}: cannot be printed: {{error!r}}")
            return {kept}"""

_COMPARE = """\
path = {path!r}  # where the sides differed
if not any(path == known for known, _ in expected):
    path = "result"
slack = {{(path, "values"): {slack}}}  # half of the largest error that was seen
found = differences(expected, actual, {exact}, {zero_signs}, {{}})
large = {{d.path for d in differences(expected, actual, True, {zero_signs}, slack)}}
found = [d for d in found if is_within(path, d.path) or is_within(d.path, path)]
found = [d for d in found if d.path in large]
assert not found, "the sides are not close: " + "; ".join(d.sentence() for d in found)"""

_STOP_EARLY = """\
def compile_early(fn=None, *, backend="inductor", **options):  # the first stage with the bug
    if backend in {later}:
        backend, options = "{backend}", {{**options, "mode": None, "options": None}}
    return torch.compile(fn, backend=backend, **options)"""


def _watchdog(outcome: Outcome) -> str:
    """Source that turns a hang or a dead process into the exit status 1."""
    if outcome.verdict is Verdict.TIMEOUT:
        seconds = float(re.findall(r"\d+\.?\d*", outcome.message + " 60")[0])
        return f"import faulthandler\nfaulthandler.dump_traceback_later({seconds}, exit=True)"
    return _IN_CHILD if outcome.kind == "dead worker" else ""


def _indent(code: str) -> str:
    return textwrap.indent(code, "    ")
