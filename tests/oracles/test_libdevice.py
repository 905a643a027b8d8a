"""The emulator's library functions and float formats. A GPU checks the same expectations."""

import pytest

from oracles.case import Case
from oracles.verdict import Verdict

CASE = """
import torch, triton, triton.language as tl
from torch import special
from triton.language.extra import libdevice as lib

@triton.jit
def kernel(src, out):
    i = tl.arange(0, 16)
    v = tl.load(src + i)
{stores}

def scenario(compile, device):
    x = torch.tensor({inputs}, dtype=torch.{dtype})
    out = torch.zeros({count}, 16, dtype=torch.float64, device=device)
    kernel[(1,)](x.to(device), out)
    x = x.double() if x.is_floating_point() else x.long()
    for actual, expected in zip(out.cpu(), {expected}):
        wanted = eval(expected, globals() | {{'x': x}}).double()
        torch.testing.assert_close(
            actual, wanted, rtol={tolerance}, atol={tolerance}, equal_nan=True,
            msg=lambda message: f"{{expected}}: {{message}}",
        )
"""
REALS = [-7.3, -2.5, -1.0, -0.5, -0.3, 0.011, 0.25, 0.49, 0.5, 0.7, 1.0, 1.5, 2.5, 3.3, 8.0, 12.7]
INTEGERS = [-(2**31), -77, -8, -3, -1, 0, 1, 2, 5, 6, 255, 256, 99999, 2**30, 2**31 - 2, 2**31 - 1]
FUNCTIONS = {
    "lib.rcbrt(v)": "x.sign() * x.abs() ** (-1 / 3)",
    "lib.cbrt(v)": "x.sign() * x.abs() ** (1 / 3)",
    "lib.rhypot(v, v + 2)": "1 / x.hypot(x + 2)",
    "lib.logb(v)": "x.abs().log2().floor()",
    "lib.ilogb(v)": "x.abs().log2().floor()",
    "lib.j0(v)": "special.bessel_j0(x)",
    "lib.j1(v)": "special.bessel_j1(x)",
    "lib.y0(v)": "special.bessel_y0(x)",
    "lib.y1(v)": "special.bessel_y1(x)",
    "lib.jn(i * 0 + 1, v)": "special.bessel_j1(x)",
    "lib.yn(i * 0, v)": "special.bessel_y0(x)",
    "lib.cyl_bessel_i0(v)": "special.modified_bessel_i0(x)",
    "lib.cyl_bessel_i1(v)": "special.modified_bessel_i1(x)",
    "lib.sinpi(v)": "(x * torch.pi).sin()",
    "lib.cospi(v)": "(x * torch.pi).cos()",
    "lib.tgamma(tl.abs(v))": "x.abs().lgamma().exp()",
    "lib.normcdf(v)": "special.ndtr(x)",
    "lib.normcdfinv(v)": "special.ndtri(x)",
    "lib.erfcinv(v)": "(1 - x).erfinv()",
    "lib.round(v)": "x.sign() * (x.abs() + 0.5).floor()",
    "lib.llrint(v)": "x.round()",
    "lib.fdim(v, -v)": "(2 * x).relu()",
    "lib.remainder(v, v * 0 + 2)": "x - 2 * (x / 2).round()",
    "lib.ldexp(v, i)": "x * 2.0 ** torch.arange(16)",
    "lib.rnorm3d(v, v, v)": "1 / (3 * x * x).sqrt()",
    "lib.rcp_rn(v)": "1 / x",
}
OF_INTEGERS = {
    "lib.hadd(v, v + (v < 0))": "(2 * x + (x < 0)) // 2",
    "lib.rhadd(v, v + (v < 0))": "(2 * x + (x < 0) + 1) // 2",
    "lib.hadd(v.to(tl.uint32), (v * 0).to(tl.uint32)).to(tl.int64)": "x % 2**32 // 2",
    "lib.mulhi(v, v * 0 + 77)": "x * 77 >> 32",
    "lib.popc(v)": "sum(x >> n & 1 for n in range(32))",
    "lib.clz(v)": "sum(x % 2**32 < 2**n for n in range(32))",
    "lib.ffs(v)": "sum(x % 2**n == 0 for n in range(32)) * (x != 0)",
    "lib.brev(v) < 0": "x % 2",
}
FORMATS = {
    "v.to(tl.float8e4nv).to(tl.float32)": "x.to(torch.float8_e4m3fn)",
    "v.to(tl.float8e5).to(tl.float32)": "x.to(torch.float8_e5m2)",
    "(v * 1e5).to(tl.float8e4nv).to(tl.float32)": "x.sign() * 448",
    "v.to(tl.bfloat16, fp_downcast_rounding='rtz')": (
        "(x.float().view(torch.int32) >> 16 << 16).view(torch.float32)"
    ),
    "v.to(tl.float16, fp_downcast_rounding='rtz')": (
        "(x.float().view(torch.int32) >> 13 << 13).view(torch.float32)"
    ),
    "lib.float2int_rd(v)": "x.floor()",
}


def run(runner, table, inputs, dtype, tolerance=0):
    stores = "\n".join(f"    tl.store(out + {16 * n} + i, {call})" for n, call in enumerate(table))
    given = {"count": len(table), "expected": list(table.values())}
    return runner.run(Case.parse(CASE.format(**locals(), **given)))


@pytest.mark.parametrize(
    "arguments",
    [
        (FUNCTIONS, REALS, "float32", 1e-5),
        (FUNCTIONS, REALS, "float64", 1e-6),
        (OF_INTEGERS, INTEGERS, "int32"),
        (FORMATS, REALS, "float32"),
    ],
    ids="float32 float64 integers formats".split(),
)
def test_functions_compute_what_torch_does(any_runner, arguments):
    outcome = run(any_runner, *arguments)
    assert outcome.verdict is Verdict.PASS, outcome.detail or outcome.message


def test_an_unknown_function_is_skipped_rather_than_guessed(runner):
    outcome = run(runner, {"lib.add_rz(v, v)": "x + x"}, REALS, "float32")
    assert outcome.verdict is Verdict.SKIPPED
    assert "__nv_fadd_rz is not emulated" in outcome.message
