from pathlib import Path

import pytest

from oracles.case import Case
from oracles.verdict import Verdict

CASES = Path(__file__).parents[1] / "cases"


@pytest.mark.parametrize("path", sorted((CASES / "control").glob("*.py")), ids=lambda p: p.stem)
def test_controls_pass(runner, path):
    assert runner.run(Case.read(path)).verdict is Verdict.PASS


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("hook_added_later", "module-hooks-unguarded"),
        ("lru_cache_bypassed", "lru-cache-traced-through"),
        ("parameters_become_aliased", "parameter-aliasing-unguarded"),
    ],
)
def test_a_documented_difference_is_labelled(runner, name, label):
    outcome = runner.run(Case.read(CASES / "intended" / f"{name}.py"))
    assert (outcome.verdict, outcome.intended) == (Verdict.WRONG, label)


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("defaults_rebound", "function-defaults-unguarded"),
        ("dict_tensor_data_swapped", "dict-tensors-unguarded"),
    ],
)
def test_a_difference_of_older_versions_is_labelled_where_it_shows(runner, name, label):
    outcome = runner.run(Case.read(CASES / "intended" / f"{name}.py"))
    assert (outcome.verdict, outcome.intended) in [(Verdict.WRONG, label), (Verdict.PASS, None)]


def test_a_skipped_guard_is_labelled_past_dynamo_and_under_fullgraph(runner, make_case):
    header = """
        act = torch.nn.Identity()

        def twice(f, x):
            f(x)
            act.register_forward_hook(lambda module, args, result: result * 0)
            return f(x)
    """
    case = make_case("return act(x) + 1", header, '"aot_eager"', "twice(f, x)", ", fullgraph=True")
    assert runner.run(case).intended == "module-hooks-unguarded"


def test_wider_precision_does_not_excuse_a_nan(any_runner):
    outcome = any_runner.run(Case.read(CASES / "amax_gradient_in_half.py"))
    assert outcome.intended is None
    assert outcome.verdict is Verdict.PASS or "compiled nan" in outcome.message


def test_a_real_bug_beside_a_documented_difference_is_not_labelled(runner):
    source = (CASES / "intended" / "hook_added_later.py").read_text()
    outcome = runner.run(
        Case.parse(source.replace("act(x),", "act(x) + torch.compiler.is_compiling(),"))
    )
    assert (outcome.verdict, outcome.intended) == (Verdict.WRONG, None)


def test_only_an_exception_that_eager_raises_too_is_the_users_own(runner, make_case):
    header = """
        def attempt(f, x):
            try:
                return f(x)
            except KeyError:
                return "raised"
    """
    given = {"result": "attempt(f, x)", "options": ", fullgraph=True"}
    own = runner.run(make_case("raise KeyError", header, **given))
    made_up = runner.run(make_case("if compiling:\n    raise KeyError", header, **given))
    assert (own.verdict, own.intended) == (Verdict.GRAPH_BREAK, "exception-under-fullgraph")
    assert (made_up.verdict, made_up.intended) == (Verdict.GRAPH_BREAK, None)


@pytest.mark.parametrize(
    ("body", "label"),
    [
        ("y = x * weight\nx.add_(1)\nreturn {'y': y}", "backward-traced-ahead"),
        ("return (x * weight) // 2", "backward-traced-ahead"),
        ("return Box((x * weight) // 2)", "backward-traced-ahead"),
        ("y = x * weight\nif compiling:\n    x.add_(1)\nreturn y", None),
        ("y = x * weight\nif compiling:\n    x.add_(1)\nreturn y if compiling else y // 2", None),
    ],
)
def test_an_error_that_eagers_backward_would_raise_is_the_users_own(
    any_runner, make_case, body, label
):
    header = """
        weight = torch.tensor(2.0, requires_grad=True)

        class Box:
            def __init__(self, held):
                self.held = held
    """
    outcome = any_runner.run(make_case(body, header, '"aot_eager"'))
    assert (outcome.verdict, outcome.intended) == (Verdict.CRASH, label), outcome.message


