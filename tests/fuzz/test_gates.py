"""Status 0 from a gate means that programs were compiled, and that every failure was examined."""

import math
import time
from dataclasses import replace
from unittest import mock

import pytest

from corpus import Corpus
from fuzz.campaign.campaign import Campaign
from fuzz.campaign.tally import Tally
from fuzz.search.plan import Plan
from fuzz.search.progress import Progress
from fuzz.triage.confirm import compared, confirmed
from fuzz.values.judgement import Judgement
from oracles.aim import Aim
from oracles.target import Device
from oracles.verdict import Outcome, Stage, Verdict

GATE = "--device emulated --jobs 1 --seed 1 --backend eager --no-minimize --fail-on".split()
PASSED = Outcome(Verdict.PASS, compiled=True)
WRONG = Outcome(Verdict.WRONG, stage=Stage.INDUCTOR, compiled=True)
CRASHED = Outcome(Verdict.CRASH, message="no C compiler")


def plugin(folder, body):
    operation = {"launcher": "mine", "inputs": [{"shape": ["rows", "columns"]}]}
    source = f"import torch\n\ndef mine(x):\n    {body}\n\nFUZZ_OPERATIONS = [{operation}]\n"
    (folder / "mine.py").write_text(source)
    return source


@pytest.mark.parametrize(
    ("outcomes", "doubt"),
    [
        ([], "no program was run"),
        ([Outcome(Verdict.PASS)] * 3, "3 of 3 ran in eager mode on both sides"),
        ([Outcome(Verdict.SKIPPED, message="needs a GPU")], "1 of 1 are skipped (needs a GPU)"),
        ([Outcome(Verdict.GRAPH_BREAK)], "1 of 1 are graph-break"),
        ([CRASHED] * 20, "20 of 20 are crash (no C compiler)"),
        ([CRASHED], "1 of 1 are crash"),
        ([Outcome(Verdict.PASS, compiled=True, judged_nothing=True)], "nothing was compared"),
        ([CRASHED] * 20 + [PASSED], None),
    ],
)
def test_outcomes_vouch_only_if_something_was_compiled(outcomes, doubt):
    tally = Tally()
    for outcome in outcomes:
        tally.count(outcome)
    assert doubt in tally.doubt() if doubt else tally.doubt() is None
    assert (tally.doubt(replayed=True) is None) == any(o.verdict.differs for o in outcomes)


def test_a_gate_does_not_pass_with_the_compiler_off(cli, environment):
    environment["TORCHDYNAMO_DISABLE"] = "1"
    done = cli(*GATE, "regression", "--programs", 4, "--focus", "wrappers")
    assert (done.status, len(done.err.splitlines())) == (2, 1)
    assert "TORCHDYNAMO_DISABLE=1" in done.err
    replayed = cli("replay", "generator_escapes")
    assert (replayed.status, "TORCHDYNAMO_DISABLE=1" in replayed.err) == (2, True)


@pytest.mark.slow
def test_a_gate_sees_through_suppressed_errors_and_can_end_at_the_first(cli, environment, cases):
    environment["TORCHDYNAMO_SUPPRESS_ERRORS"] = "1"
    planted = "--against", "stock", "--patch", cases / "patches" / "broad.py", "--focus", "item"
    done = cli(*GATE, "regression", *planted, "--programs", 10_000, "--exitfirst", json=True)
    assert done.status == 1
    assert done.json["programs"] < 100
    assert "item is planted to fail" in done.out.splitlines()[-1]
    (finding,) = [f for f in done.json["findings"] if f["reference"] == "pass"]
    assert finding["severity"] == "high"
    steps = [line for line in done.out.splitlines() if " explain " in line or " minimize " in line]
    steps.append(cli("show", finding["id"]).out)
    assert [f"--patch {planted[3]}" in step for step in steps] == [True] * 3


def test_a_gate_does_not_pass_on_invalid_programs_and_says_why_they_are(cli, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import torch\ntorch.arange = torch.randint = lambda *a, **k: {}['no such tile']\n"
    )
    words = "--programs", 4, "--focus", "wrappers", "--patch", "mine.py", "--against", "none"
    done = cli(*GATE, "new", *words, json=True)
    assert (done.status, done.json["invalid"], len(done.err.splitlines())) == (2, 4, 1)
    assert "4 of 4 are invalid" in done.err
    assert "no such tile" in done.json["first_invalid"]["message"]
    assert "no such tile" in done.out


def test_a_gate_does_not_pass_if_torch_had_no_time_to_start(cli):
    done = cli(*GATE, "any", "--time", "0.1s")
    assert (done.status, len(done.err.splitlines())) == (2, 1)
    assert "no program ran" in done.err


