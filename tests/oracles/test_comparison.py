import pytest

from fuzz.triage.confirm import judge
from oracles.case import Case
from oracles.verdict import Stage, Verdict

DIFFERENCES = [
    ("values", "x + 1 if compiling else x"),
    ("values", "(x / 3).double() if compiling else x.double() / 3"),
    ("values", "x * (float('nan') if compiling else float('inf'))"),
    ("values", "x.long() * 2**55 + compiling"),
    ("values", "(x + 1, [{'k': 2.0 + compiling}])"),
    ("zero sign", "x * (-0.0 if compiling else 0.0)"),
    ("dtype", "x.double() if compiling else x + 0"),
    ("shape", "x[None] + 1 if compiling else x + 1"),
    ("device", "x.to('meta') if compiling else x + 1"),
    ("requires_grad", "x * torch.ones((), requires_grad=False) if compiling else x * W"),
    ("type", "(x + 1, 1.0 if compiling else 1)"),
    ("type", "[x + 1] if compiling else (x + 1,)"),
    ("zeros for None", "(x + 1, x * 0 if compiling else None)"),
    ("type", "(x + 1, x * 0 + (x > 2) if compiling else None)"),
    ("values", "(x * 0 if compiling else None, x + compiling)"),
    ("value", "(x + 1, 'b' if compiling else 'a')"),
    ("contents", "{'a': x + 1, 'b': 2} if compiling else {'b': 2, 'a': x + 1}"),
    ("aliasing", "(y := x + 1, y[:] if compiling else y.clone())"),
    ("aliasing", "((y := x + 1)[1::2], y[2:] if compiling else y[2:].clone())"),
    ("aliasing", "((y := x + 1)[2], (y.clone() if compiling else y).view(torch.int16)[5:])"),
]


@pytest.mark.parametrize(("kind", "expression"), DIFFERENCES)
def test_a_difference_is_named(runner, make_case, kind, expression):
    outcome = runner.run(
        make_case(f"return {expression}", "W = torch.ones((), requires_grad=True)")
    )
    assert (outcome.verdict, outcome.kind) == (Verdict.WRONG, kind)


@pytest.mark.parametrize("parts", ["y[:2], y[2:]", "y[::2], y[1::2]", "y.view(2, 2).unbind(1)"])
def test_separate_parts_of_one_buffer_are_no_aliases(runner, make_case, parts):
    body = f"y = x + 1\nparts = {parts}\nreturn [p if compiling else p.clone() for p in parts]"
    assert runner.run(make_case(body)).verdict is Verdict.PASS


@pytest.mark.parametrize(
    ("where", "body", "result"),
    [
        ("result[1]", "x.add_(compiling)", "[f(x), x]"),
        ("result[1]", "return x[:] if compiling else x.clone()", "[x, f(x)]"),
        ("global LOG", "LOG.extend([1] * compiling)\nreturn x + 1", "f(x)"),
        ("ambient['grad mode']", "torch.set_grad_enabled(not compiling)\nreturn x + 1", "f(x)"),
        (
            "result[1].grad",
            "return x + (x - x.detach()) * compiling",
            "[f(x.requires_grad_()).sum().backward(), x]",
        ),
    ],
)
def test_effects_beside_the_result_are_compared(runner, make_case, where, body, result):
    outcome = runner.run(make_case(body, "LOG = []", result=result))
    assert (outcome.verdict, outcome.where) == (Verdict.WRONG, where)


@pytest.mark.parametrize(
    "make",
    [
        "def make():\n    try:\n        yield\n    finally:\n        LOG.append(1)",
        "class make:\n    def __next__(self): ...\n    def __del__(self):\n        LOG.append(1)",
    ],
)
@pytest.mark.parametrize("beside", [False, True])
def test_the_garbage_of_tracing_does_not_delay_the_callers_finalizers(
    runner, make_case, tmp_path, make, beside
):
    (tmp_path / "neighbour.py").write_text(definitions := f"LOG = []\n{make}")
    header = f"""
{"from neighbour import LOG, make" if beside else definitions}

class Failure(Exception):
    pass

def fail():
    raise Failure(3, 4)

def caller(f, x):
    held = make()
    next(held)
    return f(x)
"""
    body = "try:\n    fail()\nexcept Failure:\n    pass\nreturn x + 1, (n for n in (1, 2))"
    source = make_case(body, header, result="[caller(f, x)[0], len(LOG)]").source
    outcome = runner.run(Case.parse(source, tmp_path / "case.py" if beside else None))
    assert outcome.verdict is Verdict.PASS, outcome.detail


