import contextlib
import math
import re
import subprocess
import sys
from dataclasses import replace
from itertools import islice

import pytest
import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from fuzz.reduce.program import blame
from fuzz.runner import Runner, Setup
from fuzz.search import programs
from generators import Recipe, generate, requests
from generators.builder import Deal, Unsuitable
from generators.families import options
from generators.families.graphs import NEED_TORCH
from generators.helpers import HELPERS
from generators.model import Place
from generators.muting import without
from generators.recipe import statement_name
from generators.tensors import catalogue, growth
from generators.tensors.changing import with_changing_number
from generators.tensors.graph import Graph, plain_torch
from generators.tensors.model import RESULT, Given, Line, Request, Role, Style, Traits
from generators.tensors.rules import EXACT, MOVES, RULES
from generators.tensors.scene import Scene
from oracles.case import Case
from oracles.process import Call
from oracles.target import Device, SetupError, Target
from oracles.verdict import Outcome, Stage, Verdict
from oracles.worker.compare import differences
from oracles.worker.facts import observe

RAMP = "torch.tensor([[-1.0, 0.0, 1.0], [2.0, 2.0, 5.0]])"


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


def graph_of(*lines, x=RAMP):
    """Adds each line, a template with its traits, and gives the last one's value."""
    with plain_torch():
        graph = Graph(calls=1, most_elements=100, largest=4096)
        graph.declare(Given("x1", Role.ARGUMENT, (x,)))
        for code, traits in lines:
            written = re.match(r"(\w+)\.\w+_\(", code)
            line = Line("op.any", code if written else f"{RESULT} = {code}", traits)
            line = graph.add(replace(line, written=written[1] if written else ""))
        return graph.values[line.written or line.results[0]]


ROUNDED, SUMS, COPIES = Traits(), Traits(EXACT), Traits(MOVES)


@pytest.mark.parametrize(
    ("code", "traits", "x", "exact"),
    [
        ("x1 * 3 - 0.5", SUMS, RAMP, True),
        ("x1 * 0.1", SUMS, RAMP, False),
        ("(x1 * x1).sqrt()", ROUNDED, f"{RAMP} + 2", False),  # exact here, approximated on a GPU
        ("x1 + 256", SUMS, f"{RAMP}.bfloat16()", False),
        ("x1 + 256 - 256", SUMS, f"{RAMP}.bfloat16()", False),
        ("x1.bfloat16()", COPIES, "torch.tensor(64.125)", False),
    ],
)
def test_exactness_is_measured(code, traits, x, exact):
    assert graph_of((code, traits), x=x).exact is exact


@pytest.mark.parametrize(
    ("lines", "x"),
    [
        ([("x1.tanh()", ROUNDED), ("t1 > 0.5", SUMS)], RAMP),
        ([("x1.tanh()", ROUNDED), ("t1.floor()", SUMS)], RAMP),
        ([("x1.tanh()", ROUNDED), ("t1.relu()", SUMS)], f"{RAMP}.requires_grad_()"),
        ([("x1.topk(2).indices", Traits(EXACT, fragile=True))], RAMP),
        ([("x1.log()", ROUNDED)], RAMP),
        ([("x1.abs().sqrt()", ROUNDED)], f"{RAMP}.requires_grad_()"),
        ([("x1.exp()", ROUNDED), ("t1 + 3000 - t1.mean() - 3000 + t1.mean() - t1", SUMS)], RAMP),
        ([("x1 * 30", SUMS)], f"{RAMP}.to(torch.int8)"),
        ([("x1.pow(4)", ROUNDED)], f"{RAMP}.to(torch.int8)"),
        ([("x1.diff(dim=0).neg().sqrt()", ROUNDED)], f"{RAMP}.abs().byte()"),
        ([("x1.as_strided((2, 2), (1, 1))", COPIES), ("t1.fill_(2)", SUMS)], RAMP),
        ([("x1.expand(2, 2, 3)", COPIES), ("t1[0]", COPIES), ("t2.add_(1)", SUMS)], RAMP),
        ([("x1.exp()", ROUNDED), ("t1.add_(1)", SUMS)], f"({RAMP} / 4).requires_grad_()"),
        # A view taken without gradients starts a backward graph that leads to no leaf.
        (
            [("torch.no_grad()(torch.t)(x1).exp()", ROUNDED), ("t1.add_(1)", SUMS)],
            f"({RAMP} / 4).requires_grad_()",
        ),
    ],
)
def test_a_line_that_is_undefined_or_that_rounding_could_flip_is_refused(lines, x):
    if len(lines) > 1:
        graph_of(*lines[:-1], x=x)
    with pytest.raises(Unsuitable):
        graph_of(*lines, x=x)


def test_a_kink_is_allowed_where_the_operand_is_exact_or_clear_of_it():
    assert graph_of(("x1.relu()", SUMS), x=f"{RAMP}.requires_grad_()").grad
    lines = ("(x1 + 0.5).tanh()", ROUNDED), ("t1.relu()", SUMS)
    assert graph_of(*lines, x=f"{RAMP}.requires_grad_()").grad


