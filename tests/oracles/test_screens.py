"""Screens agree with a right compiler, and point at faults that a real compile then shows."""

import itertools
import random
import textwrap

import pytest

from corpus import BUNDLED, Corpus
from fuzz.campaign.campaign import Campaign
from fuzz.runner import Runner, Setup
from fuzz.search.plan import Plan
from generators import Recipe, generate
from oracles.case import Case
from oracles.screening import Screen
from oracles.target import Device, Target
from oracles.verdict import Verdict


def case_of(body, grad=False):
    return Case.parse(
        "import torch\nimport torch.nn.functional as F\n\n"
        "def scenario(compile, device):\n"
        f"    def fn(x):\n{textwrap.indent(body, ' ' * 8)}\n\n"
        "    x = (torch.arange(60.0, device=device) * 7 % 61 / 8 - 3).view(5, 12)\n"
        f"    y = compile(fn)(x.requires_grad_({grad}))\n"
        + ("    y.sum().backward()\n" * grad)
        + "    return y, x, x.grad\n"
    )


def screen(runner, case, *screens):
    return runner.screen(case, screens, key="1", remembers=False)


@pytest.fixture(scope="module")
def planted_runner(cases):
    target = Target(device=Device.EMULATED, patches=(cases / "patches" / "for_screens.py",))
    with Runner(Setup(target, against="none", jobs=1)) as started:
        yield started


EVERY_KIND_OF_LOOP = """\
index = (x[0] > 0).long()
x[1:3].mul_(2)
return (
    x.softmax(1), x.var(1), x.max(1), x.cumsum(1), x.sort(stable=True), x.repeat(60, 1).sum(0),
    F.pad(x, (1, 2), value=3.0), x[index], x.index_add(0, index[:5], x), x.half().tanh(),
    torch.cat([x @ x.T, x], 1), torch.bucketize(x, x[0].sort().values), x.T[1:], x.cummax(0),
)"""


def test_the_graph_screen_evaluates_every_kind_of_loop_as_eager_mode_does(runner):
    screened = screen(runner, case_of(EVERY_KIND_OF_LOOP), Screen.GRAPHS)
    assert (screened.outcome.verdict, screened.suspects) == (Verdict.PASS, ())
    kinds = {form.split()[0] for form in screened.forms}
    assert kinds >= {"Pointwise", "Reduction", "Scan", "Scatter"}


def test_right_operators_give_many_calls_and_no_suspect(runner):
    screened = screen(runner, case_of("return F.softplus(x, 2).flip(0).mean(1)"), Screen.OPERATORS)
    assert screened.calls >= 9
    assert screened.suspects == ()


def test_what_the_evaluator_cannot_do_is_skipped_and_not_suspected(runner):
    screened = screen(runner, case_of("return x + torch.rand_like(x)"), Screen.GRAPHS)
    assert (screened.outcome.verdict, screened.suspects) == (Verdict.SKIPPED, ())


def test_a_users_kernel_is_skipped_and_not_suspected(runner):
    case = Case.read(BUNDLED / "clone_source_elided" / "case.py")
    screened = screen(runner, case, Screen.GRAPHS)
    assert (screened.outcome.verdict, screened.suspects) == (Verdict.SKIPPED, ())


def test_single_calls_do_not_hide_that_the_graph_screen_compared_nothing(runner):
    case = case_of("return x.sin() + torch.rand_like(x)")
    screened = screen(runner, case, Screen.GRAPHS, Screen.OPERATORS)
    assert screened.calls
    assert screened.outcome.verdict is Verdict.SKIPPED
    assert screened.outcome.message


@pytest.mark.parametrize(
    ("body", "grad", "operator"),
    [
        ("return F.softplus(x, 2)", True, "softplus_backward"),
        ("return x.flip(0)", False, "flip|rev"),
        ("return x.mean(0)", False, "mean"),
    ],
    ids=["backward", "another dtype", "another size"],
)
def test_a_faulty_operator_becomes_a_small_case_that_fails(planted_runner, body, grad, operator):
    suspects = screen(planted_runner, case_of(body, grad), Screen.OPERATORS).suspects
    case = Case.parse(suspects[0].source)
    assert any(f".{name}." in case.source for name in operator.split("|"))
    assert case.lines <= 20
    assert planted_runner.run(case).verdict is Verdict.WRONG


def test_a_faulty_pass_shows_in_the_graph_and_in_no_single_operator(planted_runner):
    screened = screen(planted_runner, case_of("return -(-x)"), Screen.GRAPHS, Screen.OPERATORS)
    assert [suspect.screen for suspect in screened.suspects] == [Screen.GRAPHS]


def test_a_missing_guard_gives_sizes_at_which_a_real_compile_fails(planted_runner, runner):
    programs = (generate(Recipe(1, n, ("guards",), screen="guards")) for n in itertools.count())
    for program in itertools.islice((p for p in programs if "% 7)" in p.source), 12):
        case = Case.parse(program.source)
        if suspects := screen(planted_runner, case, Screen.GUARDS).suspects:
            break
    again = Case.parse(program.called_again(suspects[0].resized).source)
    assert planted_runner.run(again).verdict is Verdict.WRONG
    assert screen(runner, case, Screen.GUARDS).suspects == ()


def test_a_campaign_counts_what_it_screened_and_a_real_compile_makes_the_finding(
    planted_runner, tmp_path, monkeypatch
):
    plan = Plan(1, 1, origins=(case_of("return x + 1"),), screens=True)
    campaign = Campaign(planted_runner, Corpus(tmp_path), plan, minimize=False)
    grown = case_of("return -(-x)"), ("planted",)
    monkeypatch.setattr("fuzz.campaign.screening.rewritten", lambda *args: grown)
    campaign.run()
    result = campaign.to_json()
    assert (result["programs"], result["verdicts"]) == (1, {"pass": 1})
    assert [result["screened"][name] for name in ("programs", "confirmed", "refuted")] == [1, 1, 0]
    assert [(f["verdict"], f["stage"]) for f in result["findings"]] == [("wrong", "inductor")]


def test_a_call_that_names_strides_keeps_the_sizes_that_they_fit():
    import torch

    from oracles.screens.calls import Call, Operand
    from oracles.screens.variants import takes_other_sizes

    given = {"a": Operand(torch.ones(3, 4))}
    strided = given | {"stride": [1, 3]}
    assert not takes_other_sizes(Call(torch.ops.prims.copy_strided.default, strided))
    assert takes_other_sizes(Call(torch.ops.prims.rev.default, given | {"dims": [0]}))


def test_variants_reach_every_pair_of_choices_sooner_than_chance():
    import torch

    from oracles.screens.calls import Call, Operand
    from oracles.screens.variants import Variants

    given = {"self": Operand(torch.ones(3, 4)), "dim": [0], "keepdim": False}
    call = Call(torch.ops.aten.amax.default, given)

    def pairs(*, remembers):
        variants, chance, met = Variants(), random.Random(0), set()
        plain = variants.row_of(call)
        for _ in range(150):
            row = variants.draw(call, plain, chance, keeps_data=False, words=())
            variants.note(row, plain, is_valid=True) if remembers else None
            met |= set(itertools.combinations(row.items(), 2))
        return met

    met = pairs(remembers=True)
    dtypes = {one for one, _ in met if one[0] == "dtype"} | {
        two for _, two in met if two[0] == "dtype"
    }
    assert len(dtypes) == 10
    flags = ("=keepdim", "True"), ("negative", True), ("low thresholds", True), ("computed", True)
    assert all({(a, b), (b, a)} & met for a in dtypes for b in flags)
    assert len(met) > len(pairs(remembers=False))