def test_an_objects_state_is_read_past_its_properties(runner, make_case):
    header = """
        class Box:
            level = property(lambda self: 1 / 0)

        def boxed(level):
            vars(box := Box()).update(level=level)
            return box
    """
    outcome = runner.run(make_case("return x + compiling", header, result="boxed(f(x))"))
    assert (outcome.verdict, outcome.where) == (Verdict.WRONG, "result.level")


def test_exception_types_are_compared(runner, make_case):
    header = """
        def caught(f, x):
            try:
                f(x)
            except Exception as error:
                return error
    """
    backend = "lambda graph, inputs: lambda x: {}[0]"
    outcome = runner.run(
        make_case("return (x + 1)[torch.tensor([9])]", header, backend, "caught(f, x)")
    )
    assert outcome.message == "result (type): eager IndexError, compiled KeyError"


@pytest.mark.parametrize(
    "expression",
    [
        "(x / 3).flip(0).sum() if compiling else (x / 3).sum()",
        "(x / 3 + 1000 - 1000) if not compiling else x / 3",
        "((x.half() / 3 + 200) - 200) * 8",
        "(x * 3 * (1 / 3 + 2**-25) if compiling else x * 3 / 3) - x",
        "(x.repeat(3)[:7] * 0 + 1).mean() - 1",
        "(x - 2.0).log()",
        "(-(x - 1)).relu()",
        "(t := torch.nn.functional.layer_norm(x, (4,), eps=0.25)) - t",
        "torch.nn.functional.gelu(x * -3.25)",
        "torch.ops.aten.gelu_backward(x, x * -5)",
        "torch.nn.functional.layer_norm(x.new_tensor([1, 2**-12, -1]), (3,))[1]",
        "torch.add(x[:1], 1 / 3, alpha=-3)",
        "torch.lerp(x[:1], x[:1] - 3, 1 / 3)",
        "(x * 2**-12).erf() + compiling * 2**-24",
        "x * 0 if compiling else (-x - 90).exp()",
        "(x[:1] - 1).logsumexp(0) + compiling * 2**-23",
        "(t := x[:1].repeat(99) * 2**-12) - t.tanh() - compiling * 2**-35",
        "torch.add(t := x.double() - 1.5 + 2**-35, t, alpha=2**-34 - 1)",
        "(t := x.double() + 2**-35) * t - x * x + compiling * 2**-70",
    ],
)
def test_reordered_rounding_is_no_finding(any_runner, make_case, expression):
    outcome = any_runner.run(make_case(f"return {expression}", backend='"inductor"'))
    assert (outcome.verdict, outcome.compiled) == (Verdict.PASS, True), outcome.message


@pytest.mark.parametrize(
    ("factor", "rest", "verdict"),
    [
        ("0.1", "t - t", Verdict.PASS),
        ("0.1", "t + -t", Verdict.PASS),
        ("0.1", "(t - t).square()", Verdict.PASS),
        ("0.1", "t.sub_(t)", Verdict.PASS),
        ("3 * (1 / 3)", "t - x", Verdict.PASS),
        ("0.5", "t - t", Verdict.WRONG),
    ],
)
def test_a_rounded_product_need_not_cancel(any_runner, make_case, factor, rest, verdict):
    """Stands in for a fused multiply-add, which leaves the product's rounding error."""
    left_over = "(x * 2**-29)" + ".square()" * ("square" in rest)
    body = f"t = x * {factor}\nreturn {left_over} if compiling else {rest}"
    assert any_runner.run(make_case(body, backend='"aot_eager"')).verdict is verdict


@pytest.mark.parametrize(
    ("eager", "compiled"),
    [
        ("F.gelu(-x)", "F.gelu(-x, approximate='tanh')"),
        ("F.layer_norm(x, (4,))", "F.layer_norm(x, (4,), eps=1e-3)"),
        ("(x + 5000).var()", "((x + 5000).square().mean() - (x + 5000).mean() ** 2) * 4 / 3"),
        ("x.double() + 2**-35", "(x + 2**-35).double()"),
        ("x.double() - 0.1", "x.double() - torch.tensor(0.1).double()"),
    ],
)
def test_another_formula_is_more_than_rounding(any_runner, make_case, eager, compiled):
    body, header = f"return {compiled} if compiling else {eager}", "import torch.nn.functional as F"
    assert any_runner.run(make_case(body, header, '"aot_eager"')).verdict is Verdict.WRONG


