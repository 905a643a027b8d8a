"""The families of flex attention, CUDA graphs, streams and huge tensors."""

import collections

import pytest

from fuzz.reduce.kept import Kept
from fuzz.reduce.text import Text
from generators import FAMILIES, Recipe, generate
from generators.families.gpu import huge
from generators.families.graphs.statements import NEED_TORCH
from generators.muting import without
from oracles.case import Case
from oracles.verdict import Stage, Verdict

PATHS = "flex", "cuda-graphs", "streams", "huge"


def drawn(family, count, focus=(), muted=NEED_TORCH):
    recipes = (Recipe(2, n, (family, *focus), muted, gpu=True) for n in range(count * 99))
    own = (recipe for recipe in recipes if recipe.theme.families == (family,))
    return [next(own) for _ in range(count)]


@pytest.mark.parametrize(
    ("device", "paths"), [({"gpu": True}, PATHS), ({}, ("flex",)), ({"cpp": True}, ())]
)
def test_default_programs_take_the_paths_that_the_device_has(device, paths):
    themes = collections.Counter(Recipe(1, n, **device).theme.families[0] for n in range(1500))
    assert {family for family in PATHS if themes[family]} == set(paths)


@pytest.mark.parametrize("family", PATHS)
def test_a_family_that_is_asked_for_is_written_on_any_machine(family):
    assert Recipe(1, 0, (family,), cpp=True).theme.families == (family,)


@pytest.mark.parametrize("cpp", [False, True])
def test_flex_attention_for_the_cpp_back_end_asks_only_for_what_its_template_has(cpp):
    sources = [generate(Recipe(1, n, ("flex",), NEED_TORCH, cpp=cpp)).source for n in range(20)]
    for word in ("requires_grad", "return_lse", "return_aux"):
        assert any(word in source for source in sources) != cpp


@pytest.mark.parametrize("family", PATHS)
def test_each_takes_values_from_numbers_and_kernels_and_stands_under_wrappers(family):
    others = tuple(name for name in FAMILIES if name in ("item", "triton", "wrappers"))
    programs = [generate(recipe) for recipe in drawn(family, 60, others)]
    endings = {name.rpartition(".")[2] for p in programs for name in p.feature_names}
    assert {"reads-number", "reads-result", "around-path", "launch", "passed-on"} <= endings
    assert not any(Text(program.source).unbound() for program in programs)


@pytest.mark.parametrize("family", PATHS)
def test_any_feature_can_be_muted(family):
    for recipe in drawn(family, 4):
        for name in generate(recipe).feature_names:
            smaller = without(recipe, [name])[1]
            assert name not in smaller.feature_names
            assert not Text(smaller.source).unbound()


@pytest.mark.parametrize(("family", "count"), [("flex", 2), ("cuda-graphs", 6)])
def test_programs_are_valid(runner, family, count):
    for recipe in drawn(family, count):
        outcome = runner.run(Case.parse(generate(recipe).source), Stage.DYNAMO)
        assert outcome.verdict not in (Verdict.INVALID, Verdict.SKIPPED), outcome.message


def test_a_layer_keeps_gradients_across_replays_only_in_tensors_made_beforehand():
    programs = [generate(recipe).source for recipe in drawn("cuda-graphs", 60)]
    keeping = [source for source in programs if "set_to_none=False" in source]
    assert keeping
    for source in keeping:
        new_weights = source.count("[0].weight = nn.Parameter(")
        assert source.count("w.grad = torch.zeros_like(w)") == 1 + new_weights


def test_huge_programs_say_what_they_need_and_run_when_scaled_down(monkeypatch):
    assert all(generate(recipe).gpu_memory > 4 for recipe in drawn("huge", 10))
    monkeypatch.setattr(huge, "LIMIT", 2**20)
    for recipe in drawn("huge", 12, muted=NEED_TORCH | {"huge-read.attention"}):
        exec(generate(recipe).source, case := {"__name__": "case"})
        assert case["scenario"](lambda function, **options: function, "cpu")


def test_the_minimizer_keeps_the_request_for_memory_while_a_size_is_large():
    hint, large = 'FUZZ = {"gpu_memory": 6}\n', "x = torch.ones(524416, 4096)\n"
    kept = Kept(hint + large)
    assert not kept.survive_in(large)
    assert not kept.survive_in(hint.replace("6", "0") + large)
    assert kept.survive_in(hint + large)
    assert kept.survive_in("x = torch.ones(3, 4096)")
