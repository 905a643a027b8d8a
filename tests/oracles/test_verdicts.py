"""Ordinary model code: gross errors are noticed, and what torch leaves open is no finding."""

import contextlib
from pathlib import Path

import pytest

from fuzz.runner import Runner, Setup
from fuzz.values.symptoms import symptom
from oracles.case import Case
from oracles.target import Device, SetupError, Target
from oracles.verdict import Verdict

CASES = Path(__file__).parents[1] / "cases"
PATCHES = "plant", "exp_is_exp2", "cos_is_sin", "silu_slope", "variance_correction_dropped"


def read(name):
    return Case.read(CASES / "verdicts" / f"{name}.py")


@pytest.fixture(
    scope="module", params=[Device.EMULATED, pytest.param(Device.CUDA, marks=pytest.mark.gpu)]
)
def patched(request):
    """Each patch breaks one operator, or what a case's own `plant` function says."""
    patches = tuple(CASES / "patches" / f"{name}.py" for name in PATCHES)
    with contextlib.ExitStack() as stack:
        try:
            setup = Setup(Target(device=request.param, patches=patches), against="none", jobs=1)
            yield stack.enter_context(Runner(setup))
        except SetupError as error:
            if "no CUDA GPU" not in str(error):
                raise
            pytest.skip("needs a GPU")


@pytest.mark.parametrize(
    ("name", "where"),
    [
        ("masked_softmax", "result[0]"),
        ("softmax_bf16", "result[0]"),
        ("attention_mask_ignored", "result[0]"),
        ("mlp_bf16_zeroed", "result[0]"),
        ("mean_bf16_zeroed", "result[0]"),
        ("cache_buffer_write_lost", "['module'].cache"),
        ("nested_tensor_gradient", "result[1].grad"),
        ("dict_subclass_attribute", "result[0].loss"),
        ("returned_iterator", "result[0].<items>[0]"),
        ("script_asserts_gradient", "gradient of x"),
        ("script_resets_gradient", "gradient of x"),
        ("train_convnet", "output[0]"),
        ("variance", "output[0]"),
    ],
)
def test_a_gross_error_is_wrong(patched, name, where):
    if patched.build.device is Device.CUDA and "script" in name:
        source = read(name).source.replace("randn(4,", "randn(4, device='cuda',")
    elif patched.build.device is Device.CUDA and name == "variance":
        source = read(name).source.replace("(8.0)", "(8.0, device='cuda')")
    else:
        source = read(name).source
    outcome = patched.run(Case.parse(source))
    assert (outcome.verdict, outcome.intended) == (Verdict.WRONG, None), outcome.detail
    assert where in outcome.where
    assert outcome.beyond_default_tolerance


@pytest.mark.parametrize(
    ("name", "unjudged"),
    [
        ("masked_softmax", ()),
        ("softmax_bf16", ()),
        ("attention_mask_ignored", ()),
        ("mlp_bf16_zeroed", ()),
        ("script_resets_gradient", ()),
        ("attention_with_dropout", ()),
        ("large_sparse_result", ()),
        ("script_deep_copy", ()),
        ("script_timed_loop", ()),
        ("script_names_cuda", ()),
        ("sort_ties", ("result[0][1]",)),
        ("cast_out_of_range", ("result[0][0]", "result[0][1]")),
    ],
)
def test_a_correct_compilation_passes(any_runner, name, unjudged):
    outcome = any_runner.run(read(name))
    assert (outcome.verdict, outcome.compiled) == (Verdict.PASS, True), outcome.detail
    assert set(outcome.unjudged) <= set(unjudged)


def test_many_differences_are_wrong_and_few_are_listed(runner):
    outcome = runner.run(read("many_differences"))
    assert (outcome.verdict, len(outcome.differences)) == (Verdict.WRONG, 20)


def test_a_script_that_exits_with_an_error_is_invalid_with_its_message(runner):
    outcome = runner.run(read("script_exits"))
    assert outcome.verdict is Verdict.INVALID
    assert "needs a data file" in outcome.message


def test_a_kernel_in_no_graph_is_named(any_runner):
    hidden = read("kernel_never_compiled")
    traced = Case.parse(hidden.source.replace("@torch.compiler.disable\n", ""))
    outcomes = [any_runner.run(case) for case in (hidden, traced)]
    assert [(o.verdict, o.kernels, o.kernels_in_graphs) for o in outcomes] == [
        (Verdict.PASS, ("k",), ()),
        (Verdict.PASS, ("k",), ("k",)),
    ]
    assert "disable" in outcomes[0].break_reasons[0]
    assert outcomes[1].break_reasons == ()


def test_many_operands_do_not_crowd_the_error_out_of_a_message(runner, make_case):
    header = """
        @torch.compiler.allow_in_graph
        def first(*tensors):
            assert type(tensors[0]) is torch.Tensor, "the real cause"
            return tensors[0] + 1
    """
    assert "the real cause" in runner.run(make_case("return first(*[x] * 20)", header)).message


def test_an_endless_recursion_has_one_signature_wherever_it_stops(runner, make_case):
    header = """
        from torch.utils._pytree import tree_map_only

        def backend(graph, inputs, depth={}):
            if depth:
                return backend(graph, inputs, depth - 1)
            return tree_map_only(int, lambda _: backend(graph, inputs, 0), [1])
    """
    cases = [make_case("return x + 1", header.format(depth), "backend") for depth in range(4)]
    (named,) = {symptom(case, runner.run(case)) for case in cases}
    assert "RecursionError" in named
