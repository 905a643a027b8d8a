"""What was not tested is never a pass, and `check` says what would help."""

import difflib
from pathlib import Path

import pytest

from corpus import Corpus
from fuzz.campaign.campaign import Campaign
from fuzz.search.plan import Plan
from oracles import diffs
from oracles.case import Case
from oracles.verdict import Verdict


@pytest.mark.parametrize(
    ("name", "said"),
    [("recompile_script", "recompile limit"), ("needs_a_gpu", "its verdict is skipped")],
)
def test_a_file_that_was_not_tested_says_why(runner, cases, name, said):
    assert said in runner.run(Case.read(cases / "trust" / f"{name}.py")).untested


@pytest.mark.parametrize(
    ("body", "result", "said"),
    [
        ("return x + 1", "x", "nothing was compiled"),
        ("return x + 1", "f(x).shape and None", "nothing was compared"),
        ("return x[(x * 0).topk(2).indices].sum() + compiling", "f(x)", "nothing was compared"),
        ("return x[(x * 0).topk(2).indices].sum() + compiling, x * 2", "f(x)", None),
        ("return x + 1", "f(x).shape", None),
    ],
)
def test_a_pass_needs_a_compiled_result_that_was_compared(runner, make_case, body, result, said):
    outcome = runner.run(make_case(body, result=result))
    assert outcome.verdict is Verdict.PASS
    assert said in outcome.untested if said else outcome.untested is None


def test_check_exits_with_2_for_what_it_did_not_test(cli, cases):
    done = cli("check", cases / "trust" / "recompile_script.py", "--device", "emulated")
    assert (done.status, "recompile_limit" in done.err, len(done.err.splitlines())) == (2, True, 1)


def test_check_exits_with_2_if_no_changed_line_ran(cli, cases, tmp_path):
    name = "torch/_inductor/codegen/cpp.py"
    old = Path(diffs.location(name)).read_text()
    sides = (text.splitlines(True) for text in (old, old.replace("{x}.sin()", "{x}.cos()")))
    (tmp_path / "a.diff").write_text(
        "".join(difflib.unified_diff(*sides, f"../a/{name}", f"../b/{name}"))
    )
    words = "--patch", "a.diff", "--against", "none", "--device", "emulated"
    done = cli("check", cases / "trust" / "sin.py", *words)
    assert (done.status, "use --device cpu" in done.err) == (2, True), done.err


def test_from_runs_the_case_itself(runner, make_case, tmp_path):
    case = make_case("return x + compiling")
    campaign = Campaign(runner, Corpus(tmp_path), Plan(1, 1, origins=(case,)), minimize=False)
    campaign.run()
    assert campaign.tally.counts["rewritten"] == 0
    assert [finding.failure.original for finding in campaign.findings] == [case.source]


def test_the_emulator_says_that_no_cuda_graph_ran(runner, make_case):
    asked = make_case("return x + 1", backend='"inductor"', options=', mode="reduce-overhead"')
    assert runner.run(asked).skipped_cuda_graphs
    assert not runner.run(make_case("return x + 1", backend='"inductor"')).skipped_cuda_graphs
