"""Campaigns that are aimed at a change, or grown from cases."""

import ast
import difflib
import json
import random
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from corpus import Corpus
from fuzz.campaign.campaign import Campaign
from fuzz.runner import Runner, Setup
from fuzz.search.plan import Plan
from fuzz.search.progress import Progress
from fuzz.search.search import Search, fixed_bugs
from fuzz.search.seed_pool import AimedSeedPool
from fuzz.search.trials import Growth, Trial, draw
from generators import Recipe, generate
from oracles import diffs
from oracles.aim import Aim
from oracles.case import Case
from oracles.target import Device, Target
from oracles.verdict import Outcome, Verdict

GUARDS = "torch/_dynamo/guards.py"
GATE = "--device", "emulated", "--jobs", 1, "--seed", 1, "--fail-on", "regression"


def diff_at_start_of(function, statements, path):
    """Writes a diff that puts statements at the start of a method, and gives their first line."""
    lines = Path(diffs.location(GUARDS)).read_text().splitlines(True)
    nodes = ast.walk(ast.parse("".join(lines)))
    first = next(n for n in nodes if getattr(n, "name", "") == function).body[0].lineno
    changed = [*lines[: first - 1], *(f"        {s}\n" for s in statements), *lines[first - 1 :]]
    path.write_text("".join(difflib.unified_diff(lines, changed, f"a/{GUARDS}", f"b/{GUARDS}")))
    return first


@pytest.mark.slow
def test_a_harmless_diff_passes_and_says_which_lines_ran(cli, tmp_path):
    line = diff_at_start_of("TENSOR_MATCH", ["if not guard:", "    return"], tmp_path / "a.diff")
    done = cli("--patch", "a.diff", "--against", "stock", *GATE, "--programs", 6, json=True)
    assert done.status == 0, done.err
    aim = done.json["aim"]
    assert (aim["lines"], aim["reached"], aim["unreached"]) == (2, 1, [f"{GUARDS}:{line + 1}"])
    assert aim["programs"] >= 4
    assert f"  ran: {GUARDS}:{line}\n  never ran: {GUARDS}:{line + 1}\n" in done.out


@pytest.mark.slow
def test_a_fault_in_a_diff_is_found_and_its_script_needs_the_diff(cli, tmp_path, environment):
    diff_at_start_of("EQUALS_MATCH", ["return"], tmp_path / "a.diff")
    words = "--patch", "a.diff", "--against", "stock", *GATE, "--programs", 150, "--exitfirst"
    done = cli(*words, json=True)
    assert done.status == 1, done.err
    found = next(finding for finding in done.json["findings"] if finding["reference"] == "pass")
    command = [sys.executable, Path(found["path"]).with_name("repro.py"), "a.diff"]
    repro = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert repro.returncode == 1
    assert "compiled" in repro.stdout + repro.stderr and "DiffError" not in repro.stderr


@pytest.mark.slow
def test_an_aim_that_nothing_reached_fails_under_pytest(tmp_path, environment):
    words = ["--fuzz-programs=2", "--fuzz-seed=1", "--fuzz-focus=guards", "--fuzz-backend=eager"]
    words += ["--fuzz-aim=torch/_inductor/lowering.py:var_mean_helper_", "--fuzz-json=out.json"]
    command = [sys.executable, "-m", "pytest", *words]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 2, done.stdout
    assert "none of 2 programs reached the aim" in done.stdout
    aim = json.loads((tmp_path / "out.json").read_text())["aim"]
    assert aim["reached"] == aim["programs"] == 0 < aim["lines"] == len(aim["unreached"])


def test_an_aim_that_nothing_reached_exits_with_2_even_without_a_gate(cli):
    done = cli(
        "--aim", "aten.cumsum", "--focus", "guards", "--programs", 1, "--seed", 1, "--jobs", 1
    )
    assert (done.status, "none of 1 program reached the aim" in done.err) == (2, True)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--aim", "var"], "is not an operator"),
        (["--aim", "changes"], "needs another install"),
        (["--from", "missing"], "no such file or folder"),
        (["--from", "."], "holds no case"),
        (["--patch", "empty.diff", "--against", "none"], "changes no file"),
    ],
)
def test_bad_input_is_refused_by_name(cli, tmp_path, words, said):
    (tmp_path / "empty.diff").touch()
    done = cli(*words)
    assert (done.status, said in done.err) == (2, True), done.err


def test_the_report_joins_neighbouring_lines():
    points = "aten.var", *(f"torch/a.py:{line}" for line in (1, 2, 5, 7, 9))
    progress = Progress(Aim(points, at_start=("torch/a.py:1",)), Device.CPU, asked=True)
    assert "only while torch started" in progress.doubt()
    progress.count(
        Outcome(
            Verdict.PASS, aimed=dict.fromkeys(("torch/a.py:2", "torch/a.py:9", "torch/b.py:3"), ())
        )
    )
    progress.count(Outcome(Verdict.PASS, steps=("lowering:aten.sum",)))
    assert progress.doubt() is None
    assert progress.report() == [
        "Aim: 1 of 2 programs ran aimed lines. 3 of 6 lines ran.",
        "  ran: torch/a.py:1-2, 9",
        "  never ran: aten.var",
        "  never ran: torch/a.py:5-7",
    ]


def test_a_favoured_operator_is_in_most_programs():
    recipes = (Recipe(1, k, ("tensors",), favoured=frozenset(["aten.cumsum"])) for k in range(10))
    assert sum("cumsum" in generate(recipe).source for recipe in recipes) >= 8


