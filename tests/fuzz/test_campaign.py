import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from corpus import Corpus
from fuzz.campaign.campaign import Campaign
from fuzz.reduce.problem import Problem
from fuzz.search.steering import Plan, Steering
from fuzz.triage.confirm import judge
from generators import Recipe, generate
from oracles.case import Case
from oracles.verdict import Verdict


def run(runner, folder, plan, **options):
    campaign = Campaign(runner, Corpus(folder), plan, **options)
    campaign.run()
    return campaign


def test_merged_shards_equal_one_run(runner, tmp_path, cli):
    def described(folder):
        return [
            (e.signature, e.hits, e.recipe["index"]) for e in Corpus(tmp_path / folder).entries()
        ]

    whole = run(runner, tmp_path / "whole", Plan(4, 48, ("guards",)), minimize=False)
    shards = [
        run(runner, tmp_path / str(i), Plan(4, 48, ("guards",), (i, 3)), minimize=False)
        for i in (1, 2, 3)
    ]
    assert sum(shard.tally.programs for shard in shards) == 48
    assert {k: v for s in shards for k, v in s.tally.digests.items()} == whole.tally.digests
    assert cli("merge", 3, 1, 2, 1, "--corpus", "merged").status == 0
    assert described("merged") == described("whole") != []
    assert len(Corpus(tmp_path / "merged").campaigns()) == 3


def test_only_a_timed_campaign_steers_and_only_after_a_hit(runner):
    def launches(plan, avoided):
        steering = Steering(plan, runner)
        steering.avoid(frozenset(avoided))
        return sum("launch.repeated" in steering.next()[1].feature_names for _ in range(300))

    assert launches(Plan(1, 300), ["launch.repeated"]) == launches(Plan(1, 300), [])
    usual = launches(Plan(1), [])
    assert 0 < launches(Plan(1), ["launch.repeated", "prune.launch"]) < usual / 2


def test_a_timed_campaign_starts_as_the_fixed_list_of_its_seed(runner):
    steering = Steering(Plan(1), runner)
    recipes = [Recipe(1, index) for index in range(20)]
    assert [steering.next() for _ in recipes] == [(recipe, generate(recipe)) for recipe in recipes]


def consider(campaign, case):
    return campaign.triage.consider(case, campaign.runner.run(case), None, ["earlier", case.source])


def test_a_finding_is_saved_before_it_is_minimized_and_known_afterwards(
    faulty_runner, make_case, tmp_path
):
    corpus, case = Corpus(tmp_path), make_case("y = x * 2\nreturn y.erfc()")
    campaign = Campaign(faulty_runner, corpus, Plan(1))
    finding = consider(campaign, case)
    assert [(entry.minimized, entry.reference) for entry in corpus.entries()] == [(False, "pass")]
    assert consider(campaign, make_case("return x.erfc()")) is finding
    campaign.triage.minimize(campaign.ledger.claim(bool))
    assert [(entry.minimized, entry.hits) for entry in corpus.entries()] == [(True, 2)]
    assert (finding.path.parent / "original.py").read_text() == case.source
    assert finding.meets("new")

    later = Campaign(faulty_runner, corpus, Plan(2))
    again = consider(later, case)
    assert (again.known, again.meets("new"), again.meets("regression")) == (True, False, True)
    assert later.ledger.claim(bool) is None
    assert [(entry.minimized, entry.hits) for entry in corpus.entries()] == [(True, 3)]


def test_wrong_results_that_minimize_to_one_form_become_one_entry(
    faulty_runner, make_case, tmp_path
):
    campaign = Campaign(faulty_runner, corpus := Corpus(tmp_path), Plan(1))
    for body in ("return x.cos().sigmoid()", "return x.sigmoid().sin()", "return (-x).relu()"):
        consider(campaign, make_case(body))
    assert len(corpus.entries()) == 3
    while finding := campaign.ledger.claim(bool):
        campaign.triage.minimize(finding)
    assert sorted(entry.hits for entry in corpus.entries()) == [1, 2]


def test_a_failure_that_a_fresh_process_lacks_is_flaky(runner, make_case, tmp_path):
    (marker := tmp_path / "marker").touch()
    header = f"""
        import os
        def once(graph, inputs):
            assert not os.path.exists({str(marker)!r})
            return graph
    """
    case = make_case("return x + 1", header, backend="once")
    outcome = runner.run(case)
    marker.unlink()
    campaign = Campaign(runner, corpus := Corpus(tmp_path / "c"), Plan(1))
    finding = campaign.triage.consider(case, outcome, None, ["# an earlier case", case.source])
    (entry,) = corpus.entries()
    assert (entry.verdict, entry.failure_rate) == (Verdict.FLAKY, 0.0)
    assert "an earlier case" in corpus.files(entry)["history.json"]
    assert not finding.meets("any")


def test_only_a_failure_that_the_reference_shares_may_wait(faulty_runner, make_case, tmp_path):
    triage = Campaign(faulty_runner, corpus := Corpus(tmp_path), Plan(1)).triage
    shared = "return x + compiling"
    for case in map(make_case, [shared, "return x.erfc()"]):
        triage.consider(case, faulty_runner.run(case), None, may_wait=True)
    assert ([entry.reference for entry in corpus.entries()], triage.unexamined) == (["pass"], 1)
    triage.backlog.take()()
    assert (len(corpus.entries()), triage.unexamined, triage.backlog.take()) == (2, 0, None)


@pytest.fixture(scope="module")
def wrong_program(faulty_runner):
    for recipe in (Recipe(1, index, ("tensors",), backend="eager") for index in range(2000)):
        program = generate(recipe)
        if "op.sigmoid" in program.feature_names:
            outcome = faulty_runner.run(Case.parse(program.source))
            if outcome.verdict is Verdict.WRONG:
                return recipe, program
    raise AssertionError("no program shows the planted fault")