def test_a_script_whose_backward_would_raise_is_labelled(runner):
    source = """import torch
net = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.Sigmoid(), torch.nn.ReLU(inplace=True))
torch.compile(net, backend="aot_eager")(torch.ones(2))
"""
    assert runner.run(Case.parse(source)).intended == "backward-traced-ahead"


def test_a_branch_on_a_captured_number_is_the_users_own(runner, make_case):
    header = "torch._dynamo.config.capture_scalar_outputs = True"
    case = make_case("return x if x.sum().item() > 3 else -x", header, options=", fullgraph=True")
    assert runner.run(case).intended == "data-dependent-branch"


@pytest.mark.parametrize(
    "call", ["torch.nn.functional.dropout(x, number / 20)", "x.roll(number - 9).sum(number - 10)"]
)
def test_a_branch_inside_torch_is_not_the_users_own(runner, make_case, call):
    header = "torch._dynamo.config.capture_scalar_outputs = True"
    body = f"number = x.long().sum().item()\nreturn {call}"
    outcome = runner.run(make_case(body, header, options=", fullgraph=True"))
    assert (outcome.verdict.differs, outcome.intended) == (True, None)


@pytest.mark.gpu
def test_a_result_of_a_cuda_graph_lasts_only_until_the_next_call(gpu_runner, make_case):
    given = {"backend": '"inductor"', "options": ', mode="reduce-overhead"'}
    kept = gpu_runner.run(make_case("return x + 1", result="[f(x) for _ in range(4)]", **given))
    cloned = make_case("return x + 1", result="[f(x).clone() for _ in range(4)]", **given)
    assert (kept.verdict, kept.intended) == (Verdict.CRASH, "cuda-graph-output-reused")
    assert gpu_runner.run(cloned).verdict is Verdict.PASS


def test_a_graph_that_raises_for_want_of_a_documented_guard_is_labelled(runner, make_case):
    header = """
        act = torch.nn.Identity()

        def twice(f, x):
            f(x)
            act.register_forward_hook(lambda module, args, result: result * 0)
            return f(x * 9)
    """
    body = "return x.index_select(0, act(x).long() - 1 + (x > 8))"
    outcome = runner.run(make_case(body, header, result="twice(f, x)"))
    assert (outcome.verdict, outcome.intended) == (Verdict.CRASH, "module-hooks-unguarded")


@pytest.mark.parametrize(
    ("write", "label"),
    [("as_strided((1,), (1,)).add_(1)", "write-through-as-strided"), ("fill_diagonal_(0)", None)],
)
def test_only_the_cases_own_as_strided_is_refused_by_design(runner, make_case, write, label):
    outcome = runner.run(make_case(f"x.view(2, 2).{write}\nreturn x + 1", backend='"aot_eager"'))
    assert (outcome.verdict, outcome.intended) == (Verdict.CRASH, label)


def test_a_refusal_to_keep_donated_buffers_is_labelled(runner, make_case):
    header = """
        def twice(f, x):
            x = x.float().requires_grad_()
            for keep in (False, True):
                f(x).backward(retain_graph=keep)
    """
    case = make_case(
        "return x.relu().sum()", header, '"aot_eager"', "twice(f, x)", ", dynamic=True"
    )
    assert runner.run(case).intended == "saved-buffers-donated"


@pytest.mark.parametrize(
    ("fake", "label"),
    [("", "custom-operator-needs-fake"), ("twice.register_fake(lambda v: v[9])", None)],
)
def test_only_the_lack_of_a_fake_is_labelled(runner, make_case, fake, label):
    header = f"""
        @torch.library.custom_op("case::twice", mutates_args=())
        def twice(v: torch.Tensor) -> torch.Tensor:
            return v * 2
        {fake}
    """
    outcome = runner.run(make_case("return twice(x)", header))
    assert (outcome.verdict, outcome.intended) == (Verdict.CRASH, label)


