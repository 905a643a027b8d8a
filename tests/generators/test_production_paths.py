"""Routes, ranks, float8 and the rest of what production code has, as the generators write them."""

import collections
from dataclasses import replace

import pytest

from fuzz.values.severity import rare_construct
from generators import Recipe, generate
from generators.families.graphs.statements import NEED_TORCH
from oracles import twins
from oracles.case import Case
from oracles.verdict import Stage, Verdict


def quick(index, **fields):
    return generate(Recipe(5, index, muted=NEED_TORCH | fields.pop("muted", set()), **fields))


@pytest.mark.parametrize("route", ["compile", "export", "aoti", "warm-cache"])
def test_every_program_goes_by_the_route_that_is_asked_for(route):
    assert {Case.parse(quick(k, route=route).source).hints.route for k in range(30)} == {route}


def test_a_program_whose_route_is_muted_is_an_ordinary_one():
    for index in range(20):
        source = quick(index, route="warm-cache", muted={"route.warm-cache"}).source
        assert "route" not in source
        assert twins.MARK not in source


def test_only_default_campaigns_draw_routes_and_only_those_that_the_device_has():
    def routes(**fields):
        return collections.Counter(Recipe(1, k, **fields).routed().route for k in range(1000))

    assert set(routes()) == {"compile", "export", "warm-cache"}
    assert set(routes(gpu=True)) == {"compile", "export", "warm-cache", "aoti"}
    assert routes()["compile"] > 880
    assert set(routes(focus=("tensors",))) == set(routes(backend="eager")) == {"compile"}


def test_most_twins_differ_from_their_programs_and_all_parse():
    sources = [quick(index, route="warm-cache").source for index in range(60)]
    pairs = [[Case.parse(twins.resolved(s, twin=t)) for t in (True, False)] for s in sources]
    assert 40 < sum(twin != case for twin, case in pairs) < 60


def test_collectives_meet_kernels_and_wrappers():
    recipe = Recipe(2, 0, ("item", "ranks", "triton", "wrappers"), NEED_TORCH)
    programs = (generate(replace(recipe, index=index)) for index in range(400))
    wanted = {"ranks.collective", "triton.launch", "wrappers.call", "item.float-from-tensor"}
    assert any(wanted <= program.feature_names for program in programs)


def test_a_product_in_float8_is_no_private_matter(make_case):
    assert rare_construct(make_case("return torch._scaled_mm(x, x, x, x)"), Stage.INDUCTOR) is None


@pytest.mark.parametrize("family", ["low-precision", "ranks"])
def test_the_new_families_run_in_eager_mode(runner, family):
    for index in range(4):
        case = Case.parse(generate(Recipe(4, index, (family,), backend="eager")).source)
        assert runner.run(case).verdict not in (Verdict.INVALID, Verdict.SKIPPED), case.source
