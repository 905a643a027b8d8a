from dataclasses import replace
from pathlib import Path

import pytest

from corpus import Corpus
from fuzz.campaign.campaign import Campaign
from fuzz.reduce.kept import Kept
from fuzz.search.plan import Plan
from fuzz.search.plugins import probed
from fuzz.triage.confirm import check_file
from generators import Recipe, generate, plugins
from generators.families.graphs.statements import NEED_TORCH
from oracles.case import Case
from oracles.target import SetupError
from oracles.verdict import Stage, Verdict

EXAMPLE = Path(__file__).parents[2] / "examples" / "fused_norm.py"


def plain(text, index=0, *kept):
    recipe = Recipe(1, index, plugins=(text,))
    muted = generate(recipe).feature_names - {"tensors.plugin", *kept}
    return generate(Recipe(1, index, plugins=(text,), muted=muted))


def test_every_program_calls_the_plugin_among_other_features():
    text = plugins.read(EXAMPLE)
    typed = [replace(each, result_shape=("rows", "columns")) for each in plugins.operations(text)]
    registered = (plugins.registering(text, typed),)  # as the eager check of a campaign leaves it
    sample = [generate(Recipe(1, k, muted=NEED_TORCH, plugins=registered)) for k in range(200)]
    assert sum("def rms_norm" in program.source for program in sample) >= 196
    drawn = set().union(*(program.feature_names for program in sample))
    wanted = {"plugin.backward", "plugin.traced-number", "plugin.wrapped", "guards.changed-value"}
    assert wanted | {"layout.transposed"} <= drawn
    assert not any("FUZZ_OPERATIONS" in program.source for program in sample)


def test_the_example_passes_forward_and_backward(any_runner):
    candidates = (plain(plugins.read(EXAMPLE), index, "plugin.backward") for index in range(40))
    program = next(
        p for p in candidates if "backpropagate(*" in p.source and "inductor" in p.options[0]
    )
    outcome = any_runner.run(Case.parse(program.source))
    assert (outcome.verdict, outcome.compiled) == (Verdict.PASS, True), outcome.detail


@pytest.mark.slow
def test_an_operation_that_is_wrong_only_when_compiled_is_caught(any_runner, tmp_path):
    wrong = "weight, eps * 2 if torch.compiler.is_compiling() else eps)"
    text = plugins.read(EXAMPLE).replace("apply(x, weight, eps)", f"apply(x, {wrong}")
    plan = Plan(1, programs=2, focus=("tensors",), plugins=(text,))
    campaign = Campaign(any_runner, Corpus(tmp_path), plan, minimize=False)
    campaign.run()
    (finding,) = [f for f in campaign.findings if f.failure.trigger == {"tensors.plugin"}]
    assert check_file(any_runner, finding.path).verdict is Verdict.WRONG


@pytest.mark.parametrize(
    ("listed", "cause"),
    [
        ("make()", "must be a literal"),
        ("[]", "defines no FUZZ_OPERATIONS"),
        ('[{"launcher": "g(); f", "inputs": []}]', "is not defined or imported"),
        ('[{"launcher": "f"}]', "lacks 'inputs'"),
        ('[{"launcher": "f", "inputs": [{"number": "int"}]}]', "must be a tensor"),
        ('[{"launcher": "f", "inputs": [{"size": [2]}]}]', "'size' is no key"),
        ('[{"launcher": "f", "inputs": [{"shape": [0]}]}]', "sizes from 1"),
        ('[{"launcher": "f", "inputs": [{"shape": [], "dtypes": ["half"]}]}]', "dtypes lists"),
        ("[", "was never closed"),
        ('[{"launcher": "f", "inputs": [["n // 2"]]}]', "can be .0.; list its sizes"),
        ('[{"launcher": "f", "inputs": [["f(n)"]]}]', "may have only names"),
        ('[{"launcher": "f", "inputs": [["n"]], "sizes": {"m": [2]}}]', "has the size 'm'"),
        ('[{"launcher": "f", "inputs": [["n"]], "sizes": {"n": 2}}]', "sizes lists values"),
        ('[{"launcher": "f", "inputs": [{"shape": ["n"], "min": 2, "max": "n"}]}]', "exceed"),
        ('[{"launcher": "f", "inputs": [{"shape": [], "keyword": "a=1, b"}]}]', "not a name"),
        ('[{"launcher": "f", "make_inputs": "g"}]', "the function 'g' is not defined"),
    ],
)
def test_a_bad_plugin_is_named(tmp_path, listed, cause):
    (path := tmp_path / "mine.py").write_text(f"def f(x): ...\nFUZZ_OPERATIONS = {listed}\n")
    with pytest.raises(plugins.InvalidPlugin, match=f"mine.py: .*{cause}"):
        plugins.read(path)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