def test_a_failure_that_time_leaves_unexamined_is_saved_and_casts_doubt(runner, tmp_path, cli):
    wrong = plugin(tmp_path, "return x + 8 * torch.compiler.is_compiling()")
    plan, corpus = (
        Plan(1, 50, ("tensors",), plugins=(wrong,), backend="eager"),
        Corpus(tmp_path / "c"),
    )
    campaign = Campaign(runner, corpus, plan, gate="new")
    try:
        campaign.run(lambda c: c.pipeline.waiting.unexamined and runner.cancel.set())
    finally:
        runner.cancel.clear()
    assert "still unexamined" in campaign.doubt()
    waiting = len(corpus.waiting.entries())
    assert campaign.to_json()["unexamined"] == waiting > 0

    assert cli("merge", "c", "--corpus", "merged").status == 0
    assert "Not yet examined" in cli("list", "merged").out
    assert cli("minimize", "merged", "--device", "emulated", "--jobs", 1).status == 0
    merged = Corpus(tmp_path / "merged")
    assert merged.waiting.entries() == []
    assert sum(entry.hits for entry in merged.entries()) >= waiting
    assert {entry.minimized for entry in merged.entries()} == {True}


@pytest.mark.parametrize(
    ("device", "on_reference", "regression"),
    [
        (Device.CUDA, [PASSED, PASSED, WRONG], False),
        (Device.CUDA, [PASSED] * 4, True),
        (Device.EMULATED, [PASSED], True),
    ],
)
def test_a_race_that_the_reference_survives_by_chance_is_no_regression(
    make_case, device, on_reference, regression
):
    runner = mock.Mock(**{"build.device": device, "reference.side_effect": on_reference})
    runner.with_fixes.return_value, runner.reference_is_another_build = runner, True
    assert compared(runner, Judgement(make_case("return x"), WRONG)).is_regression == regression


def test_a_gate_runs_past_its_time_to_examine_its_last_failure(runner, tmp_path):
    wrong = plugin(tmp_path, "return x + 8 * torch.compiler.is_compiling()")
    plan = Plan(1, None, ("tensors",), plugins=(wrong,), backend="eager")
    campaign = Campaign(runner, Corpus(tmp_path / "c"), plan, gate="regression")

    def run_out(campaign):
        if campaign.pipeline.waiting.unexamined:
            campaign._policy = replace(campaign._policy, deadline=time.monotonic() - 1)

    campaign.run(lambda c: c._policy.deadline < math.inf or run_out(c))
    assert campaign.tally.verdicts["wrong"]
    assert campaign.doubt() is None


def test_a_flaky_regression_fails_the_gate(cli, cases):
    patch = "--patch", cases / "patches" / "sin_wrong_after_first.py", "--against", "stock"
    words = "--device emulated --jobs 1 --seed 1 --programs 4 --fail-on regression --exitfirst"
    done = cli(*patch, "--from", cases / "trust" / "sin.py", *words.split(), json=True)
    assert (done.status, done.json["findings"][0]["verdict"]) == (1, "flaky")


def test_a_flaky_failure_that_the_reference_has_too_is_no_regression(faulty_runner, make_case):
    header = """
        def third_time(graph, inputs):
            torch.compiles = getattr(torch, "compiles", 0) + 1
            assert torch.compiles != 3
            return graph
    """
    case = make_case("return x + 1", header, backend="third_time")
    crash = Outcome(Verdict.CRASH, "AssertionError", stage=Stage.BACKEND)
    flaky = confirmed(faulty_runner, Judgement(case, crash, PASSED, against_other_build=True))
    assert (flaky.verdict, flaky.counts) == (Verdict.FLAKY, False)


@pytest.mark.parametrize(
    ("aim", "device", "doubt"),
    [
        (Aim(("torch/_inductor/codegen/cpp.py:9",)), Device.EMULATED, "use --device cpu"),
        (Aim(("torch/_inductor/cudagraph_trees.py:9",)), Device.EMULATED, "use --device cuda"),
        (Aim(("torch/_inductor/codegen/triton.py:9",)), Device.CPU, "use --device emulated"),
        (Aim(("torch/a.py:1", "torch/a.py:9"), at_start=("torch/a.py:1",)), Device.CPU, "--from"),
        (Aim(enclosing=("torch/a.py:9",)), Device.CPU, "none of 1 program ran a changed line"),
        (Aim(("torch/a.py:1",), at_start=("torch/a.py:1",)), Device.CPU, None),
        (Aim(), Device.CPU, None),
    ],
)
def test_a_diff_whose_lines_never_ran_is_no_pass(aim, device, doubt):
    (progress := Progress(aim, device, asked=False)).count(PASSED)
    assert doubt in progress.doubt() if doubt else progress.doubt() is None
