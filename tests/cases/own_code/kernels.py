"""Launchers with one slip each, and their correct twins."""

import torch
import triton
import triton.language as tl

FUZZ_OPERATIONS = [
    {"launcher": "row_max", "reference": "amax", "inputs": [["rows", "columns"]]},
    {"launcher": "row_max_masked_zero", "reference": "amax", "inputs": [["rows", "columns"]]},
    {"launcher": "row_max_unit_stride", "reference": "amax", "inputs": [["rows", "columns"]]},
    {"launcher": "row_max_needs_contiguous", "inputs": [["rows", "columns"]]},
    {"launcher": "total", "reference": "plain_total", "inputs": [{"shape": ["rows", "columns"], "dtypes": ["bfloat16"]}]},
    {"launcher": "total_in_half", "reference": "plain_total", "inputs": [{"shape": ["rows", "columns"], "dtypes": ["bfloat16"]}]},
    {"launcher": "total_one_bad_config", "inputs": [["rows", "columns"]]},
    {"launcher": "total_never_reset", "reference": "plain_total", "inputs": [["rows", "columns"]]},
    {"launcher": "Cube.apply", "reference": "cube", "inputs": [["n"]]},
    {"launcher": "CubeWrongSlope.apply", "reference": "cube", "inputs": [["n"]]},
    {"launcher": "CubeDenseGradient.apply", "reference": "cube", "inputs": [["n"]]},
    {"launcher": "cube_floor_grid", "inputs": [["n"]]},
    {"launcher": "cube_unmasked", "inputs": [["n"]]},
    {"launcher": "cube_in_place", "reference": "cube_", "inputs": [{"shape": ["n"], "contiguous": True}]},
    {"launcher": "cube_spoils_input", "reference": "cube", "inputs": [["n"]], "differentiable": False},
    {"launcher": "cube_in_float32", "reference": "cube", "inputs": [{"shape": ["n"], "dtypes": ["float16"]}]},
    {"launcher": "cube_of_even", "reference": "cube", "inputs": [["n"]]},
    {"launcher": "cube_of_floats", "reference": "never", "inputs": [["n"]]},
    {"launcher": "product", "reference": "torch.mm", "inputs": [[16, 16], [16, 16]]},
    {"launcher": "pick", "reference": "plain_pick", "inputs": [["n", 512], {"shape": ["m"], "dtypes": ["int64"], "min": 0, "max": "n - 1"}]},
    {"launcher": "pick_in_32_bits", "reference": "plain_pick", "inputs": [["n", 512], {"shape": ["m"], "dtypes": ["int32"], "min": 0, "max": "n - 1"}]},
]


@triton.jit
def max_kernel(x, out, columns, row_stride, step, OTHER: tl.constexpr, BLOCK: tl.constexpr):
    row, at = tl.program_id(0), tl.arange(0, BLOCK)
    values = tl.load(x + row * row_stride + at * step, mask=at < columns, other=OTHER)
    tl.store(out + row, tl.max(values, 0))


def row_max(x, other=float("-inf"), step=None):
    assert x.is_cuda
    out, (rows, columns) = torch.empty(len(x), device="cuda"), x.shape
    block, step = triton.next_power_of_2(columns), x.stride(1) if step is None else step
    max_kernel[(rows,)](x, out, columns, x.stride(0), step, other, block)
    return out


def row_max_masked_zero(x):
    return row_max(x, other=0.0)


def row_max_unit_stride(x):
    return row_max(x, step=min(x.stride(1), 1))


row_max_needs_contiguous = row_max_unit_stride


def amax(x):
    return x.amax(1)


@triton.jit
def total_kernel(x, out, columns, KEPT: tl.constexpr, TURNS: tl.constexpr, BLOCK: tl.constexpr):
    row, sums = tl.program_id(0), tl.zeros([BLOCK], KEPT)
    for start in range(0, min(columns, TURNS * BLOCK), BLOCK):
        at = start + tl.arange(0, BLOCK)
        sums = (sums + tl.load(x + row * columns + at, mask=at < columns, other=0)).to(KEPT)
    tl.atomic_add(out + row, tl.sum(sums.to(tl.float32), 0))