def test_a_plugin_is_read_like_a_case(tmp_path, encoding):
    text = (
        'def f(x): ...  # größe\nFUZZ_OPERATIONS: list = [{"launcher": "f", "inputs": [["n"]]}]\n'
    )
    (path := tmp_path / "mine.py").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert plugins.read(path) == text
    assert "FUZZ_OPERATIONS" not in plugins.operations(text)[0].source


LOOKUP = """
import torch

def look_up(table, rows, halves, *, mode):
    assert table.shape[1] in (4, 8) and halves.shape == (table.shape[1] // 2,) and mode in "ab"
    table.add_(1)
    return table.index_select(0, rows), None, {"total": halves.sum()}

def make(device):
    rows = torch.randint(3, (5,), device=device)
    return torch.randn(3, 4, device=device), rows, torch.ones(2, device=device, requires_grad=True)

def made(*given):
    return look_up(*given, mode="a")

FUZZ_OPERATIONS = [
    {
        "launcher": "look_up",
        "inputs": [
            ["n", "d"],
            {"shape": ["m"], "dtypes": ["int64"], "min": 0, "max": "n - 1"},
            ["d // 2"],
            {"one_of": ["a", "b"], "keyword": "mode"},
        ],
        "sizes": {"d": [4, 8]},
    },
    {"launcher": "made", "make_inputs": "make"},
]
"""


def eagerly(source):
    exec(source, case := {"__name__": "case"})
    return case["scenario"](lambda function, **options: function, "cpu")


@pytest.fixture(scope="module")
def lookups():
    return [generate(Recipe(1, k, ("tensors",), NEED_TORCH, plugins=(LOOKUP,))) for k in range(60)]


def test_programs_keep_to_bounds_and_sizes_and_take_any_results(lookups):
    for program in lookups:
        assert eagerly(program.source)
    for text in ("mode='a'", "mode='b'", "make(device)", "backpropagate(*", "tree_map_only("):
        assert any(text in program.source for program in lookups)


def test_a_write_to_an_input_is_compared(runner, lookups):
    source = next(
        p.source for p in lookups if "mode='b'" in p.source and "backprop" not in p.source
    )
    source = source.replace(
        "table.add_(1)", "halves.mul_(-1 if torch.compiler.is_compiling() else 1)"
    )
    source = source.replace("halves.sum()", "halves.abs().sum()")
    assert runner.run(Case.parse(source), Stage.DYNAMO).verdict is Verdict.WRONG


def test_the_minimizer_cannot_leave_the_registration(lookups):
    source = next(p.source for p in lookups if "mode='b'" in p.source)
    with pytest.raises(AssertionError):
        eagerly(source.replace(".remainder(", ".sub(100).fmod(-99).add(0 * "))
    kept = Kept(source)
    assert kept.survive_in(source.replace("table.add_(1)", "pass"))
    assert not kept.survive_in(source.replace("if not torch.compiler.is_compiling():", "if False:"))
    assert not kept.survive_in("def scenario(compile, device):\n    look_up(1)\n")
    assert kept.survive_in("def scenario(compile, device):\n    pass\n")


SQUARE = """
import torch

class Square(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        {forward}

    @staticmethod
    def backward(ctx, grad):
        (x,) = ctx.saved_tensors
        {backward}

FUZZ_OPERATIONS = [{{"launcher": "Square.apply", "inputs": [["n", "m"]]}}]
"""


def found_out(runner, forward="return x * x", backward="return 2 * x * grad"):
    warnings = []
    plan = Plan(1, plugins=(SQUARE.format(forward=forward, backward=backward),))
    (operation,) = plugins.operations(probed(runner, plan, warnings.append).plugins[0])
    return operation, "; ".join(warnings)


def test_an_eager_run_finds_what_the_registration_leaves_open(runner):
    operation, warned = found_out(runner)
    assert (operation.result_shape, operation.writes, warned) == (("n", "m"), False, "")
    assert operation.differentiable is not False
    flat = "return x.as_strided(x.shape, (x.shape[1], 1)) ** 2"
    operation, warned = found_out(runner, flat)
    assert operation.inputs[0].contiguous
    assert "needs input 1 to be contiguous" in warned


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ({"backward": "return x.data.mul_(2) * grad"}, "its backward overwrites an input"),
        ({"backward": "return grad.mul_(2 * x)"}, "its backward overwrites the gradient"),
        ({"forward": "return x.data.add_(1) * 2"}, "without ctx.mark_dirty"),
    ],
)
def test_a_broken_rule_of_autograd_is_named_and_the_backward_left_out(runner, parts, cause):
    operation, warned = found_out(runner, **parts)
    assert cause in warned
    assert operation.differentiable is False


def test_an_operation_that_fails_eagerly_stops_the_campaign(runner):
    with pytest.raises(SetupError, match=r"Square\.apply fails in eager mode.*ZeroDivisionError"):
        found_out(runner, "return x * (1 // 0)")
