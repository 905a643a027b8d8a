import contextlib
import math
import re
from dataclasses import replace

import pytest

from generators.builder import Unsuitable
from generators.tensors.graph import Graph, plain_torch
from generators.tensors.model import RESULT, Given, Line, Role, Traits
from generators.tensors.operators import transforms  # noqa: F401 - registers `cond`
from generators.tensors.rules import EXACT, MOVES, RULES

RAMP = "torch.tensor([[-1.0, 0.0, 1.0], [2.0, 2.0, 5.0]])"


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


@pytest.mark.parametrize(
    "search",
    [
        "torch.searchsorted({}, x1)",
        "torch.bucketize(x1, {}[1])",
        "torch.searchsorted({}.flip(1), x1, sorter=torch.tensor([[2, 1, 0]] * 2))",
    ],
)
def test_a_search_in_an_unsorted_sequence_is_refused(search):
    copy, line = ("x1.clone()", COPIES), (search.format("t1"), SUMS)
    assert graph_of(copy, line).kind == "i"
    with pytest.raises(Unsuitable):
        graph_of(copy, ("t1.neg_()", SUMS), line)


_ROWS = "(torch.arange(96.0) % 5).view(1, 2, 4, 12)"
NOT_ON_CUDA = [
    ('F.pad(x1[..., :1], ({}, 0, 0, 1, 0, 0), mode="replicate")', "-1", "1"),
    ("F.scaled_dot_product_attention(x1[..., {}:][..., :4], x1[..., :4], x1[..., 8:])", "1", "4"),
    ("F.channel_shuffle(x1[..., :{}], 2)", "6", "12"),
    ("F.embedding(torch.tensor([0, 1]), x1[0, 0, :, :{}].requires_grad_())", "0", "2"),
    ("F.embedding_bag(torch.tensor([[0, 1]]), x1[0, 0, :, :{}])", "0", "2"),
    ("torch.igamma(x1.{0}() + 1, x1.{0}() + 2)", "half", "float"),
    ("torch.igammac(x1.{0}() + 1, x1.{0}() + 2)", "bfloat16", "double"),
]


@pytest.mark.parametrize(("code", "refused", "kept"), NOT_ON_CUDA)
def test_a_call_that_cuda_cannot_run_is_refused(code, refused, kept):
    assert graph_of((code.format(kept), ROUNDED), x=_ROWS).count
    with pytest.raises(Unsuitable):
        graph_of((code.format(refused), ROUNDED), x=_ROWS)


@pytest.mark.parametrize("gradient", ["grad", "None"])
def test_no_hook_is_left_without_a_gradient(gradient):
    source = f"""class Second(torch.autograd.Function):
        forward = staticmethod(lambda ctx, one, other: one + other)
        backward = staticmethod(lambda ctx, grad: (grad, {gradient}))"""
    hooked = f"{RESULT} = x1 * 2\n{RESULT}.register_hook(lambda grad: grad + 1)"
    with plain_torch():
        graph = Graph(calls=1, most_elements=100, largest=4096)
        graph.declare(Given("Second", Role.DEFINITION, (source,)))
        for name in ("x1", "x2"):
            graph.declare(Given(name, Role.ARGUMENT, (f"{RAMP}.requires_grad_()",)))
        graph.add(Line("op.any", hooked, SUMS))
        with pytest.raises(Unsuitable) if gradient == "None" else contextlib.nullcontext():
            graph.add(Line("op.any", f"{RESULT} = Second.apply(x2, t1)", SUMS))
    assert len(graph.lines) == 1 + (gradient == "grad")


def test_attention_on_an_empty_tensor_is_never_run():
    with pytest.raises(Unsuitable) as kept:
        graph_of(
            ("F.scaled_dot_product_attention(x1, x1, x1)", ROUNDED), x="torch.ones(1, 0, 2, 4)"
        )
    assert isinstance(kept.value.__cause__, Unsuitable)


def test_a_loop_that_never_ends_is_refused():
    loop = "torch.while_loop(lambda i, v: i < 3, lambda i, v: (i + {}, v * 2), (0, x1))[1]"
    assert graph_of((loop.format(1), SUMS)).bound == 40
    with pytest.raises(Unsuitable):
        graph_of((loop.format(0).replace("v * 2", "-v"), SUMS))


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


def test_nothing_writes_to_what_cond_has_saved():
    code = "torch.cond(x1.sum() > 0, lambda v: v + 1, lambda v: v + 2, (x1,))"
    line = code, RULES["cond"].traits
    assert graph_of(line).bound == 6
    with pytest.raises(Unsuitable):
        graph_of(line, ("x1.add_(1)", SUMS))


def test_a_refused_checkpoint_leaves_no_hook_behind():
    x = "torch.ones(3, requires_grad=True)"
    with pytest.raises(Unsuitable) as kept:
        graph_of(("checkpoint(lambda v: v.view(7), x1, use_reentrant=False)", ROUNDED), x=x)
    assert "invalid for input" in str(kept.value.__cause__)
    assert graph_of(("torch.func.grad(torch.sum)(x1)", ROUNDED), x=x).shape == (3,)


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
