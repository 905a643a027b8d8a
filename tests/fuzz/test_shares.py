"""How a campaign shares its time among the screens and the real compiles."""

import collections

import pytest

from corpus import BUNDLED
from fuzz.search.novelty import Novelty
from fuzz.search.plan import Plan
from fuzz.search.shares import Shares
from fuzz.search.trials import Sifting, Trial
from generators import Recipe
from oracles.aim import Aim
from oracles.case import Case
from oracles.screening import Screen, Screened
from oracles.verdict import Outcome, Verdict

PLAN = Plan(1, screens=True)
PLAIN = Case.read(BUNDLED / "clamp_item" / "case.py")
KERNEL = Case.read(BUNDLED / "do_not_specialize" / "case.py")


def turns(shares, reaching=None, point=""):
    counts = collections.Counter()
    for _ in range(200):
        counts[way := shares.next(can_screen=True)] += 1
        shares.count(way, 1.0, Outcome(Verdict.PASS, aimed={point: ()} if way is reaching else {}))
    return counts


def sifting(verdict, compiled=(), case=PLAIN):
    outcome = Outcome(verdict, message="no such name")
    trials = [Trial(None, None, case, Outcome(each), ()) for each in (verdict, *compiled)]
    return Sifting(Screen.GRAPHS, trials[0], Screened(outcome), tuple(trials[1:]))


def test_real_compiles_keep_half_of_the_time():
    counts = turns(Shares(PLAN, None, print))
    assert counts[None] >= 99
    assert all(counts[screen] for screen in Screen)


@pytest.mark.parametrize(
    ("file", "way"),
    [
        ("_decomp/decompositions.py", Screen.OPERATORS),
        ("_inductor/fx_passes/post_grad.py", Screen.GRAPHS),
        ("fx/experimental/symbolic_shapes.py", Screen.GUARDS),
        ("_inductor/scheduler.py", None),
        ("_dynamo/guards.py", None),
    ],
)
def test_an_aim_gets_the_cheapest_way_that_runs_its_file(file, way):
    assert turns(Shares(PLAN, Aim((f"torch/{file}:1",)), print)).most_common(1)[0][0] is way


def test_a_screen_that_does_not_reach_the_aim_gives_way_to_what_does():
    point = "torch/_inductor/lowering.py:1"
    assert turns(Shares(PLAN, Aim((point,)), print), None, point).most_common(1)[0][0] is None


@pytest.mark.parametrize(
    "plan",
    [Plan(1), Plan(1, focus=("item",), screens=True), Plan(1, origins=(KERNEL,), screens=True)],
)
def test_nothing_is_screened_that_the_options_leave_out(plan):
    shares = Shares(plan, None, print)
    assert (list(turns(shares)), shares.beside(0)) == ([None], None)


@pytest.mark.parametrize("bad", [sifting(Verdict.SKIPPED), sifting(Verdict.CRASH, [Verdict.PASS])])
def test_a_screen_that_cannot_work_is_given_up_with_the_reason(bad):
    said = []
    shares = Shares(PLAN, None, said.append)
    for _ in range(5):
        shares.watch(bad)
    assert len(said) == 1
    assert "no such name" in said[0]
    assert list(shares.unable) == ["graphs"]
    assert Screen.GRAPHS not in turns(shares)


def test_cases_with_kernels_do_not_cost_the_others_their_screen():
    shares = Shares(Plan(1, origins=(KERNEL, PLAIN), screens=True), None, print)
    for _ in range(20):
        shares.watch(sifting(Verdict.SKIPPED, case=KERNEL))
    assert Screen.GRAPHS in turns(shares)


def test_a_screen_that_works_outlasts_a_few_failures():
    shares = Shares(PLAN, None, print)
    for verdict in [Verdict.PASS, *[Verdict.SKIPPED] * 5] * 5:
        shares.watch(sifting(verdict))
    assert not shares.unable


def test_the_program_with_most_that_is_new_for_its_cost_is_compiled_first():
    novelty = Novelty()
    for index, (forms, operations) in enumerate([("abc", 3), ("abcd", 3), ("e", 3), ("fgh", 90)]):
        novelty.offer(Recipe(1, index), forms, operations)
    assert [novelty.take().index for _ in range(4)] == [1, 2, 0, 3]
    assert novelty.take() is None
