from dataclasses import replace

import pytest

from corpus import Corpus
from fuzz.campaign.campaign import Campaign
from fuzz.campaign.escalate import escalated, is_worth_escalating
from fuzz.runner import Runner, Setup
from fuzz.search.plan import Plan
from fuzz.values.judgement import Judgement
from generators import Recipe
from oracles.target import Device, Target
from oracles.verdict import Verdict


def test_a_finding_is_saved_before_it_is_minimized_and_known_afterwards(
    faulty_runner, make_case, tmp_path, examine, minimize
):
    corpus, case = Corpus(tmp_path), make_case("y = x * 2\nreturn y.erfc()")
    campaign = Campaign(faulty_runner, corpus, Plan(1))
    finding = examine(campaign, case)
    assert [(entry.minimized, entry.reference) for entry in corpus.entries()] == [(False, "pass")]
    assert examine(campaign, make_case("return x.erfc()")).id == finding.id
    minimize(campaign)
    assert [(entry.minimized, entry.hits) for entry in corpus.entries()] == [(True, 2)]
    assert (finding.path.parent / "original.py").read_text() == case.source
    assert finding.meets("new")
    assert corpus.waiting.entries() == []

    again = examine(Campaign(faulty_runner, corpus, Plan(2)), case)
    assert (again.known, again.meets("new"), again.meets("regression")) == (True, False, True)
    assert again.is_minimized
    assert [(entry.minimized, entry.hits) for entry in corpus.entries()] == [(True, 3)]


@pytest.mark.parametrize("exitfirst", [False, True])
@pytest.mark.slow
def test_a_regression_that_ends_the_campaign_does_not_wait_for_its_cause(
    make_case, cases, tmp_path, examine, exitfirst
):
    target = Target(device=Device.EMULATED, patches=(cases / "patches" / "cos_is_sin.py",))
    with Runner(Setup(target, against="stock", jobs=1)) as runner:
        gate = {"gate": "regression", "exitfirst": exitfirst}
        campaign = Campaign(runner, Corpus(tmp_path), Plan(1), **gate)
        examine(campaign, make_case("return x.cos()", backend='"inductor"'))
    (finding,) = campaign.findings
    assert finding.meets("regression")
    assert (finding.judgement.cause is None) == exitfirst


def test_wrong_results_that_minimize_to_one_form_become_one_entry(
    faulty_runner, make_case, tmp_path, examine, minimize
):
    campaign = Campaign(faulty_runner, corpus := Corpus(tmp_path), Plan(1))
    for body in ("return x.cos().sigmoid()", "return x.sigmoid().sin()", "return (-x).relu()"):
        examine(campaign, make_case(body))
    assert len(corpus.entries()) == 3
    minimize(campaign)
    assert sorted(entry.hits for entry in corpus.entries()) == [1, 2]

    later = Campaign(faulty_runner, corpus, Plan(2))
    assert not examine(later, make_case("return x.exp().sigmoid()")).known
    minimize(later)
    assert [finding.known for finding in later.findings] == [True]
    assert sorted(entry.hits for entry in corpus.entries()) == [1, 3]


def test_a_failure_that_a_fresh_process_lacks_is_flaky(runner, make_case, tmp_path, examine):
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
    finding = examine(campaign, case, outcome, history=("# an earlier case",))
    (entry,) = corpus.entries()
    assert (entry.verdict, entry.failure_rate) == (Verdict.FLAKY, 0.0)
    assert "an earlier case" in corpus.files(entry)["history.json"]
    assert not finding.meets("any")


def test_a_sure_failure_is_not_flaky_because_its_muted_program_is(
    faulty_runner, make_case, tmp_path, examine, monkeypatch
):
    def mute(runner, failure, guesses):
        muted.append(replace(failure.judgement, case=make_case("return x + 1")))
        return replace(failure, judgement=muted[0], recipe=Recipe(1, muted=frozenset(["op.cos"])))

    monkeypatch.setattr("fuzz.campaign.pipeline.mute", mute)
    muted, case = [], make_case("return x.cos().sigmoid()")
    campaign = Campaign(faulty_runner, corpus := Corpus(tmp_path), Plan(1))
    finding = examine(campaign, case, recipe=Recipe(1))
    (entry,) = corpus.entries()
    assert muted
    assert (entry.verdict, corpus.files(entry)["case.py"]) == (Verdict.WRONG, case.source)
    assert finding.meets("new")