def tuned(**options):
    configs = [triton.Config({"BLOCK": block}) for block in (4096, 2)]
    return triton.autotune(configs, key=[], **options)(total_kernel)


RESET, NEVER_RESET = tuned(reset_to_zero=["out"]), tuned()


def total(x, kernel=total_kernel, kept=tl.float32, turns=2**18):
    out, block = x.new_zeros(len(x), dtype=torch.float32), {"BLOCK": 16} if kernel is total_kernel else {}
    kernel[(len(x),)](x.contiguous(), out, x.shape[1], kept, turns, **block)
    return out.to(x.dtype)


def total_in_half(x):
    return total(x, kept=tl.bfloat16)


def total_one_bad_config(x):
    return total(x, RESET, turns=2)


def total_never_reset(x):
    return total(x, NEVER_RESET)


def plain_total(x):
    return x.sum(1)


@triton.jit
def power_kernel(x, factor, out, n, scale, MASKED: tl.constexpr):
    at = tl.program_id(0) * 8 + tl.arange(0, 8)
    values = tl.load(x + at, mask=(at < n) | (not MASKED))
    tl.store(out + at, values * values * tl.load(factor + at, mask=at < n) * scale, mask=at < n)


def power(x, factor, scale=1.0, out=None, masked=True, programs=None):
    out = x.new_empty(x.shape) if out is None else out
    power_kernel[(programs or triton.cdiv(len(x), 8),)](x, factor, out, len(x), scale, masked)
    return out


def cubing(slope, dense):
    class Function(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x := x.contiguous())
            return power(x, x)

        @staticmethod
        def backward(ctx, gradient):
            return power(ctx.saved_tensors[0], dense(gradient), slope)

    return Function


Cube = cubing(3.0, torch.Tensor.contiguous)
CubeWrongSlope = cubing(3.01, torch.Tensor.contiguous)
CubeDenseGradient = cubing(3.0, lambda gradient: gradient)


def cube_floor_grid(x):
    return power(x := x.contiguous(), x, programs=max(len(x) // 8, 1))


def cube_unmasked(x):
    return power(x := x.contiguous(), x, masked=False)


def cube_in_place(x):
    power(x, x, out=x)


def cube_spoils_input(x):
    return power(x := x.contiguous(), x, out=x).clone()


def cube_in_float32(x):
    return Cube.apply(x.float())


def cube_of_even(x):
    if len(x) % 2:
        raise ValueError(f"{len(x)} is odd")
    return Cube.apply(x)


cube_of_floats = Cube.apply


def cube(x):
    return x**3


def cube_(x):
    x.pow_(3)


def never(x):
    return x.no_such_method()


@triton.jit
def product_kernel(a, b, out):
    at = tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)
    tl.store(out + at, tl.dot(tl.load(a + at), tl.load(b + at)))


def product(a, b):
    product_kernel[(1,)](a.contiguous(), b.contiguous(), out := a.new_empty(16, 16))
    return out


@triton.jit
def pick_kernel(table, rows, out, WIDE: tl.constexpr):
    place, at = tl.program_id(0).to(tl.int64), tl.arange(0, 512)
    row = tl.load(rows + place).to(WIDE)
    tl.store(out + place * 512 + at, tl.load(table + row * 512 + at))


def pick(table, rows, wide=tl.int64):
    out = table.new_empty(len(rows), 512)
    pick_kernel[(len(rows),)](table.contiguous(), rows.contiguous(), out, wide)
    return out


def pick_in_32_bits(table, rows):
    return pick(table, rows, tl.int32)


def plain_pick(table, rows):
    return table[rows]