def test_operators_that_are_favoured_together_come_together():
    both = frozenset(["aten.cat", "aten.split_with_sizes"])
    programs = [generate(Recipe(1, k, ("tensors",), favoured=both)) for k in range(10)]
    rules = {"op.split-and-join", "op.join-and-split"}
    assert sum(bool(rules & program.feature_names) for program in programs) > 5


def test_a_change_that_only_removes_code_still_leads_the_search(runner, monkeypatch):
    monkeypatch.setattr(runner, "aim", Aim(enclosing=(f"{GUARDS}:100",)))
    search = Search(runner, Plan(1, 50))
    assert sum(search.choose(index).order.backend == "eager" for index in range(50)) > 30


_HALF_BUILT = "_dynamo/symbolic_convert", "fx/node", "_inductor/ir", "_inductor/scheduler"
"""An aim in their constructors meets objects that lack attributes."""


@pytest.fixture(scope="module")
def aimed_runner():
    places = (
        "torch/_dynamo/variables/lists.py",
        *(f"torch/{file}.py:__init__" for file in _HALF_BUILT),
        "torch/_decomp/decompositions.py:silu_backward",
        "torch/_inductor/fx_passes/post_grad.py:is_valid_splitwithsizes_cat",
        "torch/_inductor/codegen/triton.py:TritonKernel.scan",
    )
    with Runner(Setup(Target(device=Device.EMULATED), jobs=1, aim=places)) as runner:
        yield runner


def test_each_stage_says_which_line_of_the_case_led_to_an_aimed_line(aimed_runner, make_case):
    lines = {
        "lists.py": "items.append(x + 1)",
        "decompositions.py": "a = torch.nn.functional.silu(x)",
        "post_grad.py": "b = torch.cat(x.detach().repeat(2, 1).split([1, 3], 1), 1)",
        "triton.py": "c = x.detach().cumsum(0)",
    }
    body = "\n".join(["items = [x]", *lines.values(), "return a, b * 2, c, items[-1]"])
    case = make_case(body, backend='"inductor"', result="f(x.requires_grad_())")
    outcome, _ = aimed_runner.search(case)
    assert outcome.verdict is Verdict.PASS, outcome.detail
    source = ["", *map(str.strip, case.source.splitlines())]
    for file, line in lines.items():
        led = {source[n] for point, ns in outcome.aimed.items() if file in point for n in ns}
        assert line in led
        assert not led & (set(lines.values()) - {line}) or file == "lists.py"


def test_new_programs_take_after_the_statement_that_reached_the_aim():
    recipe = Recipe(1, 0, ("tensors",), favoured=frozenset(["tensors.long-graph"]))
    case = Case.parse((program := generate(recipe)).source)
    statement, rule = [pair for pair in program.features if pair[1].startswith("op.")][-1]
    code = next(step.code for step in program.steps if step.statement == statement)
    number = case.source[: case.source.index(code.splitlines()[-1])].count("\n") + 1
    outcome = Outcome(Verdict.PASS, aimed={"torch/a.py:1": [number]})
    nearing, chance = AimedSeedPool(Aim(("torch/a.py:1",))), random.Random(0)
    nearing.learn(Trial(recipe, program, case, outcome, ()), None, chance)
    for _ in range(20):
        assert {n for n in nearing.lead(chance).favoured(chance) if n.startswith("op.")} == {rule}


def test_a_quoted_word_is_in_most_programs(runner):
    recipes = [Recipe(1, k, ("guards",), backend="eager") for k in range(10)]
    led = (draw(runner, replace(r, favoured=frozenset(['"pop"'])), {})[1] for r in recipes)
    assert sum("pop" in program.source for program in led) > 5


@pytest.mark.slow
def test_from_gets_from_a_passing_case_to_its_failing_neighbour(faulty_runner, make_case):
    case = make_case("return x.tanh()", backend='"aot_eager"')
    assert faulty_runner.run(case).verdict is Verdict.PASS
    search = Search(faulty_runner, Plan(1, 1000, origins=(case,)))
    found = next(c for c in map(search.grown, range(1000)) if "sigmoid" in c.source)
    assert faulty_runner.run(found).verdict is Verdict.WRONG


def test_a_failure_that_the_origin_has_too_is_reported_once(faulty_runner, make_case, tmp_path):
    plan = Plan(1, 5, origins=(make_case("return x.sigmoid()"), make_case("return 1 / 0")))
    campaign = Campaign(faulty_runner, Corpus(tmp_path), plan, minimize=False)
    campaign.run()
    assert campaign.tally.programs == 5
    assert campaign.findings[0].hits > 1


@pytest.mark.slow
def test_generate_writes_cases_that_were_grown_from_a_folder(cli, make_case, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "case.py").write_text(make_case("return x.lgamma() + x.digamma()").source)
    (tmp_path / "mine" / "notes.py").write_text("NOTE = 1")
    done = cli("generate", "--from", "mine", "--seed", 1, "--count", 4, "--out", "out")
    assert (done.status, "notes.py is left out" in done.err) == (0, True)
    sources = {Case.read(path).source for path in (tmp_path / "out").iterdir()}
    assert len(sources) == 4
    assert all("gamma" in source for source in sources)


@pytest.mark.parametrize(
    ("plan", "grows"), [(Plan(1), True), (Plan(1, bundled=False), False), (Plan(1, 200), False)]
)
def test_only_a_timed_campaign_starts_from_fixed_bugs(runner, plan, grows):
    search, fixed = Search(runner, plan), fixed_bugs(runner)
    orders = [search.choose(index).order for index in range(200)]
    assert any(isinstance(order, Growth) and order.parent in fixed for order in orders) == grows
