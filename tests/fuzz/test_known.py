import pytest

from corpus import Corpus, Record
from fuzz.campaign.campaign import Campaign
from fuzz.campaign.stages import named_after_cure
from fuzz.search.plan import Plan
from fuzz.triage.confirm import judge
from fuzz.triage.known import KnownBugs, recognize
from fuzz.values.failure import Failure
from fuzz.values.judgement import Judgement
from fuzz.values.symptoms import symptom
from oracles.cause import Cause
from oracles.verdict import Outcome, Stage, Verdict

BODIES = "return x.cos() + compiling", "return x.sin() + compiling", "return x.tan() + compiling"


@pytest.fixture
def bundle(runner, make_case, make_entry, tmp_path, monkeypatch):
    """Makes the first two bodies one bundled bug, with a verdict for this build."""

    def make(verdict="wrong"):
        first, second = (judge(runner, make_case(body)).signature for body in BODIES[:2])
        record = Record(runner.build.torch, "emulated", verdict, first)
        known = {"aliases": [second], "records": [record], "triggers": [["launch.repeated"]]}
        entry = make_entry("old_bug", signature=first, **known)
        Corpus(tmp_path / "bundled").add(entry, {"case.py": ""})
        monkeypatch.setattr("fuzz.campaign.findings.BUNDLED", tmp_path / "bundled")

    return make


@pytest.fixture
def meet(runner, make_case, tmp_path, examine):
    def run(bodies, folder="found", programs=None):
        campaign = Campaign(runner, Corpus(tmp_path / folder), Plan(1, programs))
        for case in map(make_case, bodies):
            examine(campaign, case)
        return campaign

    return run


def test_the_signatures_of_a_bundled_bug_are_one_finding_after_the_new_ones(bundle, meet, tmp_path):
    bundle()
    said = [finding.to_json() for finding in meet(BODIES).findings]
    assert [(f["known"], f["known_as"], f["hits"]) for f in said] == [
        (False, None, 1),
        (True, "old_bug", 2),
    ]
    assert said[1]["group"] == "old_bug"
    assert len(Corpus(tmp_path / "found").entries()) == 2


def test_shards_that_meet_different_signatures_of_a_bundled_bug_agree_on_its_id(bundle, meet):
    bundle()
    one, other = (meet([BODIES[n]], str(n), programs=10).findings[0] for n in (0, 1))
    assert one.entry.signature != other.entry.signature
    assert one.id == other.id


def test_a_bundled_bug_that_this_build_had_fixed_is_new(bundle, meet):
    bundle("pass")
    assert [(f.known, f.entry.known_as) for f in meet(BODIES[:2]).findings] == [(False, None)] * 2


def test_a_bundled_trigger_is_avoided_only_after_a_hit(bundle, meet):
    bundle()
    assert meet([], "not-hit").pipeline.steering.triggers == set()
    assert meet(BODIES[:1], "hit").pipeline.steering.triggers == {frozenset(["launch.repeated"])}


@pytest.mark.parametrize(
    ("needed", "known_as"),
    [
        ({"triton.launch", "term.old"}, "old_bug"),
        ({"prune.launch", "term.old", "option.dynamic"}, "old_bug"),
        ({"triton.launch", "term.new"}, None),
    ],
)
def test_a_generic_crash_is_a_known_one_only_if_it_needs_the_same_features(
    runner, make_case, make_entry, tmp_path, needed, known_as
):
    case = make_case("return x", f'FUZZ = {{"blame": "{" ".join(sorted(needed))}"}}')
    outcome = Outcome(Verdict.CRASH, "AssertionError", where="torch._dynamo.somewhere")
    triggers = [["term.old", "triton.launch"]]
    entry = make_entry("old_bug", signature=symptom(case, outcome), triggers=triggers)
    Corpus(tmp_path / "bundled").add(entry, {"case.py": ""})
    build = runner.record(Verdict.PASS, "")
    known = KnownBugs(Corpus(tmp_path / "bundled"), Corpus(tmp_path / "own"), build)
    failure = Failure(Judgement(case, outcome), "", features=frozenset(needed), is_trigger=True)
    bundled = recognize(runner, failure, known).bundled
    assert (bundled and bundled.id) == known_as


@pytest.mark.parametrize(("cure", "is_known"), [(("setting:a=1",), True), ((), False)])
def test_a_generic_crash_without_the_cure_of_a_known_one_is_new(
    runner, make_case, make_entry, tmp_path, cure, is_known
):
    case = make_case("return x")
    outcome = Outcome(Verdict.CRASH, "AssertionError", where="torch._inductor.somewhere")
    entry = make_entry(signature=symptom(case, outcome), diagnosis={"cure": ["setting:a=1"]})
    Corpus(tmp_path).add(entry, {"case.py": ""})
    known = KnownBugs(Corpus(tmp_path), Corpus(tmp_path / ".none"), runner.record(Verdict.PASS, ""))
    failure = Failure(Judgement(case, outcome, cause=Cause(cure=cure)), "")
    assert bool(recognize(runner, failure, known).bundled) == is_known


@pytest.mark.parametrize(
    ("cure", "is_known"), [("option:max_fusion_size", True), ("pass:x", False)]
)
def test_a_crash_under_another_message_is_known_by_its_function_and_cure(
    runner, make_case, make_entry, tmp_path, cure, is_known
):
    options = ', options={"max_fusion_size": 7}'
    header = """
        def check(graph):
            assert torch._inductor.config.max_fusion_size != 7, "a new message"
        torch._inductor.config.post_grad_custom_post_pass = check
    """
    case = make_case("return x + 1", header, '"inductor"', options=options)
    outcome = runner.run(case)
    signature = f"crash: ValueError: an old message in {outcome.where}"
    Corpus(tmp_path).add(
        make_entry(signature=signature, diagnosis={"cure": [cure]}), {"case.py": ""}
    )
    known = KnownBugs(Corpus(tmp_path), Corpus(tmp_path / ".none"), runner.record(Verdict.PASS, ""))
    assert bool(recognize(runner, Failure(Judgement(case, outcome), ""), known).bundled) == is_known


def test_an_entry_that_was_named_after_features_matches_a_failure_named_after_its_cure(
    runner, make_case, make_entry, tmp_path
):
    case = make_case("return x.var()", 'FUZZ = {"blame": "op.var"}')
    outcome = Outcome(Verdict.WRONG, "values", stage=Stage.INDUCTOR)
    Corpus(tmp_path).add(make_entry(signature="wrong in inductor: op.var"), {"case.py": ""})
    known = KnownBugs(Corpus(tmp_path / ".none"), Corpus(tmp_path), runner.record(Verdict.PASS, ""))
    judgement = Judgement(case, outcome, cause=Cause(cure=("lowering:aten.var",)))
    failure = recognize(runner, named_after_cure(Failure(judgement, "")), known)
    assert failure.judgement.signature == "wrong in inductor: lowering:aten.var"
    assert failure.stored.id == "bug"
