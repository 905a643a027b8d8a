import contextlib
import math
import re
from itertools import islice

import pytest
import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from fuzz.runner import Runner, Setup
from fuzz.search import programs
from generators import Recipe, generate, requests
from generators.builder import Unsuitable
from generators.families.graphs.statements import NEED_TORCH
from generators.helpers import HELPERS
from generators.model import Place
from generators.muting import without
from generators.recipe import statement_name
from generators.tensors import growth
from generators.tensors.graph import Graph, Spoilt, plain_torch
from generators.tensors.model import Given, Role
from oracles.case import Case
from oracles.judge.compare import differences
from oracles.judge.facts import observe
from oracles.target import Device, SetupError, Target
from oracles.verdict import Stage, Verdict
from oracles.worker.process import Call


def recipe(index, **fields):
    return Recipe(3, index, ("tensors",), **fields)


@pytest.fixture(scope="module")
def sample():
    return [generate(recipe(index)) for index in range(120)]


def run_with(compile, source):
    exec(source, case := {"__name__": "case"})
    try:
        with plain_torch(), torch._dynamo.config.patch(compiled_autograd=False):
            return case["scenario"](compile, "cpu")
    finally:
        torch.use_deterministic_algorithms(False)


def eagerly(source):
    return run_with(lambda function, **options: function, source)


def unwrapped(tensor):
    return getattr(tensor, "held", tensor).as_subclass(torch.Tensor)


def test_programs_run_eagerly(sample):
    for program in sample:
        assert eagerly(program.source)


@pytest.mark.parametrize("feature", ["backward.twice", "around.saved-tensor-hooks"])
def test_only_a_plain_checkpoint_gets_what_eager_refuses_of_a_selective_one(feature):
    favoured = frozenset({"tensors.autograd", "op.checkpoint", feature})
    drawn = [generate(recipe(index, favoured=favoured)) for index in range(40)]
    seen = {
        ("selective" in program.source, feature in program.feature_names)
        for program in drawn
        if "op.checkpoint" in program.feature_names
    }
    assert {(False, True), (True, False)} <= seen
    assert (True, True) not in seen


def test_wider_arithmetic_flips_no_integer_and_moves_no_float_far(sample):
    compared = 0
    for program in sample:
        if re.search(
            r"float16|half|autocast|rand(?!int\(-8|perm\(count)|dropout|bernoulli", program.source
        ):
            continue
        wide = program.source.replace("dtype=torch.float32)", "dtype=torch.float64)")
        try:
            results = tree_leaves(eagerly(program.source)), tree_leaves(eagerly(wide))
        except RuntimeError:  # a line that names float32 beside the wider arguments
            continue
        compared += 1
        for narrow, exact in zip(*results, strict=True):
            if isinstance(narrow, torch.Tensor) and narrow.numel():
                narrow, exact = unwrapped(narrow), unwrapped(exact)
                scale = max(float(exact.detach().double().nan_to_num(0, 0, 0).abs().max()), 1)
                torch.testing.assert_close(
                    narrow.double(), exact.double(), rtol=0, atol=scale / 1000, equal_nan=True
                )
    assert compared > 25


def test_a_third_have_gradients_and_some_of_those_have_writes(sample):
    differentiated = [p for p in sample if "backward" in p.source]
    assert len(differentiated) >= len(sample) / 3
    assert sum(any(step.writes for step in p.at(Place.BODY)) for p in differentiated) > 10


def test_a_short_list_has_most_operators(sample):
    drawn = {name for p in sample for name in p.feature_names if name.startswith("op.")}
    assert len(drawn) > 380
    assert {"op.var", "op.pad", "op.silu", "op.conv2d", "op.attention", "op.embedding"} <= drawn


def test_every_result_is_read_or_compared(sample):
    for program in sample:
        read = {name for step in program.steps for name in step.mentions}
        for step in program.at(Place.BODY):
            assert set(step.defines) <= read | set(program.outputs)


