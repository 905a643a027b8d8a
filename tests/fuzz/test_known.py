"""Which bug a failure is: by its fix, by its symptom, or by what an earlier campaign stored."""

import copy
import time
from dataclasses import replace

import pytest

from corpus import BUNDLED, Corpus, Record
from fuzz.campaign.campaign import Campaign
from fuzz.reduce.problem import Problem
from fuzz.search.plan import Plan
from fuzz.triage.confirm import confirmed, judge
from fuzz.triage.fixing import with_fixes_tried
from fuzz.triage.known import KnownBugs, recognized
from fuzz.values.judgement import Judgement
from oracles.case import Case
from oracles.cause import Cause
from oracles.verdict import Outcome, Stage, Verdict

BUG = "expand_write_subtracts_base"
HIT = "mask = torch.full((4,), -torch.inf).expand(1, 4).contiguous()\nmask[:, :2] = 0\n"


@pytest.fixture
def has_bug(runner, make_case):
    """Makes a case in which a bundled bug turns `mask` into NaN."""
    if BUG not in runner.build.fixes:
        pytest.skip("this torch does not take the fix")
    return lambda result: make_case(f"{HIT}return {result}", backend='"aot_eager"')


def test_a_failure_that_a_fix_cures_is_that_bundled_bug(runner, has_bug):
    said, entry = judge(runner, has_bug("mask + x")).to_json(), Corpus(BUNDLED).read(BUG)
    assert (said["known_as"], said["fixed_by"], said["reference"]) == (BUG, BUG, "pass")
    assert (said["title"], said["severity"]) == (entry.title, entry.severity)


@pytest.mark.parametrize("programs", [None, 10])
def test_a_known_bug_is_reported_once_and_a_timed_search_goes_on_with_its_fix(
    runner, has_bug, tmp_path, examine, programs
):
    campaign = Campaign(runner, Corpus(tmp_path), Plan(1, programs))
    for result in ("mask + x", "mask.exp()"):
        finding = examine(campaign, has_bug(result))
    assert (finding.entry.known_as, finding.hits, finding.meets("new")) == (BUG, 2, False)
    steering = campaign.pipeline.steering
    assert (steering.fixes, steering.triggers) == (set() if programs else {BUG}, set())


@pytest.mark.parametrize(
    ("age", "gate", "all_on"), [(0, None, False), (200, None, True), (200, "new", False)]
)
def test_a_long_hunt_goes_on_with_every_fix_but_a_faulty_one(runner, tmp_path, age, gate, all_on):
    plan, started = Plan(1, focus=("guards",), backend="eager"), time.monotonic() - age
    campaign = Campaign(runner, Corpus(tmp_path), plan, started=started, gate=gate, minimize=False)
    campaign.pipeline.steering.faulty_fixes.add(BUG)
    trial, _ = campaign.run_one(1)
    assert set(trial.fixes) == (set(runner.build.fixes) - {BUG} if all_on else set())


def test_each_known_bug_of_one_program_is_reported(runner, make_case, tmp_path, examine):
    other = "numpy_fix_rounds"
    if other not in runner.build.fixes:
        pytest.skip("this torch does not take the fix")
    body = f"{HIT}return mask, torch.from_numpy(np.fix(x.numpy() * 0.7))"
    case = make_case(body, "import numpy as np", backend='"aot_eager"')
    examine(campaign := Campaign(runner, Corpus(tmp_path), Plan(1)), case)
    assert {finding.entry.known_as for finding in campaign.findings} == {BUG, other}


def test_a_fix_gets_credit_for_its_results_and_the_others_are_a_new_bug(
    runner, has_bug, tmp_path, examine, minimize
):
    campaign = Campaign(runner, Corpus(tmp_path), Plan(1), gate="new")
    examine(campaign, has_bug("mask, x + compiling"))
    new, known = sorted(campaign.findings, key=lambda finding: finding.known)
    assert (known.entry.known_as, new.entry.known_as, new.meets("new")) == (BUG, None, True)
    minimize(campaign)
    assert "expand" not in new.path.read_text()
    assert "compiling" not in known.path.read_text()


def test_a_reduction_keeps_to_the_bug_that_the_fix_cures(runner, has_bug):
    case = has_bug("mask, x + compiling")
    problem = Problem(runner, Judgement(case, runner.run(case), fixed_by=BUG))
    candidates = [(result, has_bug(result).source) for result in ("x + compiling", "mask")]
    assert problem.first(candidates) == "mask"