def test_a_write_of_rounded_values_makes_every_alias_rounded():
    lines = [("x1[0]", COPIES), ("t1.sigmoid_()", ROUNDED), ("x1.mT", COPIES)]
    assert not graph_of(*lines).exact


def test_a_graph_stops_proposing_lines_on_huge_operands():
    with plain_torch():
        graph = Graph(calls=1, most_elements=10**7, largest=4096)
        for name, size in (("x1", 4_000_000), ("x2", 4)):
            graph.declare(Given(name, Role.ARGUMENT, (f"torch.ones({size}, dtype=torch.int8)",)))
        for _ in range(6):
            graph.add(Line("op.slice", f"{RESULT} = x1[:2]", COPIES))
        with pytest.raises(Unsuitable):
            graph.add(Line("op.slice", f"{RESULT} = x1[:2]", COPIES))
        assert graph.add(Line("op.slice", f"{RESULT} = x2[:2]", COPIES)).results


def test_a_refused_write_leaves_no_trace():
    with plain_torch():
        graph = Graph(calls=1, most_elements=100, largest=4096)
        graph.declare(Given("x1", Role.ARGUMENT, ("torch.ones(2, requires_grad=True)",)))
        graph.add(Line("op.exp", f"{RESULT} = x1.exp()", ROUNDED))
        with pytest.raises(Unsuitable):
            graph.add(Line("op.add_", "t1.add_(1)", SUMS, written="t1"))
        assert graph.tensor("t1").tolist() == pytest.approx([math.e] * 2)


@pytest.mark.parametrize("recomputes", [False, True])
def test_nothing_writes_to_what_a_backward_pass_reads_again(recomputes):
    with plain_torch():
        graph = Graph(1, 100, 4096)
        graph.declare(Given("x1", Role.ARGUMENT, (RAMP,)))
        graph.add(Line("op.neg", f"{RESULT} = -x1", replace(SUMS, recomputes=recomputes)))
        with pytest.raises(Unsuitable) if recomputes else contextlib.nullcontext():
            graph.add(Line("op.add_", "x1.add_(1)", SUMS, written="x1"))
        assert graph.tensor("x1")[0, 0] == -recomputes


def test_a_refused_checkpoint_leaves_no_hook_behind():
    x = "torch.ones(3, requires_grad=True)"
    with pytest.raises(Unsuitable) as kept:
        graph_of(("checkpoint(lambda v: v.view(7), x1, use_reentrant=False)", ROUNDED), x=x)
    assert "invalid for input" in str(kept.value.__cause__)
    assert graph_of(("torch.func.grad(torch.sum)(x1)", ROUNDED), x=x).shape == (3,)


def test_every_rule_gives_a_line(monkeypatch):
    idle = []
    for name, rule in RULES.items():
        monkeypatch.setattr(growth, "_dealt", lambda style, deal, name=name: [name])
        for attempt in range(12):
            gradients = rule.grad if rule.grad is not None else attempt % 2
            style = Style((1,), ((rule.group, 1.0), ("views", 0.01)), gradients)
            lines = growth.grow.__wrapped__(
                Request(str(attempt), style, 1, False, Deal("", 0))
            ).lines
            if any(line.feature == rule.feature or rule.group == "catalogue" for _, line in lines):
                break
        else:
            idle.append(name)
    assert len(RULES) > 400
    assert idle == []


def test_programs_run_eagerly(sample):
    for program in sample:
        assert eagerly(program.source)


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
        if reads_only and "compile(fn," in program.source and "grad" not in program.source:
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


def test_torch_knows_every_option():
    tables = options.OPTIONS | options._OPTIONS_OF_A_GPU
    named = {name for _, settings in tables.values() for name in settings}
    assert named <= set(torch._inductor.list_options())


def test_the_tables_are_read_once_and_leave_torch_alone(monkeypatch):
    tables = catalogue.catalogue()
    assert len(tables.operators) > 400
    assert len(tables.modules) > 70
    monkeypatch.setattr(subprocess, "run", None)
    assert catalogue.catalogue.__wrapped__() == tables
    assert "torch.testing._internal.common_methods_invocations" not in sys.modules


def test_a_worker_gives_the_same_programs(runner, sample):
    assert [programs.generate(runner, recipe(index)) for index in range(6)] == sample[:6]


def test_a_proposal_that_kills_its_process_costs_only_the_graph(runner, monkeypatch, tmp_path):
    (package := tmp_path / "dying").mkdir()
    (package / "__init__.py").write_text("import os\n\ndef answer(request):\n    os.abort()\n")
    monkeypatch.setattr(programs, "_ANSWER", Call(package, "dying", "answer"))
    assert programs.generate(runner, recipe(0)) == generate(recipe(0, muted=NEED_TORCH))


def test_an_error_in_a_generator_is_named(runner):
    with pytest.raises(SetupError, match=r"answer raised KeyError\('recipe'\)"):
        runner.call(Call(programs._ANSWER.package, requests.__name__, "answer"), {})


