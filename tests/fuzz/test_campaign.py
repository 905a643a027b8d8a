import re
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from corpus import Corpus
from fuzz.campaign.campaign import Campaign
from fuzz.campaign.policy import Policy
from fuzz.campaign.priorities import Step
from fuzz.search.plan import Plan
from fuzz.search.steering import Steering
from fuzz.search.trials import draw
from fuzz.values.failure import Failure
from fuzz.values.judgement import Judgement
from generators import Recipe, generate
from oracles.case import Case
from oracles.verdict import Outcome, Stage, Verdict


def run(runner, folder, plan, **options):
    campaign = Campaign(runner, Corpus(folder), plan, **options)
    campaign.run()
    return campaign


def test_merged_shards_equal_one_run(runner, tmp_path, cli):
    def described(folder):
        return [
            (e.signature, e.hits, e.recipe["index"]) for e in Corpus(tmp_path / folder).entries()
        ]

    plan = Plan(4, 18, ("guards",), backend="eager")
    whole = run(runner, tmp_path / "whole", plan, minimize=False)
    shards = [
        run(runner, tmp_path / str(i), replace(plan, shard=(i, 3)), minimize=False)
        for i in (1, 2, 3)
    ]
    assert sum(shard.tally.programs for shard in shards) == 18
    assert {k: v for s in shards for k, v in s.tally.digests.items()} == whole.tally.digests
    assert cli("merge", 3, 1, 2, 1, "--corpus", "merged").status == 0
    assert described("merged") == described("whole") != []
    assert len(Corpus(tmp_path / "merged").campaigns()) == 3


def test_steering_lets_few_programs_keep_a_trigger(runner):
    def launches(*avoided):
        steering = Steering()
        steering.avoid(avoided)
        programs = (
            draw(runner, Recipe(1, k, ("prune",)), steering.detours())[1] for k in range(150)
        )
        return sum("launch.repeated" in program.feature_names for program in programs)

    assert 0 < launches(["launch.repeated"]) < launches() / 2


def test_without_a_trigger_a_timed_campaign_runs_the_fixed_list_of_its_seed(runner):
    for recipe in (Recipe(1, index, ("guards",)) for index in range(20)):
        assert draw(runner, recipe, Steering().detours()) == (recipe, generate(recipe))


@pytest.fixture(scope="module")
def wrong_recipe(faulty_runner):
    operation = {"launcher": "squashed", "inputs": [{"shape": ["rows", "columns"]}]}
    plugin = f"def squashed(x):\n    return x.sigmoid()\n\nFUZZ_OPERATIONS = [{operation}]\n"
    recipes = (Recipe(1, k, ("tensors",), plugins=(plugin,), backend="eager") for k in range(20))
    return next(r for r in recipes if faulty_runner.run(generated(r)["case"]).verdict == "wrong")


def generated(recipe):
    program = generate(recipe)
    return {"case": Case.parse(program.source), "recipe": recipe, "features": program.feature_names}


@pytest.mark.parametrize("programs", [None, 10])
def test_a_failure_in_dynamo_is_named_after_the_features_that_it_needs(
    faulty_runner, wrong_recipe, tmp_path, examine, programs
):
    campaign = Campaign(faulty_runner, Corpus(tmp_path), Plan(1, programs))
    finding = examine(campaign, **generated(replace(wrong_recipe, backend="aot_eager")))
    assert "tensors.plugin" in finding.entry.signature
    assert campaign.pipeline.steering.avoids(finding.failure.trigger) == (programs is None)
    assert 'backend="aot_eager"' in finding.failure.original
    assert 'backend="eager"' in finding.path.read_text()


def test_without_triage_failures_are_only_counted(faulty_runner, wrong_recipe, tmp_path):
    plan = Plan(
        1, wrong_recipe.index + 1, ("tensors",), plugins=wrong_recipe.plugins, backend="eager"
    )
    campaign = run(faulty_runner, tmp_path, plan, triage=False)
    assert campaign.tally.verdicts["wrong"]
    assert campaign.findings == Corpus(tmp_path).waiting.entries() == []


def test_a_bug_of_the_reference_does_not_hide_a_regression_beside_it(
    faulty_runner, tmp_path, examine
):
    operation = {"launcher": "shifted", "inputs": [{"shape": ["rows", "columns"]}]}
    plugin = "import torch\n\ndef shifted(x):\n    return x + torch.compiler.is_compiling()\n"
    plugin += f"\nFUZZ_OPERATIONS = [{operation}]\n"
    recipes = (Recipe(1, k, ("tensors",), plugins=(plugin,), backend="eager") for k in range(400))
    both = next(r for r in recipes if re.search(r"= x\d+\.(sigmoid|relu)\(", generate(r).source))
    assert faulty_runner.run_reference(generated(both)["case"]).verdict is Verdict.WRONG
    campaign = Campaign(faulty_runner, Corpus(tmp_path), Plan(1), gate="regression")
    assert examine(campaign, **generated(both)).meets("regression")


DECLINED_WITHOUT_THE_PATCH = """
import sys
import torch

PATCHED = "fuzz_patch_0" in sys.modules

def squashed(x):
    if not PATCHED:
        torch._dynamo.graph_break()
    return x.sigmoid()

FUZZ_OPERATIONS = [{"launcher": "squashed", "inputs": [["rows", "columns"]]}]
"""


