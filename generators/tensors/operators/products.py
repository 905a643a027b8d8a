"""Matrix products, convolutions and attention. CUDA has them for floats only."""

from generators.builder import require
from generators.tensors.model import Size, fixed, least
from generators.tensors.proposal import Proposal, hole
from generators.tensors.rules import EXACT, ROUNDS, Rules

product = Rules("products", arithmetic=EXACT, portable=False, non_finite=True)
# A convolution may go through a transform, as Winograd's does, which rounds and spreads a NaN.
rounded = product.but(arithmetic=ROUNDS, most=16, non_finite=False)

FIRST_KEY_SEEN = "{}.index_fill(-1, torch.tensor(0, device=device), 1)"
"""The domain of an attention mask. A query that sees no key has no defined result."""


def width(p: Proposal) -> int:
    return p.pick(1, 2, 3, 4, 5, 8, 9, *((33, 70) if p.scene.style.large else ()))


@hole
def factors(p: Proposal) -> str:
    """`beta` and `alpha`, or some of them."""
    return p.fill("{|, beta={number}, alpha={2|-1|0.5}|, alpha={number}|, beta={0|2|0.5|-1}}")


def _right(p: Proposal, *batch: Size, columns: int = 0) -> str:
    """A right factor for `t`, at times stored as its transpose."""
    inner, columns = p.t.shape[-1], columns or width(p)
    if p.chance(0.35):
        return f"{p.operand((*batch, columns, inner))}.mT"
    return str(p.operand((*batch, inner, columns)))


@product.rule(4, ranks=(1, 5))
def matmul(p: Proposal) -> str:
    if p.chance(0.15):
        return f"{{t}} @ {p.operand(p.t.shape[-1:])}"
    batch = p.t.shape[:-2]
    return f"{{t}} @ {_right(p, *p.pick(batch, batch, (), batch[1:], (1,) * len(batch)))}"


product("gram", "{{t} @ {same}.mT|{t}.mT @ {t}}", 1, ranks=(2, 4))
product("dot", "{t}.{dot|vdot|inner}({same})", 0.4, ranks=(1, 1))
product("outer", "{t}.outer({t}[1:])", 0.3, ranks=(1, 1))
product("kron", "torch.kron({t}.contiguous(), {t}[:2, :2].contiguous())", 0.1, ranks=(2, 2))
product("vecdot", "torch.linalg.vecdot({t}, {u}, dim={dim})", 0.2, ranks=(1, 4))
product("cross", "torch.linalg.cross({t}[..., :3], {same}[..., -3:])", 0.2, ranks=(1, 4))
product("tensordot", "torch.tensordot({t}, {same}, ([{dim}], [{dim}]))", 0.3, ranks=(1, 3))
product(
    "einsum",
    'torch.einsum("{...ik,...jk->...ij|...ij,...ij->...i|...ij,...ik->...kj|...ij,...ij->...ji}",'
    " {t}, {same})",
    1,
    ranks=(2, 4),
)


@product.rule(1.2, ranks=(2, 2))
def mm(p: Proposal) -> str:
    return f"{{t}}.mm({_right(p)})"


@product.rule(1.5, ranks=(3, 3))
def bmm(p: Proposal) -> str:
    return f"{{t}}.bmm({_right(p, p.t.shape[0])})"


@product.rule(3, ranks=(2, 2))
def addmm(p: Proposal) -> str:
    n = width(p)
    bias = p.operand(p.pick((n,), (n,), (p.t.shape[0], n), (p.t.shape[0], 1), ()))
    call = f"torch.addmm({bias}, {{t}}, {_right(p, columns=n)}{{factors}})"
    return call + p.pick("", "", ".relu()", " * 2")


@product.rule(1.5, ranks=(3, 3))
def baddbmm(p: Proposal) -> str:
    n, (batch, rows, _) = width(p), p.t.shape
    name, bias = p.pick(*[("baddbmm", (batch, rows, n))] * 3, ("addbmm", (rows, n)))
    added = p.operand(p.pick(bias, (n,), (*bias[:-2], 1, n)))
    return f"torch.{name}({added}, {{t}}, {_right(p, batch, columns=n)}{{factors}}){{|| + 1}}"


