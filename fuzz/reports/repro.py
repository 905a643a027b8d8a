"""Writes a failure for torch alone: as a script for an issue, as `repro.py`, or as a test."""

import contextlib
import re
from dataclasses import replace

from fuzz.reports.scripts import embedded, flat, harness, kernel, routes
from fuzz.reports.scripts.sides import Request, Sides
from fuzz.reports.scripts.text import NotFlat, indented, literal
from oracles import syntax
from oracles.case import Case
from oracles.difference import REUSED_MEMORY
from oracles.target import Device
from oracles.verdict import Outcome, Stage, Verdict

ANY_DEVICE = '"cuda" if torch.cuda.is_available() else "cpu"'
NEEDS_GPU = '# This needs a "cuda" device.'

_START = """\
# Exits with 1 while the bug is there, and with 0 once it is gone.
import os, sys, tempfile

empty_cache = tempfile.TemporaryDirectory()  # a cached graph could hide the bug, or a fix
os.environ.update(TORCHINDUCTOR_CACHE_DIR=empty_cache.name, TORCHINDUCTOR_COMPILE_THREADS="1")"""

_FAILS_ALIKE = """\
try:
{compiled}
except Exception:
    import traceback
    if torch.cuda.is_available() or {raised!r} in traceback.format_exc():
        raise
    traceback.print_exc()  # the CPU's back end has another bug"""

_SHOW = """\
def print_side(side, value):
    try:
        print(f"{side}: {value}")
    except Exception as error:  # the bug may have damaged an object
        print(f"{side}: cannot be printed: {error!r}")"""

_PATCHES = """\
import runpy, sys
patches = [runpy.run_path(path) for path in sys.argv[1:]]  # found under --patch: name its files"""

_DIFFS = """\
import os, runpy, sys
APPLY_DIFFS = r'''
{diffs}

import runpy
sys.argv = sys.argv[1:]
diffs = [name for name in sys.argv[1:] if is_diff(Path(name))]
install(patched_sources([Path(name) for name in diffs]))
runpy.run_path(sys.argv[0], {{"DIFFS": diffs}}, "__main__")
'''
if "DIFFS" not in globals():  # found under --patch: name its files. Diffs go in before torch does
    os.execv(sys.executable, [sys.executable, "-c", APPLY_DIFFS, *sys.argv])"""
_PATCHES_AFTER_DIFFS = (
    "patches = [runpy.run_path(path) for path in sys.argv[1:] if path not in DIFFS]"
)

_OWN_BACKEND = """\
import pkgutil, sys, torch
sys.path.append("")  # the working folder

def compile_with_own_backend(model=None, *, stock=torch.compile, **options):
    return stock(model, **dict(options, backend={backend}{dropped}))

torch.compile = compile_with_own_backend"""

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

_SKIPS_WITHOUT_GPU = """\
if not torch.cuda.is_available():
    import pytest
    pytest.skip("needs a GPU")"""


def pasted(case: Case, outcome: Outcome, device: Device, patched: bool = False) -> str:
    """The script for an issue, which also works when it is piped to `python -`."""
    if case.judges_kernel:
        return kernel.pasted(case, outcome)
    warming, (case, outcome) = (
        _warming(case, outcome, device, patched),
        routes.as_run(case, outcome),
    )
    only_shown_there = device is Device.CUDA and not case.hints.ranks
    needs_gpu = _needs_gpu(case, outcome, device) or only_shown_there
    where = '"cuda"' if needs_gpu else _device(case, outcome, device)
    sides = _sides(Request(case, outcome, where, pasted=True), "case")
    calls = [sides.eager, _watchdog(outcome), sides.compiled, sides.check.test]
    return _joined(
        NEEDS_GPU if needs_gpu and 'device = "cuda"' not in sides.definitions else "",
        embedded.SANITIZE_IT if outcome.kind == "KernelFault" else "",
        warming,
        _PATCHES if patched else "",
        routes.start_of_ranks(case),
        _own_backend(case, outcome),
        sides.definitions,
        sides.inputs,
        "\n".join(filter(None, calls)),
    )


def script(
    case: Case, outcome: Outcome, device: Device, patched: bool, diffed: bool = False
) -> str:
    """`repro.py`, which also prints both sides, and exits with 2 if it lacks the GPU it needs."""
    if case.judges_kernel:
        return kernel.script(case, outcome)
    warming = _warming(case, outcome, device, patched, diffed)
    case, outcome = routes.as_run(case, outcome)
    where = _device(case, outcome, device)
    sides = _sides(Request(case, outcome, where, pasted=False), "case")
    may_be_damaged = "class " in case.source
    eager, compiled = _printing(
        sides, "print_side({!r}, {})" if may_be_damaged else 'print("{}:", {})'
    )
    # Inductor's C++ back end may lack a bug of its GPU code, or have another.
    needs_gpu = _needs_gpu(case, outcome, device)
    tries_cpp = _in_gpu_code(outcome, device) and not needs_gpu
    if tries_cpp:
        raised = "AssertionError" if outcome.verdict is Verdict.WRONG else outcome.kind
        compiled = _FAILS_ALIKE.format(compiled=indented(compiled), raised=raised)
    return _joined(
        _DIFFS.format(diffs=embedded.modules("diffs.py")) if diffed else "",
        _START,
        warming,
        _PATCHES_AFTER_DIFFS if diffed else _PATCHES if patched else "",
        _IN_CHILD if outcome.kind == "dead worker" else "",
        routes.start_of_ranks(case),
        _own_backend(case, outcome),
        f"import torch\n\n{embedded.EXITS_WITHOUT_GPU}" if needs_gpu else "",
        sides.definitions,
        _SHOW if may_be_damaged and sides.check.test and not sides.check.observes else "",
        sides.inputs,
        "\n".join(filter(None, [eager, _watchdog(outcome), compiled])),
        embedded.EXITS_WITHOUT_GPU if tries_cpp else "",
        _SANITIZED if outcome.kind == "KernelFault" else "",
        'print("The two sides agree.")',
    )


