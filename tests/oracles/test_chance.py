"""Inductor's own random numbers are judged by their distribution."""

import pytest

from oracles.verdict import Verdict

INDUCTOR = '"inductor"'
WIDE = "x = x.repeat(64)\n"
OWN_NUMBERS = "(compiling and not torch._inductor.config.fallback_random)"
"""True only where `fallback_random` would go round a fault."""


@pytest.mark.parametrize(
    "code",
    [
        "torch.nn.functional.dropout(x, 0.1) + 1",
        "torch.nn.functional.dropout(x.bfloat16(), 0.9).sum()",
        "torch.rand_like(x), torch.randn_like(x.half()), torch.randint_like(x, 9)",
        "(torch.randn_like(x) * 3).exp(), 1 / torch.randn_like(x), torch.rand_like(x) < 0.01",
    ],
)
def test_right_numbers_pass(any_runner, make_case, code):
    outcome = any_runner.run(make_case(f"{WIDE}return {code}", backend=INDUCTOR))
    assert outcome.verdict is Verdict.PASS, outcome.message


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("(torch.rand_like(x) > 0.5) * x * 2", "(torch.rand_like(x) > 0.5) * x"),
        ("(torch.rand_like(x) > 0.05) * x / 0.95", "(torch.rand_like(x) > 0.05) * x"),
        ("(torch.rand_like(x) > 0.1) * x", "(torch.rand_like(x) > 0.4) * x"),
        ("torch.randint_like(x, 9)", "torch.randint_like(x, 10)"),
        ("torch.randn_like(x)", "torch.randn_like(x) * 1.5"),
        ("torch.rand_like(x) - torch.rand_like(x)", "(torch.rand_like(x) - 0.5) * 0"),
    ],
    ids=["scale", "slight scale", "share of zeros", "range", "deviation", "shared seed"],
)
def test_a_fault_that_fallback_random_goes_round_is_wrong(runner, make_case, right, wrong):
    body = f"{WIDE}return {wrong} if {OWN_NUMBERS} else {right}"
    outcome = runner.run(make_case(body, "import torch._inductor.config", INDUCTOR))
    assert (outcome.verdict, outcome.kind, outcome.intended) == ("wrong", "distribution", None)


def test_dropout_that_is_lost_gets_no_label(runner, make_case):
    body = f"{WIDE}return x + 0 if compiling else torch.nn.functional.dropout(x, 0.5)"
    outcome = runner.run(make_case(body, backend='"aot_eager"'))
    assert (outcome.verdict, outcome.intended) == (Verdict.WRONG, None)


@pytest.mark.parametrize(("scale", "verdict"), [(1, Verdict.PASS), (2, Verdict.WRONG)])
def test_a_back_end_with_a_generator_of_its_own_is_held_to_the_distribution(
    runner, make_case, scale, verdict
):
    header = f"""
        def vendor(graph, inputs):
            return lambda x: [torch.rand(256).flip(0) * {scale}]
    """
    outcome = runner.run(make_case("return torch.rand_like(x.repeat(64))", header, "vendor"))
    assert outcome.verdict is verdict