@product.rule(1, ranks=(2, 2))
def addmv(p: Proposal) -> str:
    left, right = p.operand(p.t.shape[:1]), p.operand(p.t.shape[1:])
    return p.pick(
        f"torch.addmv({left}, {{t}}, {right}{{factors}})",
        f"{{t}}.addr({left}, {right}{{factors}})",
        f"{{t}}.mv({right})",
    )


@product.rule(4, ranks=(1, 4))
def linear(p: Proposal) -> str:
    n = width(p)
    bias = f", {p.new((n,))}" if p.chance(0.7) else ""
    return f"F.linear({{t}}, {p.operand((n, p.t.shape[-1]))}{bias})"


@product.rule(0.2, ranks=(2, 2))
def bilinear(p: Proposal) -> str:
    n = p.t.shape[-1]
    return f"F.bilinear({{t}}, {{same}}, {p.new((2, n, n))}, {p.new((2,))})"


def per_axis(p: Proposal, axes: int, *options: int) -> tuple[int, ...]:
    """One of the options for each spatial dimension: the same for all, or not."""
    if p.chance(0.4):
        return (p.pick(*options),) * axes
    return tuple(p.pick(*options) for _ in range(axes))


def keywords(**given: tuple[object, object]) -> str:
    """Those keywords whose value, the first of each pair, is not their default."""
    return "".join(
        f", {name}={value}"
        for name, (value, default) in given.items()
        if set(value if isinstance(value, tuple) else [value]) != {default}
    )


def _convolution(p: Proposal, *, transposed: bool) -> str:
    axes, channels = p.t.rank - 2, fixed(p.t.shape[1])
    require(0 < channels <= 17 or p.scene.style.large)
    groups = p.pick(1, 1, 1, channels, *(n for n in (2, 3) if channels % n == 0))
    filters, kernel = groups * p.pick(1, 2, 3), per_axis(p, axes, 1, 2, 3, 3)
    stride, dilation = per_axis(p, axes, 1, 1, 2, 3), per_axis(p, axes, 1, 1, 1, 2)
    padding: object = per_axis(p, axes, 0, 1, 1, 2)
    extra = tuple(p.between(0, step - 1) * transposed for step in stride)
    if not transposed and set(stride) == {1} and p.chance(0.3):
        padding = '"same"'
    pair = (channels, filters // groups) if transposed else (filters, channels // groups)
    weight = p.new((*pair, *kernel), domain="({} / 2)")
    # Off the grid of the products, so that no result is zero and a `relu` can follow.
    bias = f", {p.new((filters,), domain='({} + 0.0625)')}" if p.chance(0.7) else ""
    named = keywords(
        stride=(stride, 1),
        padding=(padding, 0),
        output_padding=(extra, 0),
        dilation=(dilation, 1),
        groups=(groups, 1),
    )
    return f"F.conv{'_transpose' * transposed}{axes}d({{t}}, {weight}{bias}{named})"


rounded.rule(1.5, ranks=(3, 3), name="conv1d")(lambda p: _convolution(p, transposed=False))
rounded.rule(4, ranks=(4, 4), name="conv2d")(lambda p: _convolution(p, transposed=False))
rounded.rule(0.3, ranks=(5, 5), name="conv3d")(lambda p: _convolution(p, transposed=False))


@rounded.rule(1.5, ranks=(3, 4))
def conv_transpose(p: Proposal) -> str:
    return _convolution(p, transposed=True)


@rounded.rule(2.5, ranks=(3, 4), most=4)
def scaled_dot_product_attention(p: Proposal) -> str:
    *batch, length, depth = p.t.shape
    keys = p.pick(length, length, 3, 6)
    named = p.pick("", ", scale={0.25|0.5|0.125}")
    if len(batch) == 2 and fixed(batch[1]) % 2 == 0 and p.chance(0.25):
        batch[1], named = fixed(batch[1]) // 2, named + ", enable_gqa=True"
    key, value = (p.operand((*batch, keys, depth)) for _ in "kv")
    require(least(keys) and key.bound <= 8)
    mask = p.pick("", ", is_causal=True", "added", "flags")
    if mask == "added":
        mask = f", attn_mask={p.new((length, keys), grad=False)}"
    elif mask == "flags":
        mask = f", attn_mask={p.new((length, keys), 'bool', FIRST_KEY_SEEN)}"
    return f"F.scaled_dot_product_attention({{t}}, {key}, {value}{mask}{named})"
