import argparse
import copy
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from fuzz.campaign import stages
from fuzz.campaign.tally import Tally
from fuzz.cli import options
from fuzz.explain import explain
from fuzz.reports import console, repro
from fuzz.triage.confirm import compared, judge
from fuzz.values.failure import Failure
from fuzz.values.judgement import Judgement
from oracles.probes.aiming import Aiming
from oracles.target import SetupError
from oracles.verdict import Stage, Verdict

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "tests" / "cases" / "own_code"


@pytest.fixture
def with_backend(runner, monkeypatch):
    """The shared target, as if it had been started in the back ends' folder with `--backend`."""
    monkeypatch.chdir(FOLDER)
    with runner.with_own_workers():  # those from before know another working folder
        pass

    def view(name):
        changed, target = copy.copy(own), replace(runner.setup.target, backend=name)
        changed.setup = replace(runner.setup, target=target)
        return changed

    with runner.with_own_workers() as own:
        yield view


def test_a_fault_is_put_down_to_the_back_end_and_its_operator(with_backend, make_case):
    faulty, case = with_backend("own_backends:faulty"), make_case("return (x + 1).sin() * 2")
    outcome = faulty.run(case)
    assert (outcome.verdict, outcome.stage) == (Verdict.WRONG, Stage.BACKEND)
    assert faulty.run_reference(case, fixes=()).verdict is Verdict.PASS
    assert with_backend("own_backends:right").run(case).verdict is Verdict.PASS
    named = stages.diagnose(faulty, Failure(Judgement(case, outcome), case.source)).judgement
    assert named.title == "wrong values from aten.sin in the back end own_backends:faulty"
    assert named.signature.endswith("with aten.sin")
    script = repro.pasted(case, outcome, faulty.build.device)
    assert "pkgutil.resolve_name('own_backends:faulty')" in script


def test_reused_memory_is_one_fault_whatever_the_operator(with_backend, make_case):
    reusing, signatures = with_backend("own_backends:reusing"), set()
    for body in ("return x.exp()", "return x * 2"):
        case = make_case(body, result="f(x), f(x + 1)")
        signatures.add(Judgement(case, reusing.run(case)).signature)
    assert signatures == {"wrong in the back end own_backends:reusing: values after a later call"}


def test_explain_blames_the_users_function(with_backend, make_case):
    runner = with_backend("").alone()
    case = make_case("return x.erfc()", backend='"own_backends:faulty"')
    failure = Judgement(case, runner.run(case))
    assert failure.outcome.where == "own_backends.rewrite"
    cause = explain(runner, failure, deadline=0)
    assert cause.subsystem == "the back end own_backends:faulty"
    assert cause.functions[0] == "own_backends.py:rewrite"


def test_what_torchs_own_back_end_gets_wrong_too_is_no_regression(with_backend, make_case):
    case = make_case("return x + compiling", backend='"not_on_the_reference:backend"')
    right = with_backend("own_backends:right")
    outcome = right.run_reference(case, fixes=())
    assert (outcome.verdict, outcome.backend) == (Verdict.WRONG, "aot_eager")
    failure = Judgement(case, right.run(case))
    right.setup = replace(right.setup, against="stock")
    assert failure.counts and not compared(right, failure).counts


def test_a_declined_operator_is_counted_and_is_no_finding(with_backend, make_case):
    judgement = judge(with_backend("own_backends:faulty").alone(), make_case("return x.cumsum(0)"))
    assert judgement.verdict is Verdict.SKIPPED and not judgement.counts
    (tally := Tally()).count(judgement.outcome)
    said = "In 1 program, the back end declines it: aten.cumsum is not supported"
    assert console.compile_notes(tally.to_json()) == [said]


@pytest.mark.parametrize("text", ['x"); print("', "a b", "backends.py:right", "a:b:c", ""])
def test_only_a_name_is_taken_as_a_back_end(text):
    with pytest.raises(argparse.ArgumentTypeError):
        options.backend(text)


def test_the_operators_in_the_tables_of_an_aimed_pass_are_favoured():
    path = Path(__file__).resolve().parents[2] / "examples" / "my_pass.py"
    assert {"aten.relu", "aten.tanh"} <= set(Aiming({}, [str(path)], "").finished().operators)


def test_an_aim_may_be_a_file_of_the_users(monkeypatch):
    monkeypatch.chdir(FOLDER)
    assert options.aim("own_backends.py:rewrite") == f"{FOLDER.resolve()}/own_backends.py:rewrite"
    with pytest.raises(argparse.ArgumentTypeError, match="a Python file of your own"):
        options.aim("missing.py")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "cause"), [("inductr", "there is inductor"), ("missing:f", "No module named")]
)
def test_a_back_end_that_is_not_there_stops_the_start(name, cause):
    import fuzz

    with pytest.raises(SetupError, match=cause):
        fuzz.Checker(device="emulated", against="none", backend=name)


GATE = (
    "--against stock --fail-on regression --exitfirst --seed 1 --device emulated --jobs 1".split()
)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "status"), [("faulty", 1), ("right", 0)])
def test_a_gate_fails_only_for_the_faulty_back_end(cli, tmp_path, name, status):
    shutil.copy(FOLDER / "own_backends.py", tmp_path)
    words = "--backend", f"own_backends:{name}", "--aim", "aten.sin", "--programs", 8
    done = cli(*words, *GATE, json=True)
    assert done.status == status, done.out + done.err
    for finding in done.json["findings"] if status else ():
        script = [sys.executable, Path(finding["path"]).with_name("repro.py")]
        if finding["stage"] == "backend":
            said = subprocess.run(script, cwd=tmp_path, capture_output=True, text=True).stderr
            assert "AssertionError" in said or "KeyError" in said


@pytest.mark.slow
def test_a_pass_is_aimed_at_and_blamed(cli, tmp_path, make_case):
    shutil.copy(ROOT / "examples" / "my_pass.py", tmp_path)
    case = make_case("return (x - 2).tanh().relu()", backend='"inductor"')
    (tmp_path / "case.py").write_text(case.source)
    done = cli(
        "--patch", "my_pass.py", "--aim", "my_pass.py", "--from", "case.py", *GATE, json=True
    )
    assert done.status == 1 and done.json["aim"]["programs"], done.out + done.err
    words = "case.py", "--patch", "my_pass.py", "--against", "stock", "--device", "emulated"
    cause = cli("explain", *words, "--jobs", 1, json=True).json["results"][0]["cause"]
    assert cause["functions"][0] == "my_pass.py:DropRelu.__call__"