@pytest.mark.parametrize(
    ("body", "label"),
    [
        ("x.data = x.data * 2\nx.add_(1)\nreturn x * W", "data-assigned-and-written"),
        ("y = x * 2\nold = y[0]\ny.set_(x)\nreturn old.neg_()", "data-assigned-and-written"),
    ],
)
def test_a_deliberate_refusal_of_aotautograd_is_labelled(runner, make_case, body, label):
    header = "W, ENDS = torch.ones((), requires_grad=True), torch.tensor([0, 1, 4])"
    header += "\nJAGGED = torch.nested.nested_tensor_from_jagged"
    assert runner.run(make_case(body, header, '"aot_eager"')).intended == label


@pytest.mark.parametrize(
    ("member", "label"),
    [
        ("pass", "subclass-gradient-type"),
        ("def __coerce_same_metadata_as_tangent__(self, *_): return self.as_subclass(Plain)", None),
    ],
)
def test_the_refusal_of_a_gradients_subclass_is_labelled(runner, make_case, member, label):
    header = f"Plain = torch.Tensor\nclass Tagged(Plain):\n    {member}"
    result = "f(x.requires_grad_()).backward(x.detach().as_subclass(Tagged)), x.grad.tolist()"
    outcome = runner.run(make_case("return x * 2", header, '"aot_eager"', result))
    assert (outcome.intended, outcome.verdict is Verdict.PASS) == (label, label is None)


def test_an_error_of_the_real_backward_pass_is_not_taken_for_one_traced_ahead(runner, make_case):
    """One graph has one backward node, so the first result's pass goes on into a spent graph."""
    body = "return x * W, USED * 2"
    header = "W = torch.ones((), requires_grad=True)\n(USED := W.exp()).backward()"
    result = "f(x)[0].sum().backward(), W.grad"
    outcome = runner.run(make_case(body, header, '"aot_eager"', result))
    assert "a second time" in outcome.message
    assert (outcome.verdict, outcome.intended) == (Verdict.CRASH, None)


def test_what_compiled_autograd_lacks_is_a_bug(runner, make_case):
    header = """
        torch._dynamo.config.compiled_autograd = True
        Z = torch.ones(2, dtype=torch.complex64, requires_grad=True) * 2
        torch.view_as_real(Z).mul_(2)
        LOSS = Z.abs().sum()
    """
    outcome = runner.run(make_case("LOSS.backward()\nreturn x + 1", header))
    assert (outcome.verdict, outcome.intended) == (Verdict.CRASH, None)


def test_a_refusal_that_asks_for_an_issue_is_a_bug(runner, make_case):
    header = """
        JAGGED = torch.nested.nested_tensor_from_jagged(torch.ones(4), torch.tensor([0, 1, 4]))
        TAIL = (WHOLE := torch.ones(3))[1:]
    """
    case = make_case("WHOLE.add_(1)\nreturn TAIL * 2, JAGGED * 2", header, '"aot_eager"')
    outcome = runner.run(case)
    assert (outcome.verdict, outcome.intended) == (Verdict.CRASH, None)


@pytest.mark.parametrize(
    ("header", "label"),
    [
        ("", "recompile-limit"),
        ("torch._dynamo.config.recompile_limit = 2", "recompile-limit"),
        ("torch._dynamo.config.recompile_limit = 64\nIGNORED = True", None),
    ],
)
def test_the_recompile_limit_is_labelled_only_if_the_cases_own_was_reached(
    runner, make_case, header, label
):
    header += """
S = []
def many(f, x):
    ignored = "IGNORED" in globals() and hasattr(f, "_torchdynamo_orig_callable")
    with torch._dynamo.config.patch({"recompile_limit": 8} if ignored else {}):
        return [(S.append(0), f(x)) for _ in range(12)]
"""
    case = make_case("return x + len(S)", header, result="many(f, x)", options=", fullgraph=True")
    outcome = runner.run(case)
    assert (outcome.verdict.differs, outcome.intended) == (True, label)


def test_a_fake_that_the_compiler_ignores_is_not_the_users_fault(runner, make_case):
    header = """
        @torch.library.custom_op("case::twice", mutates_args=())
        def twice(v: torch.Tensor) -> torch.Tensor:
            return v * 2
        twice.register_fake(torch.empty_like)
        twice._abstract_fn = None
    """
    outcome = runner.run(make_case("return twice(x)", header))
    assert "no fake impl" in outcome.message
    assert outcome.intended is None
