import pytest

from corpus import Corpus, Record
from fuzz.campaign.campaign import Campaign
from fuzz.search.steering import Plan
from fuzz.triage.confirm import judge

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
        monkeypatch.setattr("fuzz.campaign.ledger.BUNDLED", tmp_path / "bundled")

    return make


@pytest.fixture
def meet(runner, make_case, tmp_path):
    def run(bodies, folder="found", programs=None):
        campaign = Campaign(runner, Corpus(tmp_path / folder), Plan(1, programs))
        for case in map(make_case, bodies):
            campaign.triage.consider(case, runner.run(case), None)
        campaign.ledger.save_all()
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
    assert one.signature != other.signature
    assert one.id == other.id


def test_a_bundled_bug_that_this_build_had_fixed_is_new(bundle, meet):
    bundle("pass")
    assert [(f.known, f.known_as) for f in meet(BODIES[:2]).findings] == [(False, None)] * 2


def test_a_bundled_trigger_is_avoided_only_after_a_hit(bundle, meet):
    def launches(campaign):
        programs = (campaign._steering.next()[1] for _ in range(300))
        return sum("launch.repeated" in program.feature_names for program in programs)

    bundle()
    assert launches(meet(BODIES[:1], "hit")) < launches(meet([], "not-hit")) / 2
