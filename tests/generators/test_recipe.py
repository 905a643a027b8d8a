import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings

import generators
from fuzz.reduce.text import Text
from generators import FAMILIES, Program, Recipe, generate, programs
from generators.choices import Choices
from generators.families.graphs.statements import NEED_TORCH
from generators.features import STATEMENTS
from generators.model import Place
from generators.muting import without
from generators.neighbours import neighbours
from generators.recipe import statement_name
from generators.render import output_at
from oracles.case import Case
from oracles.verdict import Stage, Verdict


def without_graphs(index, *muted, seed=7, focus=FAMILIES):
    """Growing tensor graphs takes most of the time, and test_graphs.py has them."""
    return Recipe(seed, index, focus, NEED_TORCH.union(muted))


@pytest.fixture(scope="module")
def sample():
    return [generate(without_graphs(index)) for index in range(2000)]


def test_a_seed_gives_the_same_source_in_any_process(environment):
    expected = "".join(generate(Recipe(7, k)).source for k in range(20)) + os.linesep
    code = "from generators import *; print(*(generate(Recipe(7, k)) for k in range(20)), sep='')"
    env = environment | {"PYTHONHASHSEED": "1"}
    printed = subprocess.check_output([sys.executable, "-X", "utf8", "-c", code], env=env)
    assert printed.decode() == expected


def test_only_tensor_graphs_need_torch(environment):
    code = (
        "import sys; from generators import *\n"
        "from generators.families.graphs.statements import NEED_TORCH\n"
        "for k in range(100): generate(Recipe(7, k, muted=NEED_TORCH))\n"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], env=environment).returncode == 0


def test_a_new_file_at_any_depth_becomes_a_family(environment, tmp_path):
    package = shutil.copytree(Path(generators.__file__).parent, tmp_path / "generators")
    for place in ("top", "state/nested", "unmarked/deep"):
        (path := package / "families" / f"{place}.py").parent.mkdir(exist_ok=True)
        path.write_text(
            f"from generators.features import statement\nstatement({path.stem!r}, 1)(id)"
        )
    code = "from generators import FAMILIES; assert {'top', 'nested', 'deep'} <= set(FAMILIES)"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment, check=True)


def test_programs_are_distinct():
    assert len({generate(Recipe(7, index)).source for index in range(200)}) >= 198


def test_a_quarter_mix_kernel_hook_item_and_wrapper(sample):
    mixed = [program for program in sample if program.mixes_all]
    assert len(mixed) >= len(sample) / 4
    for program in mixed:
        assert "@triton.autotune" in program.source
        assert "prune_configs_by" in program.source
        assert "wrapped1" in program.source
        assert "level1" in program.source


def test_every_statement_is_drawn(sample):
    more = [generate(without_graphs(index, focus=("guards",))) for index in range(1000)]
    drawn = set().union(*(program.feature_names for program in sample + more))
    assert {
        name for name, statement in STATEMENTS.items() if statement.weight
    } - NEED_TORCH <= drawn


@pytest.mark.parametrize("family", FAMILIES)
def test_focus_draws_from_one_family_and_the_glue(family):
    drawn = set().union(*(generate(Recipe(3, k, (family,))).feature_names for k in range(30)))
    families = {STATEMENTS[name].family for name in drawn if name in STATEMENTS}
    assert family in families
    assert families <= {family, "tensors"}


def test_an_unknown_family_is_refused():
    with pytest.raises(ValueError, match="focus must name"):
        programs(["kernels"])


def test_muting_the_last_statement_leaves_the_others_as_they_were(sample):
    compared = 0
    for index, program in enumerate(sample[:400]):
        last = max((statement for statement, _ in program.features), default=0)
        muted = generate(without_graphs(index, statement_name(last)))
        earlier = [(n, name) for n, name in program.features if 0 < n < last]
        assert [(n, name) for n, name in muted.features if n] == earlier
        compared += bool(earlier)
    assert compared > 100


def test_doing_without_a_feature_brings_in_no_other(sample):
    crowded = 0
    for index, program in enumerate(sample[:50]):
        for name in program.feature_names:
            recipe, smaller = without(without_graphs(index), [name])
            assert smaller.feature_names <= program.feature_names - {name}
            assert generate(Recipe.from_json(recipe.to_json())) == smaller
            crowded += recipe.muted != NEED_TORCH | {name}
    assert crowded > 20


