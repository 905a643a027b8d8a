"""Reading and writing at indices. Only a write that accumulates gets repeated ones."""

from generators.builder import require
from generators.tensors.model import Shape, Size, Value, least
from generators.tensors.proposal import Proposal, hole
from generators.tensors.rules import EXACT, MOVES, ROUNDS, Rules

read = Rules("indexing", arithmetic=MOVES, kinds="fi", ranks=(1, 5))
update = Rules("updates", arithmetic=EXACT, kinds="fi", ranks=(1, 5))
"""These copy their operand and write to the copy, which Inductor tries to do without."""


def _within(p: Proposal, length: Size) -> Shape:
    """The shape of an index for `gather` or `scatter`, which may be smaller than that of `t`."""
    full = p.resized(length)
    if p.chance(0.7):
        return full
    dim = p.dim % p.t.rank
    return tuple(n if d == dim else p.between(1, least(n)) for d, n in enumerate(full))


@hole
def spread(p: Proposal) -> Value:
    """An index for `gather` or for a `scatter` that accumulates."""
    return p.indices(_within(p, p.between(1, 6)), p.size)


@hole
def spread_values(p: Proposal) -> Value:
    index = p.drawn("spread")
    assert isinstance(index, Value)
    return p.operand(index.shape)


@hole
def distinct(p: Proposal) -> Value:
    """A vector of indices along `dim`, none of them repeated."""
    return p.distinct_indices(p.size)


def _rows_for(p: Proposal, index: str) -> Value:
    vector = p.drawn(index)
    assert isinstance(vector, Value)
    return p.operand(p.resized(vector.shape[0]))


@hole
def rows(p: Proposal) -> Value:
    """One slice of `t` for each entry of `index`."""
    return _rows_for(p, "index")


@hole
def distinct_rows(p: Proposal) -> Value:
    return _rows_for(p, "distinct")


@hole
def distinct_spread(p: Proposal) -> str:
    """An index for `scatter` that names no element twice."""
    shape = tuple(-1 if d == p.dim % p.t.rank else 1 for d in range(p.t.rank))
    return p.fill(f"{{distinct}}.view({shape}).expand_as({{distinct_rows}})")


read("index-select", "{t}.index_select({dim}, {index})", 2.5)
read("gather", "{t}.gather({dim}, {spread})", 3)
read(
    "take-along",
    "{t}.take_along_dim({same}.detach().argsort(dim={dim}, stable=True), {dim})",
    0.5,
    jumps=True,
)
read("gather-computed", "{t}.gather({dim}, {same}.long() % {t}.size({dim}))", 0.8, jumps=True)
read("take", "{t}.take({index})", 0.3)
read("index-listed", "{t}[{before}[{position}, 0, -1]]", 0.6)
update("index-add", "{t}.index_add({dim}, {index}, {rows}{|, alpha={2|-1|3}})", 2)
update("index-copy", "{t}.index_copy({dim}, {distinct}, {distinct_rows})", 1)
update("index-fill", "{t}.index_fill({dim}, {index}, {number})", 1)
update("scatter", "{t}.scatter({dim}, {distinct_spread}, {distinct_rows})", 1.5)
update("scatter-value", "{t}.scatter({dim}, {spread}, {number})", 1)
update("scatter-add", "{t}.scatter_add({dim}, {spread}, {spread_values})", 1.8)
update(
    "scatter-reduce",
    '{t}.scatter_reduce({dim}, {spread}, {spread_values}, "{sum|sum|amax|amin}",'
    " include_self={flag})",
    2,
)
rounded = update.but(arithmetic=ROUNDS, kinds="f", most=8)
rounded(
    "scatter-mean",
    '{t}.scatter_reduce({dim}, {spread}, {spread_values}, "{mean|prod}", include_self={flag})',
    0.6,
    jumps=True,
)
rounded(
    "index-reduce",
    '{t}.index_reduce({dim}, {index}, {rows}, "{mean|amax|amin|prod}", include_self={flag})',
    0.5,
    jumps=True,
)
update("masked-scatter", "{t}.masked_scatter({mask}, {same})", 0.5)
read("one-hot", "F.one_hot({t}.long() % 5, {5|7})", 0.6, jumps=True, ranks=(0, 3))


