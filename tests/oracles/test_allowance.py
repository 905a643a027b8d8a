"""Each liberty that the oracle grants, beside a real error in the same place."""

import pytest

from oracles.verdict import Verdict

PASS, WRONG = Verdict.PASS, Verdict.WRONG
HEADER = "import torch.nn.functional as F"


@pytest.fixture
def judge(any_runner, make_case):
    def run(eager, compiled, setup="", backend='"aot_eager"'):
        body = f"{setup}\nreturn ({compiled}) if compiling else ({eager})"
        return any_runner.run(make_case(body, HEADER, backend))

    return run


TIED = "t = torch.stack([x[1], x[0], x[1], x[3]])\norder = t.sort(stable=True)[1]"


@pytest.mark.parametrize(
    ("eager", "compiled", "verdict"),
    [
        ("t.sort()[1]", "order[[0, 2, 1, 3]]", PASS),
        ("t.sort()[1]", "order[[3, 1, 2, 0]]", WRONG),
        ("t.sort(stable=True)[1]", "order[[0, 2, 1, 3]]", WRONG),
        ("t.sort()[0]", "t.sort()[0] + (order == 2)", WRONG),
        ("t.topk(2)[1]", "order[[3, 1]]", PASS),
        ("t.topk(2)[1]", "order[[3, 2]]", PASS),
        ("t.topk(2)[1]", "order[[0, 2]]", WRONG),
        ("t.kthvalue(2)[1]", "order[2] + 0", PASS),
        ("t[:3].argmax()", "order[2] + 0", WRONG),
    ],
)
def test_only_the_order_of_ties_is_open(judge, eager, compiled, verdict):
    assert judge(eager, compiled, TIED).verdict is verdict


@pytest.mark.parametrize(("changed", "verdict"), [("x > 2", PASS), ("x < 2", WRONG)])
def test_only_a_cast_out_of_range_is_open(judge, changed, verdict):
    outcome = judge("(x * 1e9).int()", f"(x * 1e9).int().masked_fill({changed}, 7)")
    assert (outcome.verdict, outcome.unjudged) == (verdict, ("result",) * (verdict is PASS))


@pytest.mark.parametrize(("error", "verdict"), [(0, PASS), (1, WRONG)])
def test_only_what_a_write_reads_from_its_own_target_is_open(runner, make_case, error, verdict):
    body = f"""
        t = torch.arange(24.0).view(2, 2, 6)
        t[:, 0, 1:] = t[:, 0, :-1]
        t[1, 0, 1] += {error} * compiling
        return t
    """
    outcome = runner.run(make_case(body, "", '"aot_eager"'))
    assert (outcome.verdict, outcome.unjudged) == (verdict, ("result",) * (verdict is PASS))


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32", "float64"])
@pytest.mark.parametrize(("factor", "verdict"), [(1, PASS), (0, WRONG), (1.25, WRONG)])
def test_the_allowance_follows_eagers_real_error(judge, dtype, factor, verdict):
    setup = f"""
t = (torch.arange(512.0, device=x.device) * 0.37).sin().view(16, 32).to(torch.{dtype})
def layers(t):
    scores = (t @ t.T / 7).masked_fill(t[:, :16] > 0.5, -1e4)
    return F.layer_norm(F.gelu(scores.softmax(-1) @ t), (32,))
"""
    outcome = judge("layers(t)", f"(layers(t.double()) * {factor}).to(t.dtype)", setup)
    assert (outcome.verdict, outcome.unjudged) == (verdict, ())


@pytest.mark.parametrize(("error", "verdict"), [(0, PASS), (0.5, WRONG)])
def test_a_tensor_that_is_judged_in_pieces_is_judged_to_its_end(judge, error, verdict):
    setup = """
t = (torch.arange(200_000.0, device=x.device) * 0.37).sin().view(1000, 200)
def layers(t):
    return F.gelu((t / 3 + 500) - 500).cumsum(1)
last = F.pad(t.new_ones(1, 1), (199, 0, 999, 0))
"""
    outcome = judge("layers(t)", f"layers(t.double()).float() + last * {error}", setup)
    assert (outcome.verdict, outcome.unjudged) == (verdict, ())
    assert [(d.count, d.total) for d in outcome.differences] == [(1, 200_000)] * bool(error)


def test_the_entries_of_a_mask_excuse_none_beside_them(judge):
    masked = "x.masked_fill(x > 1, -1e9)"
    assert judge(masked, f"{masked} + 0.01").verdict is WRONG


def test_a_result_that_rounding_swamps_is_not_called_compared(judge):
    outcome = judge("x + 1, (x / 3 + 3e6) - 3e6", "x + 1, x / 3")
    assert (outcome.verdict, outcome.unjudged) == (PASS, ("result[1]",))


def test_rounding_outside_the_compiled_function_excuses_nothing(runner, make_case):
    case = make_case("return x + compiling / 64", "", '"aot_eager"', "f((x / 3 + 3e6) - 3e6)")
    assert runner.run(case).verdict is WRONG


def test_a_difference_says_whether_torchs_own_tests_would_see_it(runner, make_case):
    small, large = (runner.run(make_case(f"return x / 1e7 + compiling / {n}")) for n in (1e7, 10))
    assert (small.verdict, small.beyond_default_tolerance) == (WRONG, False)
    assert (large.verdict, large.beyond_default_tolerance) == (WRONG, True)