def test_doing_without_empty_sizes_keeps_the_statements():
    recipes = (without_graphs(index, focus=("item",)) for index in range(800))
    empty = [(r, p) for r in recipes if "size.empty" in (p := generate(r)).feature_names]
    displaced = 0
    for recipe, program in empty:
        statements = program.feature_names & set(STATEMENTS)
        muted = generate(replace(recipe, muted=recipe.muted | {"size.empty"}))
        if not statements <= muted.feature_names:
            displaced += 1
            assert statements <= without(recipe, ["size.empty"])[1].feature_names
    assert displaced > 5


def test_changes_take_turns_so_that_one_recompile_hides_no_other():
    compared = 0
    for program in (generate(without_graphs(k, seed=1, focus=("guards",))) for k in range(600)):
        changing = {n for n, name in program.features if name == "guards.changed-value"}
        changes = [step for step in program.at(Place.CHANGE) if step.statement in changing]
        edits = [step for step in changes if not re.match(r"x\d|torch._dynamo", step.code)]
        first = {step.statement: step.call for step in reversed(edits)}
        assert len(set(first.values())) == len(first)
        compared += len(first) > 1
    assert compared > 20


def test_only_programs_without_state_are_swept(sample):
    swept = [program for program in sample if program.at(Place.SWEEP)]
    assert len(swept) > 10  # about one in a hundred
    for program in swept:
        assert "capture_scalar_outputs" in program.source
        assert not program.plans_break
        assert not program.at(Place.AFTER, Place.AROUND)


@given(programs())
def test_the_model_survives_json(program):
    restored = Program.from_json(json.loads(json.dumps(program.to_json())))
    assert restored == program
    assert restored.source == program.source


def test_a_recipe_survives_json():
    recipe = Recipe(5, 9, ("item",), frozenset(["use.add"]), gpu=True)
    assert Recipe.from_json(json.loads(json.dumps(recipe.to_json()))) == recipe


@settings(max_examples=25)
@given(programs())
def test_programs_and_their_neighbours_name_nothing_undefined(program):
    assert Text(program.source).unbound() == set()
    for smaller in neighbours(program):
        assert Text(smaller.source).unbound() == set()


def test_no_launch_passes_a_keyword_that_tritons_autotuner_keeps_for_itself(monkeypatch):
    forced, draw = {"parameter-name": "config", "passed": "keywords"}, Choices.variant

    def variant(self, group, options, *args, **named):
        if group in forced:
            return options[forced[group]]
        return draw(self, group, options, *args, **named)

    monkeypatch.setattr(Choices, "variant", variant)
    sources = [generate(without_graphs(index, focus=("prune",))).source for index in range(300)]
    named = [source for source in sources if "v = v + config" in source]
    assert named
    assert not any("config=2" in source for source in named)


@settings(max_examples=60)
@given(program=programs())
def test_programs_run_eagerly_within_bounds(runner, program):
    outcome = runner.run(Case.parse(program.source), Stage.DYNAMO)
    assert outcome.verdict not in (Verdict.INVALID, Verdict.SKIPPED), outcome.message


def test_no_plain_tensor_replaces_a_parameter_of_a_module(monkeypatch):
    wanted = ["guards.changed-value", "payload.tensor", "parameter", "holder.module-attribute"]
    ranked = Choices.ranked

    def wanted_first(self, question, weighted):
        return sorted(ranked(self, question, weighted), key=lambda name: name not in wanted)

    monkeypatch.setattr(Choices, "ranked", wanted_first)
    drawn = [generate(without_graphs(index, focus=("guards",))) for index in range(60)]
    subject = {"holder.module-attribute", "tensor-change.parameter"}
    sources = [program.source for program in drawn if subject <= program.feature_names]
    assert len(sources) > 10
    for source in sources:
        exec(source, case := {"__name__": "case"})
        case["scenario"](lambda function, **options: function, "cpu")  # a module would raise


@pytest.mark.parametrize(
    ("outputs", "path", "name"),
    [
        (("t1", "t2"), "result[1][1]", "t2"),
        (("t2",), "result[1][0]", "t2"),
        (("x1", "t1", "t2"), "result[0][1][0]", "t1"),
        (("x1", "t1"), "result[1].grad", "x1"),
        (("t1",), "global log1[0]", "log1"),
    ],
)
def test_a_path_leads_to_its_output(sample, outputs, path, name):
    program = next(p for p in sample if {"t1", "t2"} <= {n for s in p.steps for n in s.defines})
    assert output_at(replace(program, outputs=outputs), path) == name