def test_short_graphs_are_valid_and_are_compiled(any_runner, sample):
    for program in sorted(sample, key=lambda program: len(program.source))[10:16]:
        outcome = any_runner.run(Case.parse(program.source), Stage.AOT)
        assert outcome.verdict is not Verdict.INVALID, outcome.message
        assert outcome.compiled or outcome.verdict is not Verdict.PASS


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


def graphs_favouring(rule, count):
    style = Style((8,), ((RULES[rule].group, 1), ("pointwise", 0.01)))
    favoured = frozenset([f"op.{rule}"])
    requests = (Request(f"{rule}/{n}", style, 1, False, Deal("", n)) for n in range(count))
    return [growth.grow(replace(request, favoured=favoured)) for request in requests]


def test_a_window_is_spelled_in_each_way_that_torch_takes():
    code = " ".join(line.code for s in graphs_favouring("avg-pool", 30) for _, line in s.lines)
    for spelling in (r"\d[,)]", r"\(\d,\)", r"\((\d), \1\)"):
        assert re.search(rf"pool2d\([^=]*(?:stride|padding)={spelling}", code)


def test_listed_operators_get_other_dtypes():
    call = next(c for c in catalogue.catalogue().operators["cumsum"] if c.samples[0].shape)
    assert call.samples[0].dtype == "float32"
    assert set(call.dtypes) == {"float64", "int64", "int32", "int8", "uint8"}
    dtypes = {v.dtype for s in graphs_favouring("listed-operator", 20) for v in s.values.values()}
    assert {"float64", "int64", "int8", "uint8"} <= dtypes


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
    ("code", "literals"),
    [
        ("x1.float32[-2:].sum(3) - 4", {"-2", "3", "4"}),
        ("F.layer_norm(t12, eps=1e-05, mode='l2') * -0.5", {"1e-05", "-0.5"}),
        ("x1.as_strided((2,), (1,))", set()),
        ("F.dropout(x1, 0.0)", set()),
    ],
)
def test_only_literals_that_vetting_can_answer_for_may_change(code, literals):
    found = set()
    for key in range(40):
        graph = Graph(calls=2, most_elements=100, largest=4096)
        scene = Scene(Request(str(key), Style((1,), ()), 2, False, Deal("", 0)), graph)
        with contextlib.suppress(Unsuitable):
            line = with_changing_number(scene, Line("op.any", code, ROUNDED))
            found.add(literal := graph.givens["number1"].sources[0])
            assert line.code.replace("number1", literal) == code
    assert found == literals


def test_trying_a_line_leaves_the_state_of_a_layer_as_it_was():
    with plain_torch():
        graph = Graph(calls=1, most_elements=100, largest=4096)
        graph.declare(Given("x1", Role.ARGUMENT, (RAMP,)))
        graph.declare(Given("layer1", Role.LAYER, ("nn.BatchNorm1d(3)",), written=True))
        graph.add(Line("op.any", f"{RESULT} = layer1(x1)", ROUNDED))
    assert graph.tensor("layer1").num_batches_tracked == 0


@pytest.mark.parametrize("saved", ["x2", "x2.clone()"])
def test_an_update_of_what_only_a_weights_gradient_needs_is_refused(saved):
    with plain_torch():
        graph = Graph(calls=1, most_elements=100, largest=4096)
        graph.declare(Given("x2", Role.ARGUMENT, (RAMP,), written=True))
        graph.declare(Given("layer1", Role.LAYER, ("with_weights(nn.Linear(3, 2), 1, device)",)))
        with pytest.raises(Unsuitable) if saved == "x2" else contextlib.nullcontext():
            graph.add(Line("op.any", f"{RESULT} = layer1({saved})\nx2.add_(1)", ROUNDED))
    assert len(graph.lines) == (saved != "x2")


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


def test_a_failure_that_needs_aliasing_to_change_is_named_after_nothing_else():
    feature, wrong = "graph.aliasing-changes", Outcome(Verdict.WRONG, "values", where="result")
    recipes = [recipe(n, favoured=frozenset(["op.aliased-arguments"])) for n in range(25)]
    moving = [chosen for chosen in recipes if feature in generate(chosen).feature_names]
    assert len(moving) > 1
    for chosen in moving:
        program, apart = generate(chosen), without(chosen, [feature])[1]
        assert apart.source.count(".clone()") > program.source.count(".clone()")
        assert eagerly(apart.source)
        named, others = (blame(p, wrong).split() for p in (program, apart))
        assert feature in named
        assert [any(n.startswith("op.") for n in names) for names in (named, others)] == [
            False,
            True,
        ]


def test_a_default_device_does_not_change_where_values_are_drawn():
    exec("\n".join(HELPERS.values()), helpers := {"torch": torch, "math": math})
    x = torch.ones(3, requires_grad=True)
    with torch.device("meta"):
        (given,) = helpers["backpropagate"](x * 2)
        distinct = helpers["distinct_values"]((3,), 1, "cpu")
    assert sorted(distinct.tolist()) == [-0.125, 0, 0.125]
    assert torch.equal(x.grad, given * 2)
