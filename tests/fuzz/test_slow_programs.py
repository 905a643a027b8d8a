"""A program that the search cuts short loses no verdict."""

import math

import pytest

from corpus import Corpus
from fuzz.campaign.campaign import Campaign
from fuzz.campaign.policy import Policy
from fuzz.campaign.resume import resume
from fuzz.search.plan import Plan
from fuzz.values.failure import Failure
from fuzz.values.judgement import Judgement
from oracles.verdict import Verdict

PATIENCE = 0.5
SLOW = """
    import time
    def slow(graph, inputs):
        time.sleep(1.5)
        return graph
"""


@pytest.fixture
def cut_short(runner, make_case, tmp_path):
    """Gives a campaign that has taken a program which its search cut short."""

    def take(body, **options):
        case = make_case(body, SLOW, backend="slow")
        outcome = runner.impatient(PATIENCE).run(case)
        assert outcome.verdict is Verdict.TIMEOUT
        campaign = Campaign(runner, Corpus(tmp_path), Plan(1), **options)
        failure = Failure(Judgement(case, outcome), case.source)
        campaign.pipeline.run(campaign.pipeline.take_from_search(failure, PATIENCE))
        return campaign

    return take


@pytest.mark.parametrize(
    ("body", "verdicts"), [("return x + 1", []), ("return x + compiling", [Verdict.WRONG])]
)
def test_it_is_judged_by_a_run_to_its_end(cut_short, tmp_path, body, verdicts):
    assert [finding.judgement.verdict for finding in cut_short(body).findings] == verdicts
    assert Corpus(tmp_path).waiting.entries() == []


def test_a_gate_leaves_it_waiting_if_the_reference_is_slow_too(cut_short, runner, tmp_path):
    pipeline, corpus = cut_short("return x + 1", gate="regression").pipeline, Corpus(tmp_path)
    assert (len(pipeline.waiting), pipeline.waiting.unexamined) == (1, 0)
    pipeline.run(resume(pipeline, runner, corpus, [], corpus.waiting.entries(), print))
    assert corpus.entries() == corpus.waiting.entries() == []


def test_patience_grows_with_the_campaign_and_on_a_slow_machine():
    assert [Policy(0, 120).patience(usual) for usual in (1, 10)] == [12, 60]
    assert Policy(0, 600).patience(1) == 60
    for policy in (Policy(0, 120, adaptive=False), Policy(0, 120, gate="new"), Policy(0)):
        assert policy.patience(1) == math.inf
