"""Fixtures that the tests share. Those that compile share one warm target."""

import json
import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

from corpus import Entry
from fuzz.runner import Runner, Setup
from fuzz.values.failure import Failure
from fuzz.values.judgement import Judgement
from oracles.case import Case
from oracles.target import Device, SetupError, Target

ROOT = Path(__file__).parent.parent

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[*HealthCheck]
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def cases():
    return ROOT / "tests" / "cases"


@pytest.fixture(scope="session")
def runner():
    with Runner(Setup(Target(device=Device.EMULATED), jobs=2)) as started:
        yield started


@pytest.fixture(autouse=True)
def resume_runners(request):
    """An error stops a runner for good, so a test that provokes one would stop those after it."""
    shared = [request.getfixturevalue(n) for n in request.fixturenames if n.endswith("runner")]
    yield
    for started in shared:
        started.cancel.clear()


@pytest.fixture(scope="session")
def gpu_runner():
    try:
        started = Runner(Setup(Target(device=Device.CUDA), jobs=4))
    except SetupError as error:
        if "no CUDA GPU" not in str(error):
            raise
        pytest.skip("needs a GPU")
    with started:
        yield started


@pytest.fixture(
    scope="session", params=["runner", pytest.param("gpu_runner", marks=pytest.mark.gpu)]
)
def any_runner(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def faulty_runner(cases):
    """A target on which `x.sigmoid()` is wrong and `x.erfc()` crashes, against stock torch."""
    target = Target(device=Device.EMULATED, patches=(cases / "patches" / "faulty.py",))
    with Runner(Setup(target, against="stock", jobs=2)) as started:
        yield started


@pytest.fixture(scope="session")
def model_runner(cases):
    """A target on which Inductor gets `silu`, `var`, `cos`, and `erfinv` of 0.25 wrong."""
    names = "silu_slope", "variance_correction_dropped", "cos_is_sin", "erfinv_of_a_quarter"
    patches = tuple(cases / "patches" / f"{name}.py" for name in names)
    with Runner(Setup(Target(device=Device.EMULATED, patches=patches), "none", 1)) as started:
        yield started


@pytest.fixture(scope="session")
def make_case():
    """Builds a case around the body of `fn(x)`, in which `compiling` tells the sides apart."""

    def make(body, header="", backend='"eager"', result="f(x)", options=""):
        lines = textwrap.indent(textwrap.dedent(body).strip(), " " * 8)
        return Case.parse(
            f"import torch\n{textwrap.dedent(header)}\n\n"
            "def scenario(compile, device):\n"
            "    def fn(x):\n"
            f"        compiling = torch.compiler.is_compiling()\n{lines}\n\n"
            f"    f = compile(fn, backend={backend}{options})\n"
            "    x = torch.arange(1.0, 5.0, device=device)\n"
            f"    return {result}\n"
        )

    return make


@pytest.fixture(scope="session")
def make_entry():
    def make(name="bug", **fields):
        given = {"title": f"title of {name}", "signature": f"signature of {name}"}
        given |= {"verdict": "wrong", "group": name, "origin": "fuzzer"}
        return Entry(id=name, **given | fields)

    return make


@pytest.fixture
def environment(tmp_path):
    """For a command that runs outside the checkout, with temporary files that a test can see."""
    (tmp_path / "tmp").mkdir()
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")}
    path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    return inherited | {"PYTHONPATH": path, "TMPDIR": str(tmp_path / "tmp")}


@pytest.fixture
def cli(tmp_path, environment):
    """Runs `python -m fuzz` in an empty folder. `json=True` also asks for its JSON."""

    def run(*words, json=False):
        words = [*map(str, words), *(["--json", "result.json"] if json else [])]
        done = subprocess.run(
            [sys.executable, "-m", "fuzz", *words],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
        )
        result = _load(tmp_path / "result.json") if json else None
        return SimpleNamespace(
            status=done.returncode, out=done.stdout, err=done.stderr, json=result
        )

    return run


def _load(path):
    return json.loads(path.read_text()) if path.exists() else None


@pytest.fixture(scope="session")
def wait_for():
    def wait(condition, seconds=180):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, "what the test waited for never happened"
            time.sleep(0.1)

    return wait


@pytest.fixture(scope="session")
def examine():
    """Takes a failing case through a campaign's pipeline, and gives its last finding."""

    def run(campaign, case, outcome=None, **known):
        judgement, found = Judgement(case, outcome or campaign.runner.run(case)), []

        async def work():
            found.append(await campaign.pipeline.examine(Failure(judgement, case.source, **known)))

        campaign.pipeline.run(work())
        return found[0][-1] if found[0] else None

    return run


@pytest.fixture(scope="session")
def minimize():
    """Minimizes each finding of a campaign."""

    def run(campaign):
        for finding in campaign.findings:
            campaign.pipeline.run(campaign.pipeline.minimize(finding))

    return run