def test_a_write_to_an_argument_that_the_program_only_reads_shows(sample):
    def scribbling(function, **options):
        def call(*arguments):
            results = function(*tree_map_only(torch.Tensor, torch.clone, arguments))
            for argument in filter(torch.is_tensor, arguments):
                if argument.is_floating_point() and argument.is_contiguous():
                    argument.data.fill_(777)
            return results

        return call

    shown = []
    for program in sample:
        reads_only = not any(step.writes for step in program.at(Place.BODY))
        takes_any_values = not re.search("grad|cross_entropy", program.source)
        if reads_only and "compile(fn," in program.source and takes_any_values:
            results = tree_leaves(run_with(scribbling, program.source)[0])
            shown.append(any(torch.is_tensor(t) and (t == 777).any() for t in results))
    assert sum(shown) > 0.8 * len(shown) > 5


def test_the_other_families_take_and_give_the_graphs_tensors():
    mixed = [p for p in (generate(Recipe(3, index)) for index in range(100)) if p.mixes_all]
    takes = gives = 0
    for program in mixed:
        steps = program.at(Place.BODY)
        lines = [step for step in steps if step.statement % 100]
        others = [step for step in steps if not step.statement % 100]
        takes += any(set(a.defines) & b.mentions for a in lines for b in others)
        gives += any(set(b.defines) & a.mentions for a in lines for b in others)
    assert min(takes, gives) > len(mixed) / 2 > 8


def test_muting_a_line_leaves_the_others_and_makes_its_result_an_argument(sample):
    def shapes_of_code(program):
        steps = (step for step in program.at(Place.BODY) if "graph_break" not in step.code)
        return {step.statement: re.sub(r"\b[a-zA-Z]+\d+\b", "_", step.code) for step in steps}

    kept = total = 0
    for index, program in enumerate(sample[:25]):
        lines = shapes_of_code(program)
        gone = min(lines)
        smaller = without(recipe(index), [statement_name(gone)])[1]
        left = shapes_of_code(smaller)
        assert gone not in left
        assert eagerly(smaller.source)
        kept += sum(left.get(number) == code for number, code in lines.items())
        total += len(lines) - 1
    assert kept > 0.9 * total


class Searches(torch.overrides.TorchFunctionMode):
    """Notes, for each binary search, whether its sequence is sorted."""

    def __init__(self):
        self.sorted = []

    def __torch_function__(self, func, types, args=(), kwargs=None):
        if func in (torch.searchsorted, torch.bucketize):
            sequence = args[func is torch.bucketize]
            if (sorter := (kwargs or {}).get("sorter")) is not None:
                sequence = sequence.gather(-1, sorter)
            self.sorted.append(torch.equal(sequence, sequence.sort().values))
        return func(*args, **(kwargs or {}))


@pytest.mark.parametrize("statement", ["catalogue", "memory", "changing-numbers"])
def test_searches_get_sorted_sequences_whichever_lines_are_muted(statement):
    favoured = frozenset([f"tensors.{statement}", "aten.searchsorted", "aten.bucketize"])
    drawn, searches = set(), Searches()
    for index in range(8):
        program = generate(recipe(index, favoured=favoured))
        drawn |= program.feature_names
        others = [n for n, name in program.features if not re.search("search|bucket", name)]
        muted = frozenset(statement_name(number) for number in others if number % 100)
        smaller = generate(recipe(index, favoured=favoured, muted=muted))
        with searches:
            eagerly(program.source)
            eagerly(smaller.source)
    assert {"op.searchsorted", "op.bucketize"} <= drawn
    assert len(searches.sorted) > 20
    assert all(searches.sorted)


def test_muting_the_backward_pass_leaves_no_gradient(sample):
    index = next(k for k, p in enumerate(sample) if "graph.backward" in p.feature_names)
    source = without(recipe(index), ["graph.backward"])[1].source
    assert "requires_grad_()" not in source
    assert "backpropagate" not in source


