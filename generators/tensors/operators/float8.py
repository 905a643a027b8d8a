"""Float8: casts, scaling, and products by `torch._scaled_mm`.

A cast jumps, so only exact values enter one, and scales are powers of two. Each line ends in an
ordinary dtype, which other rules can read.
"""

from generators.builder import require
from generators.tensors.model import RESULT, Given, Role, Traits, fixed, most
from generators.tensors.proposal import Proposal, hole
from generators.tensors.rules import Rules
from generators.tensors.scene import sample

float8 = Rules("float8", jumps=True, portable=False, ranks=(1, 4), grad=False)
product = float8.but(ranks=(2, 3), most=16)

_E4, _E5 = "torch.float8_e4m3fn", "torch.float8_e5m2"
_LINEAR = f"""\
class NAME(torch.autograd.Function):
    @staticmethod
    def forward(ctx, v, w):
        v, w, one = v.to({_E4}), w.to({_E4}), torch.ones((), device=v.device)
        ctx.save_for_backward(v, w, one)
        return torch._scaled_mm(v, w.T, one * {{0.5|0.25}}, one, out_dtype=torch.float32)

    @staticmethod
    def backward(ctx, grad):
        v, w, one = ctx.saved_tensors
        grad = grad.to({{{_E4}|{_E5}}})
        return tuple(
            torch._scaled_mm(a.contiguous(), b.T.contiguous().T, one, one, out_dtype=torch.float32)
            for a, b in ((grad, w), (grad.T, v))
        )"""


@hole
def eight(p: Proposal) -> str:
    """A float8 dtype."""
    return p.pick(_E4, _E4, _E5)


@hole
def narrowed(p: Proposal) -> str:
    """`t` as float8. A value beyond its range would be undefined."""
    return p.fill(
        "{{t}|({t} * {4|0.25|1.125})|({t} + {same}.detach())}.clamp(-448, 448).to({eight})"
    )


float8("float8-round-trip", "{narrowed}.{float()|to({t}.dtype)|bfloat16()}{| * {u}| + {t}}", 3)
float8("float8-bits", "{narrowed}.view(torch.uint8).int() % 128", 1)
float8("float8-result", "{narrowed}{|.transpose(0, -1).contiguous()}", 1, final=True)
float8(
    "float8-moved",
    "{torch.cat([{narrowed}, {t}.clamp(-8, 8).to({eight})], {dim})"
    "|{narrowed}.transpose(0, -1).contiguous()"
    "|{narrowed}[{before}{span}].clone()|{narrowed}.index_select({dim}, {index})}.float()",
    2,
)


@float8.rule(2)
def float8_scaled(p: Proposal) -> str:
    """The largest magnitude of a tensor, a row or a block chooses the scale."""
    blocks = p.t.shape[-1] == most(p.t.shape[-1]) and most(p.t.shape[-1]) % 2 == 0 and p.chance(0.4)
    lines = [
        f"parts = {{t}}.float(){'.unflatten(-1, (-1, 2))' * blocks}",
        "largest = parts.abs().{amax()|amax(-1, keepdim=True)|amax(0, keepdim=True)}",
        "scale = torch.where(largest > {1|2|3}, {8.0|0.5}, {32.0|64.0})",
        "codes = (parts * scale).clamp(-448, 448).to({eight})",
        f"{RESULT} = (codes.float() / scale).reshape({{t}}.shape){{|, largest * 2}}",
    ]
    return "\n".join(lines)


def _stored(p: Proposal, shape: tuple[int, ...], dtype: str) -> str:
    """A new argument that is float8 already, as a quantized model's weights are."""
    name, source = p.scene.name("weight"), sample(shape, "float32", p.between(1, 99), 0)
    p.scene.graph.declare(Given(name, Role.UNMEASURED, (f"{source}.to({dtype})",)))
    return name


@float8.rule(1)
def float8_argument(p: Proposal) -> str:
    return f"{{t}} {{*|+}} {_stored(p, (fixed(p.t.shape[-1]),), p.fill('{eight}'))}.to({{t}}.dtype)"


def _scale(p: Proposal, shape: tuple[int, ...]) -> object:
    return p.scene.argument(shape, "float32", domain="({}.gt(0) * 0.25 + 0.25)", grad=False)


@product.rule(8)
def scaled_mm(p: Proposal) -> str:
    """A GPU needs multiples of 16, and the second operand by columns. The CPU has no row scales."""
    require(p.t.count)
    columns, depth = p.pick(16, 16, 32, 48), -(-fixed(p.t.shape[-1]) // 16) * 16
    require(depth <= 320)
    padded = f"F.pad({{t}}.flatten(0, -2), (0, {depth - fixed(p.t.shape[-1])}))"
    by_rows, first = p.scene.gpu and p.chance(0.35), p.pick(_E4, _E4, _E5)
    weight = _stored(p, (columns, depth), _E4)
    if p.chance(0.3):
        weight = f"{p.new((columns, depth), grad=False)}.to({_E4})"
    one, other = (_scale(p, p.pick((), (), (1,), (1, 1))) for _ in range(2))
    if by_rows:
        first, other = _E4, _scale(p, (1, columns))
        one = "torch.where({t}.flatten(0, -2).amax(1, keepdim=True) > 2, 0.5, 0.25)"
    result = "bfloat16" if by_rows else p.pick("float32", "float32", "bfloat16", "float16")
    bias = result != "float32" and p.chance(0.4) and p.new((columns,), result, grad=False)
    keywords = f", bias={bias}" * bool(bias) + f", out_dtype=torch.{result}"
    operands = f"{padded}.contiguous().to({first}), {weight}.T, {one}, {other}"
    p.traits |= Traits(precision=2**-11)  # a GPU adds the terms up with few bits
    return f"torch._scaled_mm({operands}{keywords}{{|, use_fast_accum=True}})"


@Rules("float8", jumps=True, portable=False, final=True, grad=True).rule(3)
def float8_linear(p: Proposal) -> str:
    """As in training. Nothing reads the result, so that its gradient is exact too."""
    rows, depth, columns = (p.pick(16, 32) for _ in range(3))
    v, w = (p.new((n, depth), "float32") for n in (rows, columns))
    return f"{p.define('Float8Linear', _LINEAR)}.apply({v}.contiguous(){{| * 2}}, {w}.contiguous())"