def test_an_unminimized_case_names_the_back_end_under_which_it_was_confirmed(
    faulty_runner, wrong_program, tmp_path
):
    recipe = replace(wrong_program[0], backend="aot_eager")
    campaign = Campaign(faulty_runner, Corpus(tmp_path), Plan(1))
    finding = campaign.judge(recipe, generate(recipe))[1]
    assert 'backend="aot_eager"' in finding.original
    assert 'backend="eager"' in finding.path.read_text()


def test_a_regression_is_saved_though_no_time_is_left_to_name_it(
    faulty_runner, wrong_program, tmp_path
):
    campaign = Campaign(faulty_runner, corpus := Corpus(tmp_path), Plan(1), deadline=0)
    assert campaign.judge(*wrong_program)[1].meets("regression")
    assert [entry.minimized for entry in corpus.entries()] == [False]


@pytest.mark.parametrize(("gate", "waits"), [(None, True), ("new", False), ("any", False)])
def test_no_failure_waits_that_could_fail_the_gate(
    faulty_runner, wrong_program, tmp_path, gate, waits
):
    campaign = Campaign(faulty_runner.alone(), Corpus(tmp_path), Plan(1), gate=gate)
    assert (campaign.judge(*wrong_program)[1] is None) == waits
    assert campaign.to_json()["unexamined"] == waits


TWO_BUGS = "skip = True\nskip = not skip\ny = x.erfc() if skip else x\nreturn y.sigmoid()"
PASSING = "def passing(graph, inputs):\n    return graph"
DISPATCH = "class Hooks:\n    def __torch_function__(self):\n        pass"
FAKE = """
@torch.library.custom_op("case::copied", mutates_args=())
def copied(x: torch.Tensor) -> torch.Tensor:
    return x.clone()

copied.register_fake(torch.empty_like)
"""
REGISTERS = "def install(backend):\n    torch._dynamo.register_backend(backend)"


def test_a_campaigns_reduction_queues_other_crashes(faulty_runner, make_case, tmp_path):
    campaign = Campaign(faulty_runner, Corpus(tmp_path), Plan(1))
    consider(campaign, make_case(TWO_BUGS))
    assert not campaign.triage.backlog
    campaign.triage.minimize(campaign.ledger.claim(bool))
    assert campaign.triage.backlog


@pytest.mark.parametrize(
    ("header", "backend", "leads"),
    [
        (PASSING, '"eager"', True),
        (PASSING, "passing", False),
        (DISPATCH, '"eager"', False),
        (FAKE, '"eager"', False),
        (REGISTERS, '"eager"', False),
    ],
)
def test_a_reduction_queues_other_crashes_unless_it_may_have_broken_a_hook(
    faulty_runner, make_case, tmp_path, header, backend, leads
):
    case = make_case(TWO_BUGS, header, backend)
    campaign = Campaign(faulty_runner, Corpus(tmp_path), Plan(1))
    failure = judge(faulty_runner, case)
    problem = Problem(faulty_runner, failure, on_other_bug=campaign.triage._note_lead)
    edited = case.source.replace("skip = not skip", "pass")
    assert faulty_runner.run(Case.parse(edited)).verdict is Verdict.CRASH
    assert problem.first([(True, edited)]) is None
    assert bool(campaign.triage.backlog) == leads


def test_a_campaign_says_why_programs_are_invalid(cli, tmp_path):
    operation = {"launcher": "broken", "inputs": [{"shape": ["rows", "columns"]}]}
    source = (
        f"def broken(x):\n    raise KeyError('no such tile')\n\nFUZZ_OPERATIONS = [{operation}]\n"
    )
    (tmp_path / "mine.py").write_text(source)
    words = "--device emulated --seed 1 --programs 4 --focus tensors --plugin mine.py".split()
    done = cli(*words, json=True)
    assert done.json["invalid"] == 4
    assert "no such tile" in done.json["first_invalid"]["message"]
    assert "no such tile" in done.out


def test_a_graph_break_counts_only_if_the_reference_passes(runner, make_case, tmp_path):
    case = make_case("torch._dynamo.graph_break()", options=", fullgraph=True")
    assert consider(Campaign(runner, Corpus(tmp_path), Plan(1)), case) is None


def test_the_regression_gate_fails_for_a_planted_fault_alone(cli, cases):
    words = "--device emulated --against stock --fail-on regression --seed 1 --no-minimize".split()
    planted = cli(
        *words, "--programs", 6, "--focus", "item", "--patch", cases / "patches" / "broad.py"
    )
    assert planted.status == 1
    assert "item is planted to fail" in planted.out.splitlines()[-1]
    patch = cases / "patches" / "harmless.py"
    harmless = cli(*words, "--programs", 30, "--focus", "guards", "--patch", patch, json=True)
    assert harmless.status == 0
    assert harmless.json["programs"] == 30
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


def test_minimize_finishes_a_corpus(faulty_runner, make_case, tmp_path, cli, cases):
    campaign = Campaign(faulty_runner, corpus := Corpus(tmp_path / "c"), Plan(1))
    finding = consider(campaign, make_case("y = x.cos()\nreturn y.sigmoid()"))
    shutil.copy(finding.path, tmp_path / "mine.py")
    words = "--device", "emulated", "--patch", cases / "patches" / "faulty.py"
    assert cli("minimize", "c", *words).status == 0
    assert [entry.minimized for entry in corpus.entries()] == [True]
    assert "cos" not in finding.path.read_text()
    passing = cli("minimize", "mine.py", "-o", "out.py", "--device", "emulated")
    assert (passing.status, passing.err) == (
        2,
        "error: mine.py does not fail: its verdict is pass\n",
    )