def test_generating_leaves_the_callers_torch_as_it_was(sample):
    growth.grow.cache_clear()
    torch.manual_seed(5)
    expected = torch.rand(3)
    torch.manual_seed(5)
    with torch.no_grad():
        assert [generate(recipe(index)) for index in range(5)] == sample[:5]
        assert not torch.is_grad_enabled()
    assert torch.equal(torch.rand(3), expected)


def test_a_worker_gives_the_same_programs(runner, sample):
    assert [programs.generate(runner, recipe(index)) for index in range(6)] == sample[:6]


def test_a_proposal_that_kills_its_process_costs_only_the_graph(runner, monkeypatch, tmp_path):
    (package := tmp_path / "dying").mkdir()
    (package / "__init__.py").write_text("import os\n\ndef answer(request):\n    os.abort()\n")
    monkeypatch.setattr(programs, "_ANSWER", Call(package, "dying", "answer"))
    assert programs.generate(runner, recipe(0)) == generate(recipe(0, muted=NEED_TORCH))


def test_a_graph_that_cannot_undo_a_refused_write_is_given_up():
    with pytest.raises(Unsuitable) as refusal, plain_torch():
        graph = Graph(1, 100, 100.0)
        graph.declare(Given("once", Role.DEFINITION, ("once = 1",)))
        graph.givens["once"] = Given("once", Role.DEFINITION, ("once = 1 / 0",))
        with contextlib.suppress(Unsuitable):  # as for any one line
            graph._run_again()
    assert isinstance(refusal.value.__cause__, Spoilt)


def test_an_error_in_a_generator_is_named(runner):
    with pytest.raises(SetupError, match=r"answer raised KeyError\('recipe'\)"):
        runner.call(Call(programs._ANSWER.package, requests.__name__, "answer"), {})


def test_short_graphs_are_valid_and_are_compiled(any_runner, sample):
    short = sorted(sample, key=lambda program: len(program.source))[10:18]
    outcomes = [any_runner.run(Case.parse(program.source), Stage.AOT) for program in short]
    said = [(outcome.verdict, outcome.message) for outcome in outcomes]
    assert all(outcome.verdict is not Verdict.INVALID for outcome in outcomes), said
    passed = [outcome for outcome in outcomes if outcome.verdict is Verdict.PASS]
    assert len(passed) >= 6, said  # the others may meet real bugs of the installed torch
    assert all(outcome.compiled and outcome.operators for outcome in passed)


@pytest.mark.slow
def test_reach_counts_operators_lowerings_decompositions_and_passes(make_case):
    body = "return torch.nn.functional.silu(x).cumsum(0) + torch.full((4,), 2.0).cumsum(0)"
    with Runner(Setup(Target(device=Device.EMULATED), jobs=1, coverage=True)) as runner:
        reached = set(runner.search(make_case(body, backend='"inductor"'))[0].reached)
        everything = set(runner.coverage_points())
    counted = {"lowering:aten.cumsum", "decomposition:aten.silu"}
    counted.add("pattern:pointless_cumsum_replacement")
    assert counted <= reached & everything
    assert "operator:silu" in reached
    assert {"lowering:aten.sort", "pattern:_sfdp_pattern_1"} <= everything - reached


def test_listed_calls_are_compiled_for_any_sizes_though_theirs_do_not_change():
    for chosen in favouring("option.dynamic", "tensors.catalogue", 2):
        assert "tensors.catalogue" in (program := generate(chosen)).feature_names
        assert "dynamic=True" in program.source
        assert tensors_of(program)


def with_feature(sample, name):
    found = [(n, program) for n, program in enumerate(sample) if name in program.feature_names]
    assert found
    return found


