import asyncio
import math

import pytest

from fuzz.campaign.policy import Policy
from fuzz.campaign.priorities import Priority, Step, Urgency
from fuzz.campaign.scheduler import Scheduler
from fuzz.values.failure import Failure
from fuzz.values.judgement import Judgement
from oracles.verdict import Outcome, Stage, Verdict
from oracles.worker.limits import Cancelled


def granted(steps, spent, searching=True):
    """The order in which one worker takes these steps, by their names."""
    scheduler, order = Scheduler(1, 0.25, spent), []
    scheduler.searching = searching

    async def step(name, priority):
        async with scheduler.turn(priority):
            order.append(name)

    async def main():
        tasks = [asyncio.create_task(step(*pair)) for pair in steps.items()]
        for _ in range(10 * len(steps)):
            await asyncio.sleep(0)
        scheduler.stop()
        ends = await asyncio.gather(*tasks, return_exceptions=True)
        assert sum(isinstance(end, Cancelled) for end in ends) == len(steps) - len(order)

    asyncio.run(main())
    return order


STEPS = {
    "search": Step.SEARCH.priority(),
    "high": Priority(Urgency.LATER, 0),
    "spare": Priority(Urgency.SPARE),
    "low": Priority(Urgency.LATER, 2),
    "gate": Step.DECIDE_GATE.priority(),
}


@pytest.mark.parametrize(
    ("triage", "order"),
    [(10, "gate high low spare search"), (20, "gate high low search"), (30, "gate search")],
)
def test_a_free_worker_takes_the_most_severe_step_that_triage_can_afford(triage, order):
    assert granted(STEPS, {"triage": triage, "search": 100 - triage}) == order.split()


def test_a_long_queue_gives_up_its_least_severe_steps(monkeypatch):
    monkeypatch.setattr("fuzz.campaign.scheduler._MOST_QUEUED", 2)
    assert granted(STEPS, {"triage": 0, "search": 1}) == ["gate", "high", "search"]


def test_nothing_waits_once_the_search_is_over():
    assert len(granted(STEPS, {"triage": 1, "search": 0}, searching=False)) == len(STEPS)


@pytest.mark.parametrize(("jobs", "least"), [(14, 0.70), (2, 0.60)])
def test_the_search_keeps_its_share_however_much_triage_waits(jobs, least):
    """Simulates four minutes: a turn of the event loop is a second, and triage takes up to 60."""
    spent = {"search": 0.0, "triage": 0.0}
    scheduler = Scheduler(jobs, Policy(0).share(jobs), spent)
    scheduler.searching = True

    async def steps(purpose, priority, seconds):
        while True:
            async with scheduler.turn(priority):
                for _ in range(seconds):
                    await asyncio.sleep(0)
                    spent[purpose] += 1

    async def main():
        work = [steps("search", Step.SEARCH.priority(), 4) for _ in range(jobs)]
        work += [steps("triage", Priority(Urgency.SOON), 5 + n) for n in range(55)]
        tasks = list(map(asyncio.create_task, work))
        while sum(spent.values()) < 240 * jobs:
            await asyncio.sleep(0)
        for task in tasks:
            task.cancel()

    asyncio.run(main())
    assert least <= spent["search"] / sum(spent.values()) < 0.8


def test_failures_are_examined_by_severity_and_the_unfamiliar_first(make_case):
    def priority(kind, familiar=False):
        case, outcome = make_case("return x"), Outcome(Verdict.WRONG, kind, stage=Stage.INDUCTOR)
        return Policy(0).to_examine(Failure(Judgement(case, outcome), ""), familiar=familiar)

    assert priority("values") < priority("dtype") < priority("zero sign")
    assert priority("values") < priority("values", familiar=True)
    crash = Judgement(make_case("return x"), Outcome(Verdict.CRASH, "ValueError", "a new message"))
    assert priority("values") < Policy(0).to_examine(Failure(crash, ""), familiar=False)


def test_only_a_gate_ends_its_search_early():
    assert Policy(0, 300).search_ends(20) == 300
    assert Policy(0, 300, gate="new").search_ends(20) == 260
    assert Policy(0, gate="new").search_ends(20) == math.inf