WRAPPER = """
    class Wrapper(torch.Tensor):
        def __new__(cls, inner):
            made = torch.Tensor._make_wrapper_subclass(cls, inner.shape, device=inner.device)
            made.inner = inner
            return made

        @classmethod
        def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
            return cls(func(args[0].inner, *args[1:]))
"""


@pytest.mark.parametrize(
    "aside",
    [
        "torch.func.jvp(lambda v: v * 2, (x,), (x,))",
        "torch.func.vmap(lambda v: v * 2)(x)",
        "(Wrapper(x) / 3).inner",
        "torch.nn.Parameter(x).data",
    ],
)
def test_rounding_is_measured_past_unusual_tensors(any_runner, make_case, aside):
    body = "return x / 3 if compiling else x / 3 + 1000 - 1000"
    outcome = any_runner.run(make_case(body, WRAPPER, '"aot_eager"', f"{aside}, f(x)"))
    assert outcome.verdict is Verdict.PASS, outcome.message


def test_the_exact_hint_removes_the_tolerance(runner, make_case):
    body = "return x * 2**20 + compiling"
    assert runner.run(make_case(body)).verdict is Verdict.PASS
    assert runner.run(make_case(body, 'FUZZ = {"exact": True}')).verdict is Verdict.WRONG


@pytest.mark.parametrize(
    ("header", "body"),
    [
        ("import os", "return x + 1, os.urandom(8)"),
        ("", "return torch.empty_like(x) if not compiling else x + 1234.5"),
        ("", "return x + undefined"),
    ],
)
def test_a_case_that_is_unsound_eagerly_is_invalid(any_runner, make_case, header, body):
    assert any_runner.run(make_case(body, header)).verdict is Verdict.INVALID


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ('compile(None, backend="eager")(x)', "Tensor, which is not callable"),
        ("compile(3)", "int, which is not callable"),
        ('compile(torch.neg, backend="indctor")(x)', "indctor"),
        ('compile(torch.neg, mode="fastest")(x)', "fastest"),
        ('compile(torch.neg, options={"no_such": 1})(x)', "no_such"),
        ('compile(torch.neg, mode="default", options={})(x)', "mode or options"),
        ("compile(full_graph=True)(torch.neg)(x)", "full_graph"),
        ("compile(torch.neg, True)(x)", "positional"),
    ],
)
def test_a_case_that_misuses_compile_is_invalid(any_runner, call, cause):
    head = "import torch\n\ndef scenario(compile, device):\n    x = torch.ones(2, device=device)\n"
    outcome = any_runner.run(Case.parse(f"{head}    return {call}\n"))
    assert outcome.verdict is Verdict.INVALID
    assert cause in outcome.message


def test_a_script_that_misuses_compile_is_invalid(runner):
    source = 'import torch\ntorch.compile(torch.neg, backend="indctor")(torch.ones(2))\n'
    assert runner.run(Case.parse(source)).verdict is Verdict.INVALID


OPERATOR = """
@torch.library.custom_op("case::unwritten", mutates_args=())
def unwritten(x: torch.Tensor) -> torch.Tensor:
    return {}
"""


@pytest.mark.parametrize(
    ("header", "unsound"),
    [
        ("import os", "x + os.urandom(1)[0] + os.urandom(1)[0] / 256"),
        ("", "(torch.empty_like(x) == 1.3057709929374801e36).float()"),
        ("", "(x.clone().resize_(8)[4:] == 1.3057709929374801e36).float()"),
        (OPERATOR.format("(torch.empty_like(x) == 1.3057709929374801e36).float()"), "unwritten(x)"),
        (OPERATOR.format("(x.new_empty(4) == 1.3057709929374801e36).float()"), "unwritten(x)"),
    ],
)
def test_neither_slack_nor_steady_garbage_hides_an_unsound_case(
    any_runner, make_case, header, unsound
):
    case = make_case(f"return x + 1e6 if compiling else {unsound}", header, '"aot_eager"')
    outcome = any_runner.run(case)
    assert (outcome.verdict, outcome.kind) == (Verdict.INVALID, "unstable")