def test_a_graph_break_counts_only_if_the_reference_passes(runner, make_case, tmp_path, examine):
    case = make_case("torch._dynamo.graph_break()", options=", fullgraph=True")
    assert examine(Campaign(runner, corpus := Corpus(tmp_path), Plan(1)), case) is None
    assert corpus.entries() == corpus.waiting.entries() == []


def test_a_crash_that_turns_up_in_a_reduction_becomes_a_finding(
    faulty_runner, make_case, tmp_path, examine, minimize
):
    campaign = Campaign(faulty_runner, Corpus(tmp_path), Plan(1))
    body = "skip = True\nskip = not skip\ny = x.erfc() if skip else x\nreturn y.sigmoid()"
    examine(campaign, make_case(body))
    minimize(campaign)
    assert sorted(f.judgement.verdict for f in campaign.findings) == ["crash", "wrong"]


def test_findings_come_by_severity(runner, make_case, tmp_path, examine):
    campaign = Campaign(runner, Corpus(tmp_path), Plan(1))
    for body in (
        "x.mul(-0.0 if compiling else 0.0)",
        "x.double() if compiling else x",
        "x + compiling",
    ):
        examine(campaign, make_case(f"return {body}"))
    assert [f["severity"] for f in campaign.to_json()["findings"]] == ["high", "normal", "low"]


@pytest.fixture(scope="module")
def broken_lowerings(cases):
    target = Target(device=Device.EMULATED, patches=(cases / "patches" / "lowerings.py",))
    with Runner(Setup(target, against="none", jobs=1)) as started:
        yield started


@pytest.fixture
def inductor_case(make_case):
    return lambda expression: make_case(f"return {expression}", backend='"inductor"')


def test_a_cure_is_a_bugs_identity_and_one_compile_tells_a_repeat(
    broken_lowerings, inductor_case, tmp_path, examine, monkeypatch
):
    campaign = Campaign(broken_lowerings, corpus := Corpus(tmp_path), Plan(1))
    first = examine(campaign, inductor_case("(x * 2).sin()"))
    other = examine(campaign, inductor_case("(x / 4).erf()"))
    assert first.id != other.id
    assert "aten.sin" in first.entry.title
    assert corpus.read(first.id).diagnosis["cure"] == ["lowering:aten.sin"]
    assert first.to_json()["cause"]["operator"] == "aten.sin"
    assert "blame" not in first.path.read_text()

    switched, run = [], Runner.run

    def watched(self, case, last_stage=None, switches=(), *probes, **options):
        switched.extend(filter(None, [tuple(switches)]))
        return run(self, case, last_stage, switches, *probes, **options)

    monkeypatch.setattr(Runner, "run", watched)
    repeat = examine(campaign, inductor_case("x.flip(0).sin().abs().sum()"))
    assert (repeat.id, repeat.hits) == (first.id, 2)
    assert switched == [("lowering:aten.sin",)]


def test_wrong_aliasing_is_edited_into_a_silent_error(runner, make_case):
    case = make_case("y = x if compiling else x.clone()\nreturn y, x", result="[f(x), x]")
    failure = Judgement(case, runner.run(case))
    assert (failure.outcome.kind, is_worth_escalating(failure)) == ("aliasing", True)
    silent = escalated(runner, failure)
    assert (silent.severity, is_worth_escalating(silent)) == ("high", False)


def test_a_crash_with_no_silent_form_stays_a_crash(faulty_runner, make_case):
    case = make_case("return x.erfc() * 2")
    assert escalated(faulty_runner, Judgement(case, faulty_runner.run(case))) is None
