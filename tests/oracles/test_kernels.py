"""The emulator gives what torch computes. On a GPU, the same tests check those expectations."""

import textwrap

import pytest

from oracles.case import Case
from oracles.verdict import Verdict

KERNEL = """
import torch, triton, triton.language as tl
from triton.language.extra import libdevice

@triton.jit
def kernel(src, out, n, gain):
    i = tl.arange(0, 16)
    v = tl.load(src + i)
{body}

def scenario(compile, device):
    x = (torch.arange(16, device=device) - 6).to(torch.{dtype})
    out = torch.zeros_like(x)
    kernel[({grid},)](x, out, 5, 0.1)
    torch.testing.assert_close(out, ({expected}).to(out.dtype), rtol={tolerance}, atol=0)
"""


def run(runner, body, expected, dtype="float32", grid=1, tolerance=0):
    if "out" not in body:
        body += "\ntl.store(out + i, v)"
    source = KERNEL.format(
        body=textwrap.indent(body, "    "), **{k: v for k, v in locals().items() if k != "body"}
    )
    return runner.run(Case.parse(source))


@pytest.mark.parametrize(
    ("body", "expected", "options"),
    [
        ("v = v // 4", "x.div(4, rounding_mode='trunc')", {"dtype": "int32"}),
        ("v = v % 4", "x.fmod(4)", {"dtype": "int64"}),
        ("v = v * 100", "x * 100", {"dtype": "int8"}),
        ("v = (v.to(tl.uint32) >> 28).to(tl.int32)", "(x < 0) * 15", {"dtype": "int32"}),
        ("v = (v + 0.3).to(tl.bfloat16) * 3", "(x + 0.3).bfloat16() * 3", {}),
        ("v = v + 257", "x + 256", {"dtype": "bfloat16"}),
        ("v = v * gain", "x * torch.tensor(0.1).item()", {"dtype": "float64"}),
        ("v = (v * 1e10).to(tl.int32) // 2**30", "(x > 0) * 1 - (x < 0) * 2", {}),
        ("v = tl.load(src + i, mask=i < n, other=9)", "x.masked_fill(x > -2, 9)", {}),
        ("v = libdevice.erf(v) + tl.exp(v)", "x.erf() + x.exp()", {"tolerance": 1e-5}),
        ("v = v - tl.sum(v, 0) + tl.argmax(v, 0)", "x - x.sum() + 15", {}),
        ("v = tl.cumsum(v, 0, reverse=True)", "x.flip(0).cumsum(0).flip(0)", {}),
        ("for k in range(1, n, 2):\n    v += k", "x + 4", {}),
        ("while n > 0:\n    v *= 2\n    n -= 2", "x * 8", {}),
        ("if n > 4:\n    v = -v - 20\nelse:\n    v = v + 1", "-x - 20", {}),
        ("if tl.program_id(0) > 0:\n    return\ntl.atomic_add(out + i, v)", "x", {"grid": 3}),
        ("tl.atomic_add(out + i // 2 * 2, v)", "(x * 2 + 1) * (x % 2 == 0) * 3", {"grid": 3}),
        ("tl.atomic_max(out + i, v)", "x.relu()", {}),
        ("v = tl.reshape(tl.trans(tl.reshape(v, (2, 8))), (16,))", "x.view(2, 8).T.flatten()", {}),
        (
            "m = v[:, None] + v[None, :]\nv = tl.sum(tl.dot(m, m), 1)",
            "((m := x[:, None] + x) @ m).sum(1)",
            {},
        ),
    ],
)
def test_a_kernel_computes_what_torch_does(any_runner, body, expected, options):
    outcome = run(any_runner, body, expected, **options)
    assert outcome.verdict is Verdict.PASS, outcome.detail


@pytest.mark.parametrize("body", ["v = tl.load(src + i + 1)", "tl.store(out + i - 1, v)"])
def test_the_emulator_checks_bounds(runner, body):
    outcome = run(runner, body, "x")
    assert (outcome.verdict, outcome.kind) == (Verdict.INVALID, "KernelFault")


def test_a_limit_of_the_emulator_is_skipped_with_its_reason(runner):
    body = 'v = tl.inline_asm_elementwise("mov.b32 $0, $1;", "=r,r", [v], tl.float32, True, 1)'
    outcome = run(runner, body, "x")
    assert outcome.verdict is Verdict.SKIPPED
    assert "inline_asm is not emulated" in outcome.message