def test_a_wrong_result_for_what_the_reference_declines_is_a_regression(
    faulty_runner, tmp_path, examine
):
    plugins = (DECLINED_WITHOUT_THE_PATCH,)
    recipes = (Recipe(1, k, ("tensors",), plugins=plugins, backend="eager") for k in range(40))
    recipe = next(r for r in recipes if "option.fullgraph" in generate(r).feature_names)
    assert faulty_runner.run_reference(generated(recipe)["case"]).verdict is Verdict.GRAPH_BREAK
    campaign = Campaign(faulty_runner, Corpus(tmp_path), Plan(1), gate="regression")
    assert examine(campaign, **generated(recipe)).meets("regression")


def test_a_regression_is_saved_though_no_time_is_left_to_name_it(
    faulty_runner, wrong_recipe, tmp_path, examine
):
    campaign = Campaign(faulty_runner, corpus := Corpus(tmp_path), Plan(1), deadline=0)
    assert examine(campaign, **generated(wrong_recipe)).meets("regression")
    assert [(entry.minimized, entry.triggers) for entry in corpus.entries()] == [(False, [])]


@pytest.mark.parametrize(
    ("gate", "reference", "waits"),
    [
        (None, Verdict.WRONG, True),
        ("regression", Verdict.WRONG, True),
        ("regression", Verdict.PASS, False),
        ("new", Verdict.WRONG, False),
        ("any", Verdict.WRONG, False),
    ],
)
def test_no_failure_waits_that_could_fail_the_gate(make_case, gate, reference, waits):
    judgement = Judgement(make_case("return x"), Outcome(Verdict.WRONG), Outcome(reference))
    priority = Policy(0, gate=gate).to_examine(Failure(judgement, ""), familiar=True)
    assert (priority != Step.DECIDE_GATE.priority()) == waits


def test_a_frequent_crash_does_not_starve_behind_wrong_results(make_case):
    def priority(verdict, **given):
        outcome = Outcome(verdict, "values", stage=Stage.INDUCTOR)
        return Policy(0).to_examine(Failure(Judgement(make_case("return x"), outcome), ""), **given)

    first, third = (priority(Verdict.CRASH, familiar=True, same_crashes=count) for count in (1, 3))
    assert third < priority(Verdict.WRONG, familiar=False) < first


@pytest.mark.slow
def test_the_regression_gate_fails_for_a_planted_fault_alone(cli, cases):
    words = "--device emulated --against stock --fail-on regression --seed 4 --no-minimize".split()
    words += ["--backend", "eager"]
    planted = cli(
        *words, "--programs", 3, "--focus", "item", "--patch", cases / "patches" / "broad.py"
    )
    assert planted.status == 1
    assert "item is planted to fail" in planted.out.splitlines()[-1]
    patch = cases / "patches" / "harmless.py"
    harmless = cli(*words, "--programs", 8, "--focus", "guards", "--patch", patch, json=True)
    assert harmless.status == 0
    assert harmless.json["programs"] == 8
    assert harmless.json["findings"]
    assert "\x1b" not in harmless.out
    assert "\r" not in harmless.out


def processes_under(folder):
    def mentions(process):
        try:
            return str(folder).encode() in (process / "cmdline").read_bytes()
        except OSError:
            return False

    return [process for process in Path("/proc").glob("[0-9]*") if mentions(process)]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_loses_no_finding_and_leaves_nothing_behind(
    tmp_path, environment, wait_for, number
):
    command = [
        sys.executable,
        "-m",
        "fuzz",
        *"--device emulated --focus guards --seed 4 --time 1h".split(),
    ]
    with subprocess.Popen(
        command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True
    ) as process:
        announced = next(line for line in process.stdout if " found (" in line)
        assert processes_under(tmp_path / "tmp")
        process.send_signal(number)
        rest = process.stdout.read()
    wait_for(lambda: not processes_under(tmp_path / "tmp") and not [*(tmp_path / "tmp").iterdir()])
    assert any(entry.id in announced for entry in Corpus(tmp_path / "fuzz-corpus").entries())
    if number is not signal.SIGKILL:
        assert process.returncode == 128 + number
        assert "Next: python -m fuzz show" in rest


@pytest.mark.slow
def test_minimize_finishes_a_corpus(faulty_runner, make_case, tmp_path, cli, cases, examine):
    campaign = Campaign(faulty_runner, corpus := Corpus(tmp_path / "c"), Plan(1))
    finding = examine(campaign, make_case("y = x.cos()\nreturn y.sigmoid()"))
    shutil.copy(finding.path, tmp_path / "mine.py")
    words = "--device", "emulated", "--patch", cases / "patches" / "faulty.py"
    assert cli("minimize", "c", *words).status == 0
    assert [entry.minimized for entry in corpus.entries()] == [True]
    assert "cos" not in finding.path.read_text()
    assert corpus.entries()[0].hits == 1
    hurried = cli("minimize", "mine.py", "--time", "0.2s", *words)
    assert (hurried.status, hurried.err[:22]) == (2, "error: --time ran out ")
    passing = cli("minimize", "mine.py", "-o", "out.py", "--device", "emulated")
    assert (passing.status, passing.err) == (
        2,
        "error: mine.py does not fail: its verdict is pass\n",
    )
