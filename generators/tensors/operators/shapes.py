"""Views, copies that rearrange elements, and new tensors."""

import math

from generators.builder import require
from generators.tensors.model import Role, fixed, least, most
from generators.tensors.proposal import Proposal
from generators.tensors.rules import EXACT, MOVES, ROUNDS, Rules

view = Rules("views", arithmetic=MOVES, kinds="fib", ranks=(1, 5), non_finite=True)
matrix = view.but(ranks=(2, 5))

matrix("transpose", "{{t}.transpose({dim}, {other_dim})|{t}.mT}", 4)
view("t", "{t}.t()", 0.7, ranks=(2, 2))
matrix("permute", "{t}.permute({order})", 3)
matrix("movedim", "{t}.movedim({dim}, {other_dim})", 0.7)
view("slice", "{t}[{before}{span}]", 6)
view("select", "{{t}.select({dim}, {position})|{t}[{before}{position}]}", 2.5)
view("unsqueeze", "{{t}.unsqueeze({new_dim})|{t}[{before}None]}", 1.5, ranks=(1, 4))
view("squeeze", "{t}{|.unsqueeze({new_dim})}.squeeze({|{dim}|{dims}})", 1)
matrix("diagonal", "{t}.diagonal({offset}, {dim}, {other_dim})", 1.8)
view("flatten", "{t}.flatten({||1|0, 1|-2})", 1.5)
view("detach", "{t}.detach()", 0.4, ranks=(0, 5))
view("chunk", "{t}.chunk({2|2|3}, {dim})", 1.5)
_CUTS = '{2|3|[1]|[1, -1]|torch.tensor([1, 2], device="cpu")}'
view("tensor-split", f"{{t}}.tensor_split({_CUTS}, {{dim}})", 0.5)
view("expand-as", "{t}.expand_as({t} + {u})", 0.2)
view("broadcast", "torch.broadcast_tensors({t}, {u})", 0.2)
view("contiguous", "{t}{.mT||}.contiguous()", 0.8)


@view.rule(1.2)
def narrow(p: Proposal) -> str:
    n = least(p.size)
    start = p.between(0, n - 1)
    return f"{{t}}.narrow({{dim}}, {start - n * p.chance(0.3)}, {p.between(1, n - start)})"


def sections(p: Proposal, total: int, parts: int) -> list[int]:
    """Sizes that add up to a total."""
    require(total >= parts)
    cuts = sorted(p.scene.random.sample(range(1, total), parts - 1))
    return [end - start for start, end in zip([0, *cuts], [*cuts, total], strict=True)]


@view.rule(2)
def split(p: Proposal) -> str:
    if p.chance(0.5):
        return f"{{t}}.split({sections(p, fixed(p.size), p.pick(2, 2, 3))}, {{dim}})"
    return f"{{t}}.split({p.between(-(-most(p.size) // 3), least(p.size) - 1)}, {{dim}})"


@view.rule(0.8)
def unbind(p: Proposal) -> str:
    require(fixed(p.size) <= 64)  # each part is a node, and thousands take minutes to compile
    return "{t}.unbind({dim})" + ("" if fixed(p.size) < 4 else "[{position}]")


@view.rule(4)
def reshape(p: Proposal) -> str:
    """The elements are dealt out anew, in groups that need not follow the old dimensions."""
    rest = math.prod(size for size in p.t.shape if isinstance(size, int))
    sizes = []
    for _ in range(p.pick(1, 1, 2, 3)):
        sizes.append(p.pick(*[n for n in range(2, min(rest, 70)) if rest % n == 0] or [1]))
        rest //= sizes[-1]
    known = all(isinstance(size, int) for size in p.t.shape) and p.chance(0.5)
    sizes.insert(p.between(0, len(sizes)), rest if known else -1)
    return f"{{t}}.{'view' if p.t.portable and p.chance(0.4) else 'reshape'}({tuple(sizes)})"


@view.rule(0.6, ranks=(1, 4))
def unflatten(p: Proposal) -> str:
    n = fixed(p.size)
    return f"{{t}}.unflatten({{dim}}, ({p.pick(*(k for k in range(2, n + 1) if n % k == 0))}, -1))"


@view.rule(1.8, ranks=(0, 4), read_only=True)
def expand(p: Proposal) -> str:
    if 1 in p.t.shape:
        return f"{{t}}.expand({tuple(p.pick(2, 3, 5) if n == 1 else -1 for n in p.t.shape)})"
    at = p.between(0, p.t.rank)
    sizes = (*[-1] * at, p.pick(2, 3), *[-1] * (p.t.rank - at))
    return f"{{t}}{f'.unsqueeze({at})' * bool(at)}.expand({sizes})"


@view.rule(1.3, ranks=(1, 4), read_only=True)
def unfold(p: Proposal) -> str:
    return f"{{t}}.unfold({{dim}}, {p.between(1, min(least(p.size), 4))}, {{1|2|2|3}})"


