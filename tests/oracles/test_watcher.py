"""The watcher, in this process, on back ends that run AOTAutograd's graphs with a planted fault."""

import copy
import threading
from operator import add

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.aot_autograd import make_boxed_func
from torch.utils.checkpoint import checkpoint

from oracles.watch import call, pieces, redrawing, reference, summary
from oracles.watch.report import Order
from oracles.watch.watcher import Watcher

aten = torch.ops.aten


def backend(operator=None, wrong=None):
    """Calls `wrong(right, *args)` in place of the operator."""

    def compiler(graph, inputs):
        for node in graph.graph.nodes:
            if operator is not None and node.target is operator:
                node.target = lambda *args, **kwargs: wrong(operator(*args, **kwargs), *args)
        graph.recompile()
        return make_boxed_func(graph.forward)

    return aot_autograd(fw_compiler=compiler)


def scaled(operator, factor):
    return backend(operator, lambda right, *_: right * factor)


@pytest.fixture(autouse=True)
def one_thread():
    """Tests run side by side, and threads that wait for each other would take minutes."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture
def watcher(tmp_path):
    torch._dynamo.reset()
    torch.manual_seed(0)
    with (started := Watcher(Order(pieces=str(tmp_path)))).at_work():
        yield started
    torch._dynamo.reset()


def only(watcher):
    (graph,) = watcher.report.graphs
    return graph


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.norm, self.act = nn.Linear(8, 32), nn.BatchNorm1d(32), nn.SiLU()
        self.drop, self.down = nn.Dropout(0.2), nn.Linear(32, 4)

    def forward(self, x):
        return self.down(self.drop(self.act(self.norm(self.up(x)))))


def train(model, steps=4, half=False):
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(steps):
        with torch.autocast("cpu", enabled=half):
            loss = F.cross_entropy(model(torch.randn(16, 8)), torch.randint(4, (16,)))
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()


@pytest.mark.parametrize("half", [False, True])
def test_training_gives_the_same_bits_and_runs_the_same_hooks(half):
    ends = []
    for watcher in (None, Watcher(Order())):
        torch._dynamo.reset()
        torch.manual_seed(0)
        model, hooked = Net(), []
        model.up.weight.register_hook(lambda gradient, to=hooked: to.append(gradient.clone()))
        with watcher.at_work() if watcher else torch.enable_grad():
            train(torch.compile(model, backend="aot_eager"), half=half)
        ends.append([model.state_dict(), hooked, torch.rand(2)])
    torch.testing.assert_close(*ends, rtol=0, atol=0)
    graph = only(watcher)
    assert (graph.calls, graph.checked, graph.checked_backward) == (4, 2, 2)
    assert (graph.failure, graph.unjudged) == (None, [])


@pytest.mark.parametrize("half", [False, True])
@pytest.mark.parametrize(
    ("operator", "where"), [(aten.silu.default, "output"), (aten.silu_backward.default, "gradient")]
)
def test_a_wrong_operator_is_named_with_its_module(watcher, operator, where, half):
    train(torch.compile(Net(), backend=scaled(operator, 1.1)), steps=1, half=half)
    graph = only(watcher)
    assert graph.failure.where.startswith(where)
    assert [(site.module, site.operator) for site in graph.culprits] == [("act", "aten.silu")]


@pytest.mark.parametrize(("factor", "operators"), [(1.0, []), (1.02, ["aten.tanh"])])
def test_a_fault_that_a_deep_models_rounding_would_excuse_is_found(watcher, factor, operators):
    def fn(x, w):
        for _ in range(12):
            x = x + x @ w
        return x + (x / 4).tanh() * 3

    x, w = torch.randn(128, 32).bfloat16(), (torch.randn(32, 32) / 32).bfloat16()
    torch.compile(fn, backend=scaled(aten.tanh.default, factor))(x, w)
    assert [site.operator for site in only(watcher).culprits] == operators


@pytest.mark.parametrize(("factor", "operators"), [(1.0, []), (1.1, ["aten.tanh"])])
def test_a_fault_far_below_eagers_own_error_is_found(watcher, factor, operators):
    def fn(x):
        return (x * 30).sin() + x.tanh() / 20

    torch.compile(fn, backend=scaled(aten.tanh.default, factor))(torch.randn(4096).bfloat16())
    assert [site.operator for site in only(watcher).culprits] == operators
    if failure := only(watcher).failure:  # whose figures are those of the call that is wrong
        first = failure.differences[0]
        assert float(first.compiled) == pytest.approx(factor * float(first.eager), rel=0.02)


@pytest.mark.parametrize(("scales", "trials"), [((1, 30), 0), ((30, 1), 1)])
def test_calls_are_tried_alone_only_if_no_check_was_sharp(watcher, monkeypatch, scales, trials):
    tried = []
    monkeypatch.setattr(pieces, "wrong_call", lambda *given: tried.append(given))
    rounds_otherwise = backend(aten.tanh.default, lambda right, x: right + x.sign() / 512)
    compiled = torch.compile(lambda x: (x * 1.1).sin() + x.tanh() / 20, backend=rounds_otherwise)
    for scale in scales:
        compiled(torch.randn(4096).bfloat16() * scale)
    assert (only(watcher).checked, len(tried)) == (2, trials)


def test_the_arbiter_draws_the_random_numbers_that_eager_mode_does():
    """They depend on the type of the operand, which is widened everywhere else."""
    references = []

    def keeping(graph, inputs):
        references.append(reference.Reference.of(reference.copied(graph)))
        return graph.forward

    x, drawn = torch.randn(4096).bfloat16(), []
    torch.compile(lambda x: torch.rand_like(x.sin()), backend=keeping)(x)
    for function, given in ((references[0].function, x), (references[0].wide(), x.float())):
        torch.manual_seed(0)
        drawn += function(given)
    assert drawn[1].dtype == torch.float32
    assert drawn[1].equal(drawn[0].float())


def test_an_exported_program_that_cannot_be_tried_is_listed():
    class Picks(nn.Module):
        def forward(self, x, index):
            return x[index]

    with (watcher := Watcher(Order(script={"run": None}))).at_work():
        torch.export.export(Picks(), (torch.ones(2), torch.tensor([5])))
    assert "out of bounds" in watcher.report.graphs[-1].unjudged[0]


def test_an_operator_inside_a_checkpoint_is_named(watcher):
    def fn(x):
        return checkpoint(lambda x: x.exp().tanh() * 2, x + 1, use_reentrant=False)

    torch.compile(fn, backend=scaled(aten.tanh.default, 1.01))(torch.randn(9, requires_grad=True))
    assert [site.operator for site in only(watcher).culprits] == ["aten.tanh"]


def drawing_otherwise(compiler):
    def shifted(graph, inputs):
        compiled = compiler(graph, inputs)
        return lambda *given: (torch.rand(1), compiled(*given))[1]

    return shifted


def without_sums(compiler):
    """Drops each sum with zero, as Inductor does, so that its result is the operand itself."""

    def dropping(graph, inputs):
        for node in graph.graph.nodes:
            if node.target is add and node.args[1] == 0:
                node.replace_all_uses_with(node.args[0])
        graph.recompile()
        return compiler(graph, inputs)

    return lambda graph, inputs: dropping(reference.copied(graph), inputs)


def test_an_alias_that_no_caller_sees_is_not_blamed_for_wrong_values(watcher):
    faulty = without_sums(scaled(aten.tanh.default, 1.1))
    torch.compile(lambda x: (x + 0).tanh(), backend=faulty)(torch.randn(8))
    assert [site.operator for site in only(watcher).culprits] == ["aten.tanh"]


@pytest.mark.parametrize(("factor", "operators"), [(1.0, []), (1.1, ["aten.tanh"])])
def test_an_alias_that_no_caller_sees_fails_no_random_graph(watcher, factor, operators):
    def fn(x):
        return (x + 0).tanh() + torch.rand_like(x)

    faulty = drawing_otherwise(without_sums(scaled(aten.tanh.default, factor)))
    torch.compile(fn, backend=faulty)(torch.randn(64))
    graph = only(watcher)
    assert [site.operator for site in graph.culprits] == operators
    assert bool(graph.failure) == bool(operators)


def test_an_alias_that_the_caller_gets_is_named(watcher):
    torch.compile(lambda x: (x.tanh(), x + 0), backend=without_sums(backend()))(torch.randn(8))
    graph = only(watcher)
    assert graph.failure.kind == "aliasing"
    assert [site.operator for site in graph.culprits] == ["aten.add"]


def test_one_wrong_element_among_many_is_found(watcher):
    def wrong(right, *_):
        right[123456] *= 1.5
        return right

    x = torch.rand(1 << 17).bfloat16() + 1
    torch.compile(lambda x: x.sin() * 3, backend=backend(aten.sin.default, wrong))(x)
    assert only(watcher).failure.differences[0].at == (123456,)


@pytest.mark.parametrize(("decay", "fails"), [(1 - 1e-5, False), (1.0, True)])
def test_an_update_is_judged_by_its_own_size(watcher, decay, fails):
    @torch.compile(
        backend=backend(aten.mul.Tensor, lambda right, x, _: (x.double() * decay).float())
    )
    def step(weight):
        weight.mul_(1 - 1e-5).sub_(1e-3)

    step(torch.linspace(1, 2, 8))
    assert bool(only(watcher).failure) == fails


@pytest.mark.parametrize("foreach", [False, True])
def test_a_compiled_optimizer_is_checked_and_steps_once(watcher, foreach):
    weights = [nn.Parameter(torch.ones(4)) for _ in range(2)]
    for weight, compile in zip(weights, (lambda f, backend: f, torch.compile), strict=True):
        weight.grad = torch.full((4,), 0.1)
        compile(torch.optim.AdamW([weight], foreach=foreach).step, backend="aot_eager")()
    torch.testing.assert_close(*weights)
    assert (only(watcher).checked, only(watcher).failure) == (1, None)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_another_rounding_passes(watcher, dtype):
    exact = backend(aten.mm.default, lambda right, a, b: (a.double() @ b.double()).to(right))
    a, b = (torch.randn(64, 64, dtype=dtype, requires_grad=True) for _ in range(2))
    torch.compile(lambda a, b: ((a @ b).relu() @ b).sum(), backend=exact)(a, b).backward()
    graph = only(watcher)
    assert (graph.checked_backward, graph.failure, graph.unjudged) == (1, None, [])


@pytest.mark.parametrize(("values", "fails"), [([1.0, 1.0, 0.0], False), ([1.0, 2.0, 0.0], True)])
def test_the_index_of_a_tie_is_left_open_and_no_other(watcher, values, fails):
    other = backend(aten.topk.default, lambda right, *_: (right[0], 1 - right[1]))
    torch.compile(lambda x: x.topk(1), backend=other)(torch.tensor(values))
    assert bool(only(watcher).failure) == fails


def test_a_write_to_a_weight_that_eager_leaves_alone_is_found(watcher):
    layer = nn.Linear(4, 4)
    scribbling = backend(aten.t.default, lambda right, weight: weight.data.add_(1).t())
    torch.compile(layer, backend=scribbling)(torch.ones(2, 4))
    assert only(watcher).failure.where == "input weight"


def test_a_write_that_was_not_foreseen_is_no_finding_and_is_not_repeated(watcher, monkeypatch):
    monkeypatch.setattr(reference, "_written_memory", lambda graph: set())
    weight = nn.Parameter(torch.zeros(2), requires_grad=False)
    f = torch.compile(lambda weight: weight.add_(1), backend="aot_eager")
    f(weight), f(weight)
    assert (weight.tolist(), only(watcher).checked, only(watcher).failure) == ([2, 2], 1, None)


def test_a_backward_pass_that_overwrites_an_input_is_found(watcher):
    scribbling = backend(aten.cos.default, lambda right, x: (x.data.zero_(), right)[1])
    x = torch.ones(3, requires_grad=True)
    torch.compile(lambda x: x.sin(), backend=scribbling)(x).sum().backward()
    assert only(watcher).failure.differences[0].compiled == "overwritten"


@pytest.mark.parametrize("factor", [1.0, 1.01])
@pytest.mark.parametrize(
    "use",
    [
        "sum(y.sum() for y in f(a, b)).backward()",
        "torch.autograd.grad(f(a, b)[1].sum(), a)",
        "f(a * 2, b)[1].sum().backward(inputs=[a])",
        "checkpoint(f, a, b, use_reentrant=False)[1].sum().backward()",
        "checkpoint(f, a, b, use_reentrant=True)[1].sum().backward()",
    ],
)
def test_gradients_are_read_however_they_are_asked_for(watcher, use, factor):
    def fn(a, b):
        hidden = a * b
        return hidden, hidden.tanh(), hidden.view(-1, 1)

    names = {name: torch.randn(4, requires_grad=True) for name in "ab"}
    f = torch.compile(fn, backend=scaled(aten.tanh_backward.default, factor))
    eval(use, {"f": f, "torch": torch, "checkpoint": checkpoint, **names})
    graphs = watcher.report.graphs
    assert sum(graph.checked_backward for graph in graphs) == 1
    assert [graph.unjudged for graph in graphs if graph.unjudged] == []
    assert any(graph.failure for graph in graphs) == (factor != 1)


@pytest.mark.parametrize("factor", [1.0, 1.01])
def test_a_backward_pass_within_compiled_code_is_checked_and_adds_no_graph(watcher, factor):
    @torch.compile(backend=scaled(aten.tanh_backward.default, factor))
    def step(x):
        x.tanh().sum().backward()

    step(torch.randn(4, requires_grad=True))
    assert (only(watcher).checked_backward, bool(only(watcher).failure)) == (1, factor != 1)


def test_compiled_autograd_meets_no_hook_that_breaks_its_graph(watcher):
    x = torch.randn(4, requires_grad=True)
    loss = torch.compile(lambda x: x.tanh().sum(), backend="aot_eager")(x)
    whole = torch.compile(backend="aot_eager", fullgraph=True)
    with torch._dynamo.compiled_autograd._enable(whole):
        loss.backward()
    torch.testing.assert_close(x.grad, 1 - x.tanh() ** 2)
    assert [bool(graph.unjudged) for graph in watcher.report.graphs] == [False, True]


def test_a_server_in_inference_mode_is_checked(watcher):
    model = torch.compile(Net().eval(), backend=scaled(aten.silu.default, 1.1))
    with torch.inference_mode():
        model(torch.randn(4, 8))
    assert [site.operator for site in only(watcher).culprits] == ["aten.silu"]


def test_a_back_end_with_many_autograd_nodes_passes(watcher):
    def fn(x, w):
        hidden = (x * w).sin()
        return hidden, (hidden * w).sum()

    w, x = torch.randn(4, requires_grad=True), torch.randn(4)
    hidden, loss = torch.compile(fn, backend=lambda graph, _: graph)(x, w)
    (hidden.sum() * 3 + loss).backward()
    graph = only(watcher)
    assert (graph.checked_backward, graph.failure, graph.unjudged) == (1, None, [])


@pytest.mark.parametrize("used_elsewhere", [False, True])
def test_zeros_count_only_where_a_leaf_would_have_no_gradient(watcher, used_elsewhere):
    a, b = (torch.ones(2, requires_grad=True) for _ in range(2))
    first, _ = torch.compile(lambda a, b: (a.sin(), b.sin()), backend="aot_eager")(a, b)
    (first.sum() + (b.sum() if used_elsewhere else 0)).backward()
    has_zeros = b.grad is not None and not b.grad.any()
    assert (only(watcher).failure is not None) == has_zeros


@pytest.mark.parametrize(("factor", "fails"), [(1, False), (2, True)])
def test_numbers_that_a_back_end_draws_its_own_way_go_by_their_spread(watcher, factor, fails):
    other = backend(aten.randn_like.default, lambda right, x: torch.randn_like(x) * factor)
    torch.compile(lambda x: x + torch.randn_like(x), backend=other)(torch.zeros(4096))
    assert (getattr(only(watcher).failure, "kind", None) == "distribution") == fails
    assert only(watcher).unjudged


@pytest.mark.parametrize(("factor", "operators"), [(1.0, []), (1.1, ["aten.tanh"])])
def test_a_mask_that_only_gradients_show_may_be_another(watcher, factor, operators):
    def adapted(x, zeros):
        return x.tanh() + F.dropout(x, 0.5) @ zeros

    x, zeros = torch.randn(16, 8, requires_grad=True), torch.zeros(8, 8, requires_grad=True)
    faulty = drawing_otherwise(scaled(aten.tanh_backward.default, factor))
    torch.compile(adapted, backend=faulty)(x, zeros).sum().backward()
    graph = only(watcher)
    assert [site.operator for site in graph.culprits] == operators
    assert (bool(graph.failure), bool(graph.unjudged)) == (bool(operators), not operators)


@pytest.mark.parametrize("factor", [1.0, 1.1])
@pytest.mark.parametrize("operator", [aten.tanh.default, aten.tanh_backward.default])
@pytest.mark.parametrize("beside", ["tanh", "sin"], ids=["alone", "fused"])
def test_a_back_end_s_own_masks_excuse_no_other_call(factor, operator, beside):
    """The watcher is that of `check`, which saves no pieces."""

    def adapted(x, zeros):
        return x.sin().tanh() + F.dropout(x, 0.5) @ zeros

    def fusing(graph, inputs):
        fused = any(node.target == beside for node in graph.graph.nodes)
        return scaled(operator, factor if fused else 1.0)(graph, inputs)

    torch._dynamo.reset()
    torch.manual_seed(0)
    x, zeros = torch.randn(16, 8, requires_grad=True), torch.zeros(8, 8, requires_grad=True)
    with (watcher := Watcher(Order())).at_work():
        torch.compile(adapted, backend=drawing_otherwise(fusing))(x, zeros).sum().backward()
    assert bool(only(watcher).failure) == (factor != 1)


def test_a_mask_that_the_results_show_must_be_that_of_the_gradients(watcher):
    def fn(x):
        return F.dropout(F.dropout(x, 0.5), 0.5, training=False)

    faulty = backend(aten.native_dropout_backward.default, lambda right, *_: right.flip(0))
    torch.compile(fn, backend=faulty)(torch.randn(64, requires_grad=True)).sum().backward()
    assert only(watcher).failure.where.startswith("gradient")


def test_a_call_that_is_wrong_alone_spares_the_search_for_a_hidden_mask(watcher, monkeypatch):
    searched = []
    monkeypatch.setattr(redrawing, "may_hide_a_draw", lambda *given: searched.append(given))
    train(torch.compile(Net(), backend=scaled(aten.silu_backward.default, 1.1)), steps=1)
    assert [site.operator for site in only(watcher).culprits] == ["aten.silu"]
    assert not searched


def test_a_fault_of_two_calls_in_a_random_graph_has_each_kind_of_call_tried_once(watcher):
    compiled = []

    def fusing(graph, inputs):
        compiled.append([node.target for node in graph.graph.nodes if node.op.startswith("call")])
        return scaled(aten.tanh.default, 1.1 if "sin" in compiled[-1] else 1.0)(graph, inputs)

    def fn(x):
        return x.exp().sin().tanh() + F.dropout(x, 0.5)

    torch.compile(fn, backend=fusing)(torch.randn(16, 8))
    assert [site.operator for site in only(watcher).culprits] == ["aten.sin", "aten.tanh"]
    assert compiled.count(["exp"]) == 1


def test_a_lost_memory_format_is_said_and_hides_no_wrong_value(watcher):
    for error in (0, 1):
        turned = backend(aten.sin.default, lambda y, _, error=error: y.t().contiguous().t() + error)
        torch.compile(lambda x: x.sin(), backend=turned)(torch.ones(3, 4))
    right, wrong = watcher.report.graphs
    assert (right.lost_formats, right.failure, wrong.failure.kind) == (
        ["output[0]"],
        None,
        "values",
    )


def test_a_check_that_runs_out_of_memory_leaves_the_job_alone(watcher, monkeypatch):
    def exhausted(*args):
        raise torch.OutOfMemoryError("CUDA out of memory")

    monkeypatch.setattr(call.Call, "eager_forward", exhausted)
    assert torch.compile(lambda x: x + 1, backend="aot_eager")(torch.ones(1)).item() == 2
    assert (only(watcher).checked, only(watcher).unjudged) == (0, ["a check ran out of memory"])


def test_a_graph_with_a_collective_is_never_run_again(watcher, tmp_path):
    distributed = torch.distributed
    store = distributed.FileStore(str(tmp_path / "store"), 1)
    distributed.init_process_group("gloo", store=store, rank=0, world_size=1)
    try:
        fn = lambda x: (distributed.all_reduce(x), x + 1)[1]  # noqa: E731
        torch.compile(fn, backend="aot_eager")(torch.ones(2))
    finally:
        distributed.destroy_process_group()
    assert (only(watcher).checked, "collective" in only(watcher).unjudged[0]) == (0, True)


def test_it_says_where_graphs_broke_and_which_module_was_in_none(watcher):
    model = Net()
    model.down = torch.compiler.disable(model.down)
    torch.compile(model, backend="aot_eager")(torch.randn(4, 8))
    watcher.save()
    said = "\n".join(summary.lines([watcher.report]))
    assert f"graph break at test_watcher.py:{Net.forward.__code__.co_firstlineno + 1}:" in said
    assert "so eager or unused: down" in said


def test_a_call_in_another_thread_and_a_copy_of_the_model_are_checked(watcher):
    model = copy.deepcopy(torch.compile(Net(), backend=scaled(aten.silu.default, 1.1)))
    (thread := threading.Thread(target=model, args=(torch.randn(4, 8),))).start()
    thread.join()
    assert only(watcher).failure.verdict == "wrong"


@pytest.mark.parametrize(
    ("order", "checked"),
    [
        (Order(), [1, 2, 25, 125]),
        (Order.asked(3, None, ""), [1, 2, 3]),
        (Order.asked(1, 100, ""), [1, 100, 200]),
    ],
)
def test_later_calls_are_checked_at_growing_intervals(order, checked):
    calls = []
    for number in range(1, 300):
        calls += [number] * order.checks(number, len(calls), 0)
    assert calls == checked


def test_a_new_size_is_checked_whenever_it_comes(watcher):
    wrong = backend(aten.sin.default, lambda right, x: right + (len(x) == 7))
    f = torch.compile(lambda x: x.sin(), backend=wrong, dynamic=True)
    for size in [4] * 9 + [7]:
        f(torch.ones(size))
    assert only(watcher).failure.message.startswith("call 10 ")