@pytest.mark.parametrize(
    ("declared", "second", "verdict"),
    [("vw", "x + 1", "wrong"), ("w", "x + 1", "invalid"), ("v", "y", "invalid")],
)
def test_a_custom_operator_has_to_declare_what_it_changes(
    any_runner, make_case, declared, second, verdict
):
    header = f"""
        @torch.library.custom_op("case::both", mutates_args={list(declared)})
        def both(v: torch.Tensor, w: torch.Tensor) -> None:
            v.add_(w)
    """
    body = f"y = x * 2\nboth(y, {second})\nreturn y + 100 * compiling"
    outcome = any_runner.run(make_case(body, header, '"aot_eager"'))
    assert outcome.verdict == verdict
    assert ("case::both changes its argument" in outcome.message) == (verdict == "invalid")


def test_the_name_of_a_class_does_not_turn_poisoning_off(runner, make_case):
    body = "return x + 1e6 if compiling else (torch.empty_like(x) == 1.3057709929374801e36).float()"
    assert runner.run(make_case(body, "class Model: ...")).verdict is Verdict.INVALID


def test_a_case_that_sees_the_poisoning_mode_is_still_sound(runner, make_case):
    result = "f(x), torch._C._len_torch_dispatch_stack()"
    assert runner.run(make_case("return x + compiling", result=result)).verdict is Verdict.WRONG


@pytest.mark.parametrize(
    ("result", "where"),
    [
        ("f(x).diag().to_sparse()", "result.<values>"),
        ("f(x).diag().to_sparse_csr()", "result.<values>"),
        ("(t for t in [f(x)])", "result.<items>[0]"),
        ("zip([f(x)], 'a')", "result.<items>[0][0]"),
        ("Row.of(f(x))", "result.extra"),
    ],
)
def test_the_parts_of_unusual_results_are_compared(runner, make_case, result, where):
    header = """
        class Row(list):
            @classmethod
            def of(cls, extra):
                vars(row := cls([1])).update(extra=extra)
                return row
    """
    assert runner.run(make_case("return x + 1", header, result=result)).verdict is Verdict.PASS
    assert runner.run(make_case("return x + compiling", header, result=result)).where == where


def test_a_subclass_with_no_memory_is_compared_by_what_it_wraps(runner, make_case):
    result = "torch.masked.masked_tensor(f(x), x > 1)"
    assert runner.run(make_case("return x + 1", result=result)).verdict is Verdict.PASS
    assert (
        runner.run(make_case("return x + compiling", result=result)).where == "result._masked_data"
    )


@pytest.mark.parametrize(
    ("compiled", "kind"),
    [
        ("(zeros := y * 0), zeros", ""),
        ("(ones := y * 0 + 1), ones", "values"),
        ("y * 0, y * 0", "aliasing"),
    ],
)
def test_a_gradient_of_zeros_with_no_memory_is_like_any_other(runner, make_case, compiled, kind):
    header = f"""
        def gradients(y, compiling):
            if compiling:
                return {compiled}
            (zeros,) = torch.autograd.grad(y.requires_grad_().sgn().sum(), y)
            assert zeros._is_zerotensor()
            return zeros, zeros
    """
    outcome = runner.run(make_case("return x.abs(), compiling", header, result="gradients(*f(x))"))
    assert (outcome.verdict, outcome.kind) == (Verdict.WRONG if kind else Verdict.PASS, kind)


@pytest.mark.parametrize(("size", "verdict"), [("0", "pass"), ("64 * compiling", "wrong")])
def test_a_tensor_whose_memory_was_freed_is_not_read(runner, make_case, size, verdict):
    header = """
        def resized(y, size):
            y.untyped_storage().resize_(size)
            return y
    """
    case = make_case(f"return x + 1, {size}", header, result="resized(*f(x))")
    assert runner.run(case).verdict == verdict


def test_a_timing_in_a_global_is_no_result(runner, make_case):
    case = make_case("return x + 1", "import time\nSTARTED = time.time_ns()")
    assert runner.run(case).verdict is Verdict.PASS


def test_a_buffer_that_inductor_never_writes_is_poisoned(runner, make_case):
    body = "y = torch.empty_like(x)\nreturn y if compiling else y.zero_()"
    outcome = runner.run(make_case(body, backend='"inductor"'))
    assert "compiled 1.3057709929374801e+36" in outcome.message


def test_a_refusal_is_a_graph_break_and_any_other_exception_a_crash(runner, make_case):
    refused = make_case("torch._dynamo.graph_break()", options=", fullgraph=True")
    assert runner.run(refused).verdict is Verdict.GRAPH_BREAK
    crash = runner.run(make_case("return x + 1", backend="lambda graph, inputs: 1 / 0"))
    assert (crash.verdict, crash.kind) == (Verdict.CRASH, "ZeroDivisionError")


