"""`check` on projects as people have them. `tests/cases/projects` holds them."""

import os

import pytest

from corpus import BUNDLED
from fuzz.runner import Runner, Setup
from oracles.case import Case, Module
from oracles.target import Device, Target
from oracles.worker.limits import Limits


@pytest.fixture(scope="module")
def planted_runner(cases):
    names = "silu_slope", "sin_is_cos", "mul_near_one_dropped"
    target = Target(
        device=Device.EMULATED, patches=tuple(cases / "patches" / f"{n}.py" for n in names)
    )
    with Runner(Setup(target, "none", 1, Limits(300))) as started:
        yield started


@pytest.fixture
def projects(cases, monkeypatch):
    monkeypatch.chdir(cases / "projects")
    return cases / "projects"


@pytest.mark.parametrize(
    ("name", "needs"),
    [
        ("project/scripts/train.py", None),
        ("class_decorator.py", None),
        ("writes_to_a_list.py", None),
        ("weight_decay.py", None),
        pytest.param("ddp_spawn.py", None, marks=pytest.mark.slow),
        pytest.param("hf_trainer.py", "accelerate", marks=pytest.mark.slow),
        pytest.param("lightning_fit.py", "lightning", marks=pytest.mark.slow),
    ],
)
def test_a_planted_fault_shows_however_a_project_compiles(planted_runner, projects, name, needs):
    pytest.importorskip(needs or "torch")
    outcome = planted_runner.run(Case.read(projects / name))
    assert (outcome.verdict, outcome.stage) == ("wrong", "inductor"), outcome.message


def test_a_package_runs_as_a_module_in_the_working_folder(planted_runner, projects):
    outcome = planted_runner.run(Case.read(Module("pkg.train")))
    assert (outcome.verdict, outcome.moved_off_gpu) == ("wrong", True), outcome.message


@pytest.mark.parametrize(
    "name",
    [
        *("registers_a_backend.py", "cond_in_module.py", "compile_inside.py"),
        *("sequential_len.py", "trainer_logger.py", "notebooks/assign_shell.ipynb"),
    ],
)
def test_ordinary_code_passes(runner, projects, name):
    outcome = runner.run(Case.read(projects / name))
    assert (outcome.verdict, outcome.untested) == ("pass", None), outcome.message


def test_a_forked_rank_is_judged(runner):
    source = """
import multiprocessing, torch
def work():
    torch.compile(torch.sin, backend=lambda graph, inputs: lambda x: (x,))(torch.ones(2))
(rank := multiprocessing.get_context("fork").Process(target=work)).start()
rank.join()
"""
    assert runner.run(Case.parse(source)).verdict == "wrong"


def test_a_script_that_compiles_nothing_is_not_tested(runner):
    outcome = runner.run(Case.parse("import os\nprint(os.getcwd())"))
    assert outcome.untested.startswith("nothing was compiled")


@pytest.mark.parametrize(
    "name", ["func_grad_zero_after_fallback", "subclass_write_shifts_saved_tensors"]
)
def test_a_fault_outside_a_graphs_results_shows_in_a_script_as_in_a_case(runner, name):
    source = (BUNDLED / name / "case.py").read_text()
    script = source.replace("def scenario", "def main") + "main(torch.compile, 'cpu')"
    assert runner.run(Case.parse(script)).verdict == runner.run(Case.parse(source)).verdict


EXPORTED = """
import io, torch
class Net(torch.nn.Linear):
    def forward(self, x):
        return super().forward(x) + (x > 1) * torch.compiler.is_exporting() * {error}
file = io.BytesIO()
torch.export.save(torch.export.export(Net(2, 2), (torch.ones(2),)), file)
file.seek(0)
torch.export.load(file).module()(torch.ones(2) * 2).sum().backward()
"""


@pytest.mark.parametrize(("error", "verdict"), [(0, "pass"), (1, "wrong")])
def test_an_exported_program_is_held_to_its_module(runner, error, verdict):
    outcome = runner.run(Case.parse(EXPORTED.format(error=error)))
    assert (outcome.verdict, outcome.untested, outcome.unjudged) == (verdict, None, ())


def test_what_export_refuses_is_no_crash(runner):
    source = EXPORTED.replace("super().forward(x) +", "x if x.sum() > 0 else").format(error=0)
    assert runner.run(Case.parse(source)).verdict == "invalid"


@pytest.mark.slow
def test_a_packaged_model_is_held_to_its_program(cli, cases):
    script, patch = cases / "projects/aoti_beside_compile.py", cases / "patches/silu_slope.py"
    done = cli("check", script, "--device", "cpu", "--patch", patch, "--against", "none")
    assert (done.status, "a model from AOTInductor" in done.out) == (1, True), done.out


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["check"], "name a file or -m MODULE"),
        (["explain", "-m", "train.py"], "not the name of a module"),
        (["minimize", os.__file__, "-m", "pkg"], "not both"),
    ],
)
def test_a_missing_or_misnamed_module_is_refused_at_once(cli, words, said):
    done = cli(*words)
    assert (done.status, said in done.err) == (2, True), done.err