@pytest.mark.parametrize(
    ("eager", "compiled", "verdict"),
    [
        ("noise + x", "noise + x", PASS),
        ("noise.sum() < 0.3", "noise.sum() < 0.3", PASS),
        ("noise + x", "noise + x + 1e-3", WRONG),
        ("noise, x + 1", "noise, x + 2", WRONG),
    ],
)
def test_random_numbers_hide_no_error(judge, eager, compiled, verdict):
    outcome = judge(eager, compiled, "noise = torch.rand_like(x)", '"inductor"')
    assert (outcome.verdict, outcome.intended) == (verdict, None)


@pytest.mark.parametrize(("error", "verdict"), [(0, PASS), (0.02, WRONG)])
def test_a_near_miss_beside_a_random_result_gets_its_runs(judge, error, verdict):
    setup = """
t = torch.arange(-64, 65, device=x.device).bfloat16() / 16
def layers(t):
    return F.silu(F.logsigmoid(t)).float()
noise = torch.rand(64, device=x.device)
"""
    outcome = judge("layers(t), noise", f"layers(t.float()) + {error}, noise", setup, '"inductor"')
    assert (outcome.verdict, outcome.intended) == (verdict, None)


@pytest.mark.parametrize(("gain", "verdict"), [(1, PASS), (2, WRONG)])
def test_the_gradient_of_a_checkpoint_is_as_random_as_its_result(runner, make_case, gain, verdict):
    header = """
        from torch.utils.checkpoint import checkpoint

        def gradient(f, x):
            f(x.requires_grad_()).sum().backward()
            return x.grad
    """
    noisy = "checkpoint(lambda v: v * torch.rand_like(v), x, use_reentrant=False)"
    body = f"return {noisy} * ({gain} if compiling else 1)"
    assert runner.run(make_case(body, header, '"inductor"', "gradient(f, x)")).verdict is verdict


def test_an_error_that_only_inductors_own_random_numbers_show_is_wrong(judge):
    planted = "noise, x + (not torch._inductor.config.fallback_random)"
    outcome = judge("noise, x + 0", planted, "noise = torch.rand_like(x)", '"inductor"')
    assert (outcome.verdict, outcome.intended, outcome.where) == (WRONG, None, "result[1]")


@pytest.mark.parametrize(("error", "label"), [(0, "random-streams-differ"), (1, None)])
def test_streams_that_cannot_be_aligned_excuse_only_what_is_random(judge, error, label):
    compiled = f"torch.rand(9, device=x.device)[5:] + torch.rand_like(x), x + {error}"
    outcome = judge("torch.rand_like(x), x + 0", compiled)
    assert (outcome.verdict, outcome.intended) == (WRONG, label)


@pytest.mark.parametrize(("error", "verdict"), [(0, PASS), (1e-5, WRONG)])
def test_a_float32_constant_in_eagers_float64_kernel_is_eagers_error(judge, error, verdict):
    setup = "t = x.double() - 3"
    eager = "F.hardswish(t), torch.ops.aten.hardsigmoid_backward(t, t)"
    assert judge(eager, f"t * (t + 3) / 6, t / 6 + {error}", setup).verdict is verdict


@pytest.mark.parametrize(("error", "verdict"), [(0, PASS), (0.01, WRONG)])
def test_rounding_is_measured_inside_a_branch(any_runner, make_case, error, verdict):
    header = "def lossy(v):\n    return v / 3 + 1000 - 1000"
    body = f"return x / 3 + {error} if compiling else torch.cond(x[0] > 0, lossy, torch.neg, (x,))"
    assert any_runner.run(make_case(body, header, '"aot_eager"')).verdict is verdict


@pytest.mark.gpu
@pytest.mark.parametrize(("gain", "verdict"), [(1, PASS), (2, WRONG)])
def test_attention_may_drop_other_weights_but_may_not_be_wrong(
    gpu_runner, make_case, gain, verdict
):
    body = f"""
        q = torch.arange(512.0, device=x.device).sin().view(1, 2, 16, 16).bfloat16()
        mask = torch.ones(16, 16, device=x.device).tril().bool() if compiling else None
        y = F.scaled_dot_product_attention(q, q, q, mask, 0.5, is_causal=mask is None)
        return y.contiguous() * ({gain} if compiling else 1)
    """
    outcome = gpu_runner.run(make_case(body, HEADER, '"inductor"'))
    assert (outcome.verdict, outcome.intended) == (verdict, None)


@pytest.mark.gpu
@pytest.mark.parametrize(("gain", "verdict"), [(1, PASS), (1.25, WRONG)])
def test_cudnns_attention_is_judged_like_any_other(gpu_runner, make_case, gain, verdict):
    body = f"""
        q = torch.arange(512.0, device=x.device).sin().view(1, 2, 16, 16).bfloat16()
        if compiling:
            y = F.scaled_dot_product_attention(*[q.float()] * 3) * {gain}
            return y.bfloat16().contiguous()
        return torch.ops.aten._scaled_dot_product_cudnn_attention(q, q, q, None, False)[0]
    """
    outcome = gpu_runner.run(make_case(body, HEADER, '"aot_eager"'))
    assert (outcome.verdict, outcome.unjudged) == (verdict, ())