TUNED = """
import torch, triton, triton.language as tl
{hints}
@triton.autotune([triton.Config({{"GAIN": gain}}) for gain in (1, 2, 3)], key=[], {options})
@triton.jit
def kernel(out, shift, GAIN: tl.constexpr):
    tl.store(out, {value})

def scenario(compile, device):
    def fn(out):
        kernel[(1,)](out, {shift})
        return out + 1
    return compile(fn)(torch.zeros(1, device=device))
"""


def tuned(value, hints="", shift="5", options=""):
    return Case.parse(TUNED.format(value=value, hints=hints, shift=shift, options=options))


def test_the_same_config_wins_on_both_sides(any_runner):
    assert any_runner.run(tuned("GAIN")).verdict is Verdict.PASS


@pytest.mark.parametrize("options", ["", "cache_results=True"])
def test_each_config_wins_in_turn_unless_the_case_names_one(any_runner, options):
    given = {"value": "shift * (GAIN == 3)", "shift": "5 + torch.compiler.is_compiling()"}
    outcome = any_runner.run(tuned(**given, options=options))
    assert (outcome.verdict, outcome.winner) == (Verdict.WRONG, 2)
    assert any_runner.run(tuned(**given, hints='FUZZ = {"winner": 1}')).verdict is Verdict.PASS


def test_a_config_that_only_the_compiled_side_keeps_wins(any_runner):
    hook = "lambda configs, *a, **k: configs if torch.compiler.is_compiling() else configs[:2]"
    options = f'prune_configs_by={{"early_config_prune": {hook}}}'
    outcome = any_runner.run(tuned("GAIN // 3", 'FUZZ = {"winner": 0}', options=options))
    assert outcome.message.startswith("result (values): eager 1.0, compiled 2.0")


def test_a_kernel_whose_tuning_leaves_a_trace_is_invalid(any_runner):
    case = tuned("tl.load(out) + shift", shift="5 + torch.compiler.is_compiling()")
    assert any_runner.run(case).verdict is Verdict.INVALID


def test_an_integer_that_its_parameter_cannot_hold_is_refused(runner):
    source = KERNEL.format(body="", dtype="int64", grid=1, expected="x * 0", tolerance=0)
    source = source.replace("n, gain", "n: tl.int64, gain").replace("5, 0.1", "2**63, 0.1")
    assert runner.run(Case.parse(source)).kind == "OverflowError"


ZERO_DIM = """
import torch, triton, triton.language as tl

@triton.jit
def kernel(src, scale, out):
    i = tl.arange(0, 4)
    tl.store(out + i, tl.load(src + i) * tl.load(scale))

def launch(x, scale):
    out = torch.empty_like(x)
    kernel[(1,)](x.detach(), scale, out)
    return out

def scenario(compile, device):
    x = torch.arange(4.0, device=device, requires_grad={trains})
    result = compile(lambda x, s: {body})(x, torch.tensor(2.0, device=device))
    if {trains}:
        result.sum().backward()
    return result, x
"""


@pytest.mark.parametrize(
    ("body", "trains"),
    [
        ("launch(x, s)", False),
        ("launch(x * s, s.view(1)) + s", False),
        ("torch.cond(s > 0, launch, lambda x, s: x - s, (x, s))", False),
        ("x.sum().abs()", True),
        ("torch.cond(s > 0, lambda t: t.abs() * 2, lambda t: t - 1, (x.sum(),))", True),
    ],
)
def test_a_0d_tensor_that_must_be_on_the_device_stays_a_pointer(any_runner, body, trains):
    outcome = any_runner.run(Case.parse(ZERO_DIM.format(body=body, trains=trains)))
    assert outcome.verdict is Verdict.PASS, outcome.detail
    assert outcome.compiled


def test_inductor_avoids_the_atomics_that_triton_lacks(any_runner, make_case):
    body = "return (x > 2).index_put((x.long() // 2,), x < 2, accumulate=True)"
    outcome = any_runner.run(make_case(body, backend='"inductor"'))
    assert outcome.verdict is Verdict.PASS, outcome.detail
    assert outcome.compiled