def as_test(case: Case, outcome: Outcome, device: Device, name: str) -> str:
    """A pytest test that fails while the bug is there."""
    if case.judges_kernel:
        return kernel.as_test(case, outcome, name)
    if routes.needs_processes(case):
        return routes.IN_A_PROCESS.format(script=literal(pasted(case, outcome, device)), name=name)
    request = Request(case, outcome, _device(case, outcome, device), pasted=False)
    sides = _sides(request, f"case_{name}")
    definition, _, _ = _own_backend(case, outcome).rpartition("\n\n")
    body = _joined(
        'monkeypatch.setattr(torch, "compile", compile_with_own_backend)' * bool(definition),
        _SKIPS_WITHOUT_GPU if _needs_gpu(case, outcome, device) else "",
        'monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))\ntorch.compiler.reset()',
        sides.inputs,
        "\n".join(filter(None, [sides.eager, sides.compiled, sides.check.test])),
    )
    test = f"def test_{name}(tmp_path, monkeypatch):\n{indented(body)}"
    return _joined(definition, sides.definitions, test)


def _warming(
    case: Case, outcome: Outcome, device: Device, patched: bool, diffed: bool = False
) -> str:
    """On the warm-cache route, source that has another process compile the case's twin."""
    if case.hints.route != "warm-cache":
        return ""
    twin, _ = routes.as_run(case, outcome, twin=True)
    crash = Outcome(Verdict.CRASH, stage=outcome.stage, random_numbers=outcome.random_numbers)
    sides = _sides(Request(twin, crash, _device(twin, outcome, device), pasted=False), "case")
    return routes.warming(
        case,
        _joined(
            _PATCHES if patched and not diffed else "",
            routes.start_of_ranks(case),
            sides.definitions,
            sides.inputs,
            sides.compiled.removesuffix("  # fails"),
        ),
        patched and not diffed,
    )


def _own_backend(case: Case, outcome: Outcome) -> str:
    """Source that sends every graph to the user's back end, or as far as the failure needs."""
    name, stage = outcome.own_backend, outcome.stage
    if not name or stage is None or not (stage is Stage.BACKEND or name in case.source):
        return ""
    backend = f"pkgutil.resolve_name({name!r})" if ":" in name else repr(name)
    backend = backend if stage is Stage.BACKEND else repr(stage.backend)
    dropped = ", mode=None, options=None" * (name not in case.source)  # they are for another
    return _OWN_BACKEND.format(backend=backend, dropped=dropped)


def _sides(request: Request, module: str) -> Sides:
    sides = _written(request, module)
    is_exported = request.case.is_exported
    return routes.exporting(request.case, request.outcome, sides) if is_exported else sides


def _written(request: Request, module: str) -> Sides:
    if request.outcome.kind == REUSED_MEMORY:  # a script sees just the values
        request = replace(request, outcome=replace(request.outcome, kind="values"))
    with contextlib.suppress(NotFlat, SyntaxError, UnicodeError, RecursionError):
        sides = flat.write(request)
        syntax.parse(_joined(sides.definitions, sides.inputs, sides.eager, sides.compiled))
        return sides
    return harness.write(request, module)


def _in_gpu_code(outcome: Outcome, device: Device) -> bool:
    return outcome.stage is Stage.INDUCTOR and device is not Device.CPU


def _needs_gpu(case: Case, outcome: Outcome, device: Device) -> bool:
    """Flex attention has other kernels on the CPU, whose bugs could pass for this one."""
    return case.has_kernel or ("flex_attention" in case.source and _in_gpu_code(outcome, device))


def _device(case: Case, outcome: Outcome, device: Device) -> str:
    """Before Inductor, the emulated device is the CPU."""
    on_gpu = case.has_kernel or _in_gpu_code(outcome, device) or device is Device.CUDA
    return ANY_DEVICE if on_gpu and not case.hints.ranks else '"cpu"'


def _printing(sides: Sides, show: str) -> tuple[str, str]:
    """Both sides, each followed by a line with its result. The second ends with the check."""
    lines = []
    for side, name, code in (
        ("eager", "expected", sides.eager),
        ("compiled", "actual", sides.compiled),
    ):
        if not sides.check.test:
            said = f'print("{side}: works")'
        elif sides.check.observes:
            said = f'print("{side}:", [v for key, v in {name}.items() if "value" in key[1]])'
        else:
            said = show.format(side, name)
        lines.append(f"{code}\n{said}")
    return lines[0], f"{lines[1]}\n{sides.check.test}".rstrip()


def _watchdog(outcome: Outcome) -> str:
    """Source that turns a hang into the exit status 1."""
    if outcome.verdict is not Verdict.TIMEOUT:
        return ""
    seconds = float(re.findall(r"\d+\.?\d*", outcome.message + " 60")[0])
    return f"import faulthandler\nfaulthandler.dump_traceback_later({seconds}, exit=True)"


def _joined(*blocks: str) -> str:
    return "\n\n".join(block.rstrip() for block in blocks if block) + "\n"
