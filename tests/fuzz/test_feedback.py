import collections
import json
from dataclasses import replace

from corpus import Corpus
from corpus.history import Pool
from fuzz.campaign import Campaign
from fuzz.lab import Lab, Setup
from fuzz.steering import Plan, Steering
from generators import Recipe, generate
from oracles.target import Device, Target


def drawn(plan, count, pool=None):
    steering = Steering(plan, Device.EMULATED, pool)
    return [steering.next() for _ in range(count)]


def features_of(pairs):
    return collections.Counter(name for _, program in pairs for name in program.feature_names)


def test_feedback_runs_more_features_and_keeps_the_mix():
    blind, guided = drawn(Plan(1, feedback=False), 600), drawn(Plan(1), 600)
    assert len(features_of(guided)) > len(features_of(blind)) * 1.05
    assert sum(program.mixes_all for _, program in guided) >= len(guided) / 4


def test_a_varied_program_comes_back_from_its_recipe():
    varied = [(recipe, program) for recipe, program in drawn(Plan(2), 60) if recipe.favoured]
    assert len(varied) > 20
    for recipe, program in varied:
        assert generate(Recipe.from_json(json.loads(json.dumps(recipe.to_json())))) == program


def test_a_fixed_list_ignores_the_pool():
    pool = Pool([["guards.builtin-shadowed"]])
    listed = [program for _, program in drawn(Plan(3, programs=30), 30, pool)]
    assert listed == [generate(Recipe(3, index)) for index in range(30)]


def test_a_stored_sketch_is_drawn_more_often_and_a_stale_one_does_no_harm():
    rare = ["guards.changed-value", "holder.context-variable", "payload.dispatch-keys"]
    plan, pool = Plan(4, focus=("guards",)), Pool([rare, ["guards.no-longer-there"]] * 20)

    def count(pairs):
        return sum(program.feature_names >= set(rare) for _, program in pairs)

    assert count(drawn(plan, 60, pool)) > count(drawn(plan, 60))


def test_a_favoured_feature_can_be_muted_and_stays_within_the_focus():
    recipe = Recipe(5, favoured=frozenset(["wrappers.late-binding", "loop-closure.held"]))
    assert generate(recipe).feature_names >= recipe.favoured
    muted = generate(replace(recipe, muted=frozenset(["loop-closure.held"])))
    assert muted.feature_names & recipe.favoured == {"wrappers.late-binding"}
    assert not generate(replace(recipe, focus=("guards",))).feature_names & recipe.favoured


def test_a_campaign_leaves_its_pool_in_the_corpus(tmp_path):
    with Lab(Setup(Target(device=Device.EMULATED), jobs=1, coverage=True)) as lab:
        campaign = Campaign(lab, corpus := Corpus(tmp_path), Plan(1, focus=("guards",)))
        campaign.run(lambda running: running.tally.programs > 5 and lab.cancel.set())
    kept = [name for sketch in corpus.pool().sketches for name in sketch]
    assert any(name.startswith("guards.") for name in kept)


def test_pools_merge_in_any_order_and_a_damaged_one_is_passed_over(tmp_path, cli):
    for name, sketches in {"a": [["x", "y"]], "b": [["z"], ["y", "x"]]}.items():
        Corpus(tmp_path / name).extend_pool(Pool(sketches))
    (tmp_path / "c").mkdir()
    (tmp_path / "c" / ".pool.json").write_text('{"sketches": [[1]]}')
    assert cli("merge", *"abc", "--corpus", "ab").status == 0
    assert cli("merge", *"cbab", "--corpus", "ba").status == 0
    assert Corpus(tmp_path / "ab").pool() == Corpus(tmp_path / "ba").pool()
    assert sorted(Corpus(tmp_path / "ab").pool().sketches) == [["x", "y"], ["z"]]