def window(p: Proposal, elements: int, *, overlapping: bool) -> str:
    """Sizes, strides and an offset that stay within so many elements."""
    rows, columns, step = p.between(2, 4), p.between(2, 4), p.pick(1, 1, 2)
    pitch = p.between(0 if overlapping else columns * step, columns * step + 2)
    spare = elements - 1 - (rows - 1) * pitch - (columns - 1) * step
    layout = p.pick(((rows, columns), (pitch, step)), ((columns, rows), (step, pitch)))
    return f"{layout[0]}, {layout[1]}" + p.pick("", f", {p.between(0, spare)}")


def _dense(p: Proposal) -> tuple[str, int]:
    """`t` with the strides of a new tensor, and its count. Those of a result are not promised."""
    given = p.scene.graph.givens.get(p.t.name)
    plain = given and given.role is Role.ARGUMENT and p.t.memory == p.t.name and not given.suffixes
    source = "{t}" if plain else "{t}.clone(memory_format=torch.contiguous_format)"
    return source, math.prod(map(least, p.t.shape))


@view.rule(1.3, read_only=True)
def as_strided(p: Proposal) -> str:
    source, elements = _dense(p)
    return f"{source}.as_strided({window(p, elements, overlapping=p.chance(0.4))})"


move = Rules("copies", arithmetic=MOVES, kinds="fib", ranks=(1, 5), non_finite=True)
move("clone", "{t}.clone({|memory_format=torch.contiguous_format})", 1.2, ranks=(0, 5))
move("channels-last", "{t}.contiguous(memory_format=torch.channels_last)", 0.6, ranks=(4, 4))
move("stack", "torch.stack([{t}, {same}{|, {t} * 2}], {new_dim})", 2, arithmetic=EXACT)
move("stack-along", "torch.{hstack|vstack|dstack|column_stack}([{t}, {same}])", 0.3)
move("flip", "{t}.flip({dims})", 2.2)
move("roll", "{t}.roll({1|2|-1|-2|3|7|-9}{, {dim}|, {dim}|})", 2)
move("roll-twice", "{t}.roll(({1|-2|3}, {2|-1}), ({dim}, {other_dim}))", 0.6, ranks=(2, 5))
move("rot90", "{t}.rot90({1|2|3|-1}, ({dim}, {other_dim}))", 0.4, ranks=(2, 5))
move("tril", "{t}.tril({offset})", 1.3, ranks=(2, 5))
move("triu", "{t}.triu({offset})", 1.3, ranks=(2, 5))
move("diag", "{t}.diag({offset})", 0.4, ranks=(1, 2))
move("diag-embed", "{t}.diag_embed({offset}{|, 0, -1|, -1, -2})", 0.5, ranks=(1, 2))
move("block-diag", "torch.block_diag({t}, {same})", 0.15, ranks=(1, 2))
move("tile", "{t}.tile({2|(2, 1)|(1, 3)|(2, 2)})", 0.6)
move("repeat-interleave", "{t}.repeat_interleave({2|3}{, {dim}|, {dim}|})", 1.2)
move("meshgrid", 'torch.meshgrid({t}, {t}[1:], indexing="{ij|xy}")', 0.15, ranks=(1, 1))
move(
    "view-copy",
    "torch.{diagonal_copy({t}, {offset})|squeeze_copy({t}[None])|unfold_copy({t}, -1, 2, 1)"
    "|narrow_copy({t}, {dim}, 1, 1)|permute_copy({t}, {order})|as_strided_copy({t}.flatten()"
    ".clone(), (2,), (2,), 1)}",
    0.4,
    ranks=(2, 5),
)
move("select-scatter", "{t}.select_scatter({same}.select({dim}, 0), {dim}, {position})", 1)


@move.rule(5)
def cat(p: Proposal) -> str:
    """Parts of unequal lengths. Some are computed on the spot, empty, or of another dtype."""
    parts = ["{t}"]
    for _ in range(p.pick(1, 1, 2, 2, 3, 8 * (p.t.count < 50) or 1)):
        dtype = p.scene.any_dtype("f") if p.t.kind == "f" and p.chance(0.08) else ""
        if len(parts) > 3 or p.chance(0.35):
            parts.append(p.pick("{same}", "{t}[{before}{span}]", "{t}.flip({dim})"))
        else:
            parts.append(str(p.operand(p.resized(p.pick(1, 2, 3, 3, 5, 0)), dtype)))
    p.scene.random.shuffle(parts)
    return f"torch.cat([{', '.join(parts)}], {{dim}})"


@move.rule(1.6, ranks=(0, 4))
def repeat(p: Proposal) -> str:
    counts = [p.pick(1, 1, 2, 2, 3) for _ in range(p.t.rank + p.chance(0.3) or 1)]
    return f"{{t}}.repeat({tuple(counts)})"