def test_a_case_that_was_never_compiled_says_so(runner, make_case):
    assert runner.run(make_case("return x + 1")).compiled
    assert not runner.run(make_case("return x + 1", result="fn(x)")).compiled
    many = "[f(x.to(d)[:n]) for d in (torch.int8, torch.int16, torch.half) for n in range(4)]"
    assert not runner.run(
        make_case("return x + 1", result=many, options=", dynamic=False")
    ).compiled


def test_the_stage_is_the_first_that_shows_the_failure(runner, make_case):
    early = make_case("return x + compiling", backend='"inductor"')
    assert judge(runner, early).outcome.stage is Stage.DYNAMO
    header = """
        from torch._inductor import lowering
        lowering.lowerings[torch.ops.aten.erfc.default] = lambda x: 1 / 0
    """
    late = make_case("return x.erfc()", header, backend='"inductor"')
    outcome = runner.run(late, fresh=True)
    assert (outcome.verdict, outcome.stage) == (Verdict.CRASH, Stage.INDUCTOR)
    assert runner.run(late, Stage.AOT, fresh=True).verdict is Verdict.PASS


def test_a_worker_passes_on_nothing_that_a_case_changed(runner):
    source = """
import os, torch

def scenario(compile, device):
    assert "LEFT_BEHIND" not in os.environ and torch.is_grad_enabled()
    assert torch.get_default_dtype() is torch.float32 and not torch.is_autocast_enabled("cpu")
    assert not torch._dynamo.config.capture_scalar_outputs
    os.environ["LEFT_BEHIND"] = "1"
    torch.set_grad_enabled(False), torch.set_default_dtype(torch.float64)
    torch.set_autocast_enabled("cpu", True)
    torch.autograd.forward_ad.enter_dual_level()
    torch._dynamo.config.capture_scalar_outputs = True
"""
    assert [runner.run(Case.parse(source)).verdict for _ in range(3)] == [Verdict.PASS] * 3


def test_a_wrong_result_needs_the_cache_only_if_it_is_right_without(any_runner, make_case):
    def run(bias):
        header = """
            def hits():
                return torch._dynamo.utils.counters["aot_autograd"]["autograd_cache_hit"]

            def twice(f, x):
                before = hits()
                f(x), torch._dynamo.reset_code_caches()
                return f(x) + (hits() > before)
        """
        body = f"return x + {bias}"
        return any_runner.run(make_case(body, header, '"inductor"', result="twice(f, x)"))

    only_on_a_hit, always = run("1"), run("compiling")
    assert (only_on_a_hit.verdict, only_on_a_hit.needs_cache) == (Verdict.WRONG, True)
    assert (always.verdict, always.needs_cache) == (Verdict.WRONG, False)


def test_a_wrong_result_needs_the_cache_though_a_hit_spares_it_many_recompiles(runner, make_case):
    header = """
        def ranks(f, x):
            if torch._inductor.config.fx_graph_cache:
                counts = torch._dynamo.utils.counters["inductor"]
                counts["fxgraph_cache_hit"] += 1
                return f(x) + hasattr(f, "__wrapped__")
            return [f(x.view(*[1] * rank, 4)) for rank in range(10)][0]
    """
    case = make_case("return x + 1", header, result="ranks(f, x)", options=", fullgraph=True")
    outcome = runner.run(case)
    assert (outcome.verdict, outcome.needs_cache) == (Verdict.WRONG, True)


@pytest.mark.parametrize(("in_a_cycle", "verdict"), [(True, "invalid"), (False, "wrong")])
def test_when_a_cycle_is_collected_is_no_finding(runner, in_a_cycle, verdict):
    source = f"""import torch
def scenario(compile, device):
    log = []
    class Lease:
        def __del__(self):
            log.append("released")
    def fn(x):
        if not torch.compiler.is_compiling():
            lease = Lease()
            lease.other = lease if {in_a_cycle} else None
        elif {in_a_cycle}:
            log.append("released")
        return x + 1
    return compile(fn, backend="eager")(torch.ones(2)), list(log)
"""
    assert runner.run(Case.parse(source)).verdict.value == verdict


def test_a_stage_is_named_only_if_it_shows_the_same_difference(model_runner, make_case):
    case = make_case("return x.var(), x + compiling", backend='"inductor"')
    outcome = judge(model_runner, case).outcome
    assert (outcome.stage, outcome.where) == (Stage.INDUCTOR, "result[0]")