def test_a_fix_that_does_not_say_that_it_acts_is_found_by_halving(runner, has_bug):
    case = has_bug("mask")
    silent = Outcome(Verdict.PASS, acted=())
    assert with_fixes_tried(runner, Judgement(case, runner.run(case), silent))[0].fixed_by == BUG


def test_a_failure_that_only_a_fix_brings_on_is_its_fault(runner, has_bug):
    case = has_bug("mask.isnan().any() if compiling else torch.tensor(True)")
    fixed = runner.with_fixes([BUG]).run(case)
    fault = confirmed(runner, Judgement(case, fixed, fixes=(BUG,)))
    assert (fault.faulty_fixes, fault.counts, fault.severity) == ((BUG,), False, "low")
    assert fault.title.startswith(f"a fault of compile-fuzz's fix {BUG}")


@pytest.fixture
def bundling(runner, make_entry, tmp_path):
    """Gives a view of the runner whose only bundled entry has these fields."""

    def bundle(source="", **fields):
        Corpus(tmp_path).add(make_entry("old_bug", **fields), {"case.py": source})
        view = copy.copy(runner)
        view._made = {"bundled": KnownBugs(Corpus(tmp_path), runner.record(Verdict.PASS, ""))}
        return view

    return bundle


def crash(case, message):
    outcome = Outcome(Verdict.CRASH, "AssertionError", message, "torch.f", stage=Stage.AOT)
    return Judgement(case, outcome)


def ids(failure):
    return [entry and entry.id for entry in (failure.bundled, failure.perhaps)]


@pytest.mark.parametrize(
    ("message", "has_fix", "expected"),
    [
        ("a telling message", False, ["old_bug", None]),
        ("a telling message", True, [None, "old_bug"]),
        ("", False, [None, "old_bug"]),
    ],
)
def test_a_symptom_names_only_a_bug_that_has_no_fix_and_no_generic_message(
    runner, bundling, make_case, message, has_fix, expected
):
    failure = crash(make_case("return x"), message)
    fix = runner.build.fixes[0] if has_fix else None
    view = bundling(signature=failure.symptom, verdict="crash", fixed_by=fix)
    assert ids(recognized(view, failure)) == expected


@pytest.mark.parametrize(("kind", "expected"), [("values", "old_bug"), ("dtype", None)])
def test_a_wrong_result_with_a_bundled_bugs_cure_is_only_perhaps_that_bug(
    bundling, make_case, kind, expected
):
    cause = Cause(cure=("pass:mul_softmax_pattern",))
    view = bundling(stage="inductor", evidence={"kind": kind}, diagnosis=cause.to_json())
    outcome = Outcome(Verdict.WRONG, "values", stage=Stage.INDUCTOR)
    failure = Judgement(make_case("return x"), outcome, cause=cause)
    assert ids(recognized(view, failure)) == [None, expected]


def test_a_bundled_bug_that_this_build_had_fixed_is_new(runner, bundling, make_case):
    failure = replace(crash(make_case("return x"), "a message"), fixed_by="its_fix")
    records = [Record("2.1.0", "emulated", "crash"), runner.record(Verdict.PASS, "")]
    assert ids(recognized(bundling(fixed_by="its_fix", records=records), failure)) == [None, None]


@pytest.mark.parametrize(
    ("stored", "known", "trigger"),
    [
        (
            {"diagnosis": {"cure": ["lowering:aten.var"]}},
            {"cause": Cause(cure=("lowering:aten.var",))},
            (),
        ),
        (
            {"triggers": [["op.var", "tensors.graph"]]},
            {"needs": ("op.var",)},
            ("tensors.graph", "op.var"),
        ),
        (
            {"source": "FUZZ = {'blame': 'op.var'}\ndef scenario(c, d):\n    return d.var(1)"},
            {},
            (),
        ),
    ],
    ids=["cure", "features", "case"],
)
def test_an_entry_that_was_named_by_other_rules_is_still_known(
    runner, make_entry, tmp_path, stored, known, trigger
):
    stored = {"signature": "wrong in inductor: op.var", "stage": "inductor", **stored}
    files = {"case.py": stored.pop("source", "")}
    Corpus(tmp_path).add(make_entry(evidence={"kind": "values"}, **stored), files)
    bugs = KnownBugs(Corpus(tmp_path), runner.record(Verdict.PASS, ""))
    case = Case.parse("def scenario(compile, device):\n    return device.var(0)")
    outcome = Outcome(Verdict.WRONG, "values", stage=Stage.INDUCTOR)
    assert bugs.same_as(Judgement(case, outcome, **known), trigger).id == "bug"
    assert bugs.same_as(Judgement(case, replace(outcome, kind="dtype"), **known), trigger) is None