@move.rule(4.5)
def pad(p: Proposal) -> str:
    """A negative width crops."""
    widths = [p.pick(0, 1, 1, 2, 2, 3, -1) for _ in range(2 * p.between(1, min(p.t.rank, 3)))]
    value = "" if p.t.kind == "b" else p.pick("", *[", value={number}"] * 3)
    return f"F.pad({{t}}, {tuple(widths)}{value})"


@move.rule(2.8, kinds="f", ranks=(2, 5))
def pad_from_edges(p: Proposal) -> str:
    dims = p.pick(*{max(p.t.rank - 2, 1), min(p.t.rank - 1, 3)})
    sizes = [least(size) for size in p.t.shape[::-1][:dims] for _ in "lr"]
    widths = tuple(p.between(0, min(n - 1, 3)) for n in sizes)
    return f'F.pad({{t}}, {widths}, mode="{{reflect|replicate|circular}}")'


@move.rule(1.5)
def slice_scatter(p: Proposal) -> str:
    n = least(p.size)
    start, step = p.between(0, n - 1), p.pick(1, 1, 2, 3)
    end = p.between(start + 1, n)
    source = p.operand(p.resized(len(range(start, end, step))))
    if isinstance(p.size, int):
        start, end = p.pick(start, start - n), p.pick(end, end - n or n + 2)
    return f"{{t}}.slice_scatter({source}, {{dim}}, {start}, {end}, {step})"


@move.rule(0.7, ranks=(2, 5))
def diagonal_scatter(p: Proposal) -> str:
    where = p.fill("{offset}, {dim}, {other_dim}")
    return f"{{t}}.diagonal_scatter({p.operand(p.peek(f'{{t}}.diagonal({where})').shape)}, {where})"


@move.rule(0.3)
def as_strided_scatter(p: Proposal) -> str:
    source, elements = _dense(p)
    where = window(p, elements, overlapping=False)
    part = p.operand(p.peek(f"{source}.as_strided({where})").shape)
    return f"{source}.as_strided_scatter({part}, {where})"


create = Rules("creation", arithmetic=EXACT, kinds="fi")
create("full-like", "torch.full_like({t}, {number}{|, dtype={floats}}) {+|*} {t}", 1.5)
create("constant-like", "torch.{zeros_like|ones_like}({t}{|, dtype={floats}})", 0.7)
create("new-constant", "{t}.{new_zeros({t}.shape)|new_ones(2, 3)|new_full((3,), {number})}", 0.7)
create("full", "torch.full({(3, 2)|()|(5,)}, {{number}|True|2.5}, device={t}.device)", 0.6)
create("literal", "{t}[..., None] * torch.tensor({[1, -2, 3]|[2]|2|[1, 2] * 5}, {like})", 0.8)
create("scalar-tensor", "{t} + torch.scalar_tensor({number}, {like})", 0.3)
create("arange", "torch.arange({0|1|-3|2}, {5|8|11}, {1|2|3}, {like})", 1.2)
create("falling-arange", "torch.arange({7|4}, {-4|0}, {-1|-2|-3}, {like})", 0.5)
create("float-arange", "torch.arange({0|-1.5}, {2.1|3}, {0.5|0.25|0.75}, device={t}.device)", 0.6)
create("positions", "{t} {+|*} torch.arange({t}.shape[-1], device={t}.device)", 1.5, ranks=(1, 5))
create("eye", "torch.eye({3|4}{|, 5|, 2}, {like})", 0.6)
create(
    "triangle-indices", "torch.{tril|triu}_indices({3|4}, {3|5}, {offset}, device={t}.device)", 0.3
)
create("sizes", "{t} * {t}.{size({dim})|shape[-1] + {t}.dim()|numel() % 5}", 0.8, ranks=(1, 5))
rounded = create.but(arithmetic=ROUNDS, kinds="f")
rounded("linspace", "torch.linspace({number}, {4|7|-5}, {1|2|5|6|9}, {like})", 1)
rounded("logspace", "torch.logspace({-1|0}, {1|2}, {4|5}, base={2|10|3}, {like})", 0.2)
_TRIGONOMETRIC = "{t} * math.{sin|cos|tan|sinh|cosh|tanh|asin|acos|atan}(1 / {size})"
rounded("size-trigonometry", ", ".join([_TRIGONOMETRIC] * 3), 0.7, ranks=(1, 5))
rounded(
    "size-arithmetic",
    "{t} * {math.sqrt({t}.shape[-1])|{t}.shape[-1] ** -0.5|({t}.shape[-1] / 3)"
    "|math.{log2|ceil|floor|trunc}({t}.shape[-1] / 3)"
    "|({t}.shape[-1] {//|%|>>|<<|&|^|-} 2 + 1)|{min|max}({t}.shape[-1], 5)"
    "|round({t}.shape[-1] / 3 + 1)|abs(1 - {t}.shape[-1])}",
    1,
    ranks=(1, 5),
)