_INDEX_SHAPES: list[list[Shape]] = [
    [(3,)],
    [(2, 3)],
    [(4,), (4,)],
    [(2, 1), (3,)],
    [(3,), (2, 1), (1,)],
]


@read.rule(3.5)
def index_by_tensors(p: Proposal) -> str:
    """Index tensors that broadcast, side by side or with slices between them."""
    shapes = p.pick(*_INDEX_SHAPES)
    require(len(shapes) <= p.t.rank)
    subscripts = [p.pick(":", ":", ":", "1:") for _ in p.t.shape]
    for dim, shape in zip(p.scene.random.sample(range(p.t.rank), len(shapes)), shapes, strict=True):
        subscripts[dim] = str(p.indices(shape, p.t.shape[dim], negative=p.chance(0.6)))
    return f"{{t}}[{', '.join(subscripts)}]"


@hole
def put_arguments(p: Proposal) -> str:
    """Those of `index_put`."""
    accumulate, count = p.chance(0.55), p.between(1, min(least(p.t.shape[0]), 5))
    first = p.t.shape[0]
    indices = [
        p.indices((count + 2,), first, negative=True)
        if accumulate
        else p.distinct_indices(first, count)
    ]
    if p.t.rank > 1 and p.chance(0.4):
        indices.append(p.indices(indices[0].shape, p.t.shape[1], negative=True))
    full = (*indices[0].shape, *p.t.shape[len(indices) :])
    values = p.operand(p.pick(full, full, full[1:], ()))
    listed = ", ".join(map(str, indices))
    return f"[{listed}], {values}" + ", accumulate=True" * accumulate


update("index-put", "{t}.index_put({put_arguments})", 2.5)


@update.rule(0.6)
def put_by_mask(p: Proposal) -> str:
    mask = p.new(p.t.shape[: p.between(1, p.t.rank)], "bool")
    return f"{{t}}.index_put([{mask}], {p.new((), grad=False)}, accumulate={{flag}})"


@read.rule(2.5, kinds="f", ranks=(2, 2))
def embedding(p: Proposal) -> str:
    tokens, rows = p.indices(p.pick((6,), (2, 4), (3, 3)), p.t.shape[0]), least(p.t.shape[0])
    padding = p.pick("", *[f", padding_idx={p.between(-rows, rows - 1)}"] * 2)
    return f"F.embedding({tokens}, {{t}}{padding}{{||, scale_grad_by_freq=True}})"


@rounded.rule(0.4, ranks=(2, 2), portable=False)
def embedding_bag(p: Proposal) -> str:
    return f'F.embedding_bag({p.indices((3, 4), p.t.shape[0])}, {{t}}, mode="{{sum|mean}}")'


@read.rule(1.3, jumps=True)
def bucketize(p: Proposal) -> str:
    edges = p.new((p.between(2, 7),), domain="{}.sort().values.contiguous()", grad=False)
    if p.chance(0.55):
        return f"torch.bucketize({{t}}, {edges}, right={{flag}}{{|, out_int32=True}})"
    if p.chance(0.5):
        edges = p.new((*p.t.shape[:-1], 5), domain="{}.sort().values", grad=False)
    return f"torch.searchsorted({edges}, {{t}}, {{right={{flag}}|side='right'}})"


@read.rule(1.2, ranks=(2, 5))
def starred_index(p: Proposal) -> str:
    """The subscript is built as a list and unpacked. Before Python 3.11 that needs parentheses."""
    count = p.between(1, p.t.rank - 1)
    kinds = "slice(None)", "slice(1, None)", "0", "-1", "tensor"
    drawn = (p.pick(*kinds) for _ in range(count))
    parts = [
        str(p.indices((3,), size)) if part == "tensor" else part
        for part, size in zip(drawn, p.t.shape, strict=False)
    ]
    listed = f"[{', '.join(parts)}]"
    return f"{{t}}[({{*{listed},|*{listed}, -1|None, *{listed}|*{listed}, ..., None}})]"
