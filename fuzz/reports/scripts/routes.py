"""What a script needs to go the way that its case went: exported, on a warm cache, or on ranks."""

import re
from dataclasses import replace

from fuzz.reports.scripts import embedded, text
from fuzz.reports.scripts.sides import Sides
from oracles import twins
from oracles.case import Case
from oracles.difference import without_rank
from oracles.verdict import Outcome, Stage

_SHORT = """\
def exported(fn, **options):
    class Model(torch.nn.Module):
        def forward(self, *args):
            return fn(*args)

    made = []

    def call(*args):
        if not made:
{steps}
        with torch.no_grad():
            return made[0](*args)

    return call"""
_ALL_DYNAMIC = "dims = tuple({d: torch.export.Dim.AUTO for d in range(a.dim())} for a in args)"
_RELOADED = """\
torch.export.save(program, file := io.BytesIO())
file.seek(0)
program = torch.export.load(file)"""
_PACKAGED = """\
package = torch._inductor.aoti_compile_and_package(program, inductor_configs=options.get("options"))
made.append(torch._inductor.aoti_load_package(package))"""

_RANKS = """\
import os, sys, tempfile
import torch.distributed

os.environ["GLOO_SOCKET_IFNAME"], store = "lo", tempfile.mkdtemp() + "/store"
for rank in range({count}):  # each runs the rest of this script
    if not os.fork():
        break
else:
    sys.exit(any([os.wait()[1] for _ in range({count})]))
torch.distributed.init_process_group("gloo", "file://" + store, rank=rank, world_size={count})"""

_WARMED = """\
# A near twin of the program fills the cache first, in a process of its own.
import os, subprocess, sys, tempfile

EARLIER = {twin}

folder = tempfile.mkdtemp()
os.environ["TORCHINDUCTOR_CACHE_DIR"] = os.path.join(folder, "cache")
with open(os.path.join(folder, "twin.py"), "w") as file:
    file.write(EARLIER)
subprocess.run([sys.executable, file.name{patches}], cwd=folder)"""
_SAVING = """\
import atexit, pathlib, torch
saved = pathlib.Path("saved")
atexit.register(lambda: saved.write_bytes(torch.compiler.save_cache_artifacts()[0]))"""
_LOADING = """\
os.environ["TORCHINDUCTOR_CACHE_DIR"] = os.path.join(folder, "empty")
import pathlib, torch
torch.compiler.load_cache_artifacts(pathlib.Path(folder, "saved").read_bytes())"""

IN_A_PROCESS = """\
import subprocess, sys

SCRIPT = {script}

def test_{name}(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    assert subprocess.run([sys.executable, tmp_path / "script.py"]).returncode == 0
"""


def needs_processes(case: Case) -> bool:
    return bool(case.hints.ranks) or case.hints.route == "warm-cache"


def as_run(case: Case, outcome: Outcome, *, twin: bool = False) -> tuple[Case, Outcome]:
    """The case as one process has it, with paths into that process's own result."""
    if case.hints.route == "warm-cache":
        source = re.sub(rf"(?m)^{twins.MARK} = False\n", "", twins.resolved(case.source, twin=twin))
        case = Case.parse(source, case.path) if twins.MARK not in source else case
    differences = tuple(replace(d, path=without_rank(d.path)) for d in outcome.differences)
    return case, replace(outcome, where=without_rank(outcome.where), differences=differences)


def start_of_ranks(case: Case) -> str:
    return _RANKS.format(count=int(case.hints.ranks)) if case.hints.ranks else ""


def warming(case: Case, twin_script: str, patched: bool) -> str:
    """Source that runs the twin's script, and then takes over its cache."""
    saves = case.hints.artifacts
    twin = text.literal(f"{_SAVING}\n\n" * saves + twin_script)
    patches = ", *map(os.path.abspath, sys.argv[1:])" * patched
    return _WARMED.format(twin=twin, patches=patches) + f"\n{_LOADING}" * saves


def exporting(case: Case, outcome: Outcome, sides: Sides) -> Sides:
    """The sides with a stand-in for `torch.compile` that goes as far as the failure needs."""
    hints, packaged = case.hints, case.hints.route == "aoti" and outcome.stage is Stage.INDUCTOR
    table = "functional" if hints.route == "aoti" else hints.decompositions
    table = table if outcome.stage is Stage.AOT else "none"
    if outcome.exported_as in ("static", "dynamic"):
        dynamic = outcome.exported_as == "dynamic"
        keywords = ", dynamic_shapes=(dims,)" * dynamic + ", strict=True" * hints.strict
        steps = [
            _ALL_DYNAMIC * dynamic,
            f"program = torch.export.export(Model(), args{keywords})",
            _RELOADED * hints.saved,
            f"program = program.run_decompositions({'{}' * (table != 'core')})" * (table != "none"),
            _PACKAGED if packaged else "made.append(program.module())",
        ]
        stand_in = _SHORT.format(steps=text.indented("\n".join(filter(None, steps)), 12))
        first, last = "import io\n" * hints.saved, f"\n\n{stand_in}"
    else:
        made = f"Exporter({hints.strict}, {hints.saved}, {table!r}, packaged={packaged})"
        modules = embedded.modules("routes/reachable.py", "routes/exporter.py")
        first, last = f"{modules}\n\nexported = {made}\n\n", ""

    def routed(code: str) -> str:
        return re.sub(r"\btorch\.compile\b", "exported", re.sub(r', backend="\w+"', "", code))

    return Sides(
        first + routed(sides.definitions) + last,
        sides.eager,
        routed(sides.compiled),
        replace(sides.check, test=routed(sides.check.test)),
        routed(sides.inputs),
    )