def test_a_changing_number_is_an_argument_that_muting_holds_still(sample):
    for index, program in with_feature(sample, "number.changing"):
        still = generate(recipe(index, muted=frozenset(["number.changing"])))
        changes = [
            [step for step in p.at(Place.CHANGE) if step.code.startswith("number")]
            for p in (program, still)
        ]
        assert list(map(bool, changes)) == [True, False]
        assert eagerly(still.source)


@pytest.mark.parametrize(
    "way", ["twice", "late", "expanded", "transposed", "gradients-kept", "accumulated", "compiled"]
)
def test_each_way_of_running_the_backward_pass_shows_a_wrong_gradient(sample, way):
    def faulty(function, **options):
        def call(*args, **kwargs):
            for tensor in tree_leaves(results := function(*args, **kwargs)):
                if getattr(tensor, "grad_fn", None):
                    tensor.register_hook(lambda grad: grad * 2)
            return results

        return call

    noticed = []
    for _, program in with_feature(sample, f"backward.{way}"):
        wrong = observe(run_with(faulty, program.source), {})
        noticed.append(differences(observe(eagerly(program.source), {}), wrong, False, False, {}))
    assert all(noticed)


def favouring(feature, statement, count, **fields):
    """The first recipes of this kind of graph that have the feature."""
    favoured = frozenset([feature, statement, "graph.backward", "backward.compiled"])
    recipes = (recipe(n, favoured=favoured, **fields) for n in range(60))
    found = list(islice((r for r in recipes if feature in generate(r).feature_names), count))
    assert len(found) == count
    return found


def tensors_of(program):
    return [leaf for leaf in tree_leaves(eagerly(program.source)) if torch.is_tensor(leaf)]


@pytest.mark.parametrize(
    "feature",
    [
        *("subclass.wrapper", "subclass.torch-function", "around.deterministic"),
        *("around.default-device", "around.function-mode", "around.saved-tensor-hooks"),
    ],
)
def test_a_subclass_or_a_mode_changes_no_value_of_the_vetted_lines(feature):
    for chosen in favouring(feature, "tensors.subclasses", 4):
        program, plain = generate(chosen), without(chosen, [feature])[1]
        assert program.source != plain.source
        actual, expected = tensors_of(program), tensors_of(plain)
        if feature.startswith("subclass"):
            assert any(type(tensor) is not torch.Tensor for tensor in actual)
            assert all(type(tensor) is torch.Tensor for tensor in expected)
        for pair in zip(actual, expected, strict=True):
            torch.testing.assert_close(*map(unwrapped, pair), equal_nan=True)


def test_compiled_autograd_sends_the_backward_pass_to_the_compiler(runner):
    (chosen,) = favouring("backward.compiled-alone", "tensors.subclasses", 1, backend="eager")
    source = without(chosen, ["subclass.wrapper", "subclass.torch-function"])[1].source
    switched_off = source.replace("compiled_autograd = True", "compiled_autograd = False")
    on, off = (runner.run(Case.parse(text)) for text in (source, switched_off))
    assert on.operators
    assert not off.operators


def test_aliasing_that_changes_between_calls_can_be_muted():
    feature = "graph.aliasing-changes"
    recipes = [recipe(n, favoured=frozenset(["op.aliased-arguments"])) for n in range(25)]
    moving = [chosen for chosen in recipes if feature in generate(chosen).feature_names]
    assert len(moving) > 1
    for chosen in moving:
        program, apart = generate(chosen), without(chosen, [feature])[1]
        assert apart.source.count(".clone()") > program.source.count(".clone()")
        assert eagerly(apart.source)


def test_a_default_device_does_not_change_where_values_are_drawn():
    exec("\n".join(HELPERS.values()), helpers := {"torch": torch, "math": math})
    x = torch.ones(3, requires_grad=True)
    with torch.device("meta"):
        (given,) = helpers["backpropagate"](x * 2)
        distinct = helpers["distinct_values"]((3,), 1, "cpu")
    assert sorted(distinct.tolist()) == [-0.125, 0, 0.125]
    assert torch.equal(x.grad, given * 2)
