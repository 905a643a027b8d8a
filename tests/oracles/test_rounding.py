"""What rounding explains, and what it does not."""

import pytest

from oracles.verdict import Verdict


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


@pytest.mark.parametrize(("error", "verdict"), [(0, Verdict.PASS), (1, Verdict.WRONG)])
def test_a_window_that_is_placed_by_floats_moves_with_their_rounding(
    runner, make_case, error, verdict
):
    body = f"""
        rows = torch.zeros(1, 1, 1024, 2).bfloat16()
        samples = torch.full((1, 1, 2), 0.5).bfloat16()
        if compiling:
            rows, samples = rows.float(), samples.float()
        places = torch.ops.aten.fractional_max_pool2d(rows, [2, 2], [8, 1], samples)[1]
        return places + {error} * compiling
    """
    assert runner.run(make_case(body)).verdict is verdict
