"""The holes that templates can name. Each draws from all that is legal for the operand at hand."""

from generators.builder import require
from generators.tensors.model import Shape, Value, least
from generators.tensors.proposal import Proposal, hole


def broadcasts_to(shape: Shape, full: Shape) -> bool:
    pairs = zip(reversed(shape), reversed(full), strict=False)
    return len(shape) <= len(full) and all(size in (1, other) for size, other in pairs)


def narrower(p: Proposal) -> Shape:
    """A shape that broadcasts to that of `t`."""
    shape = p.t.shape
    if p.chance(0.55):
        return shape
    kept = tuple(size if p.chance(0.6) else 1 for size in shape)
    return p.pick(kept, kept, shape[-1:], shape[1:], (*shape[:-1], 1)[: len(shape)], ())


def _broadcasting(p: Proposal, dtype: str, *, other_dtype: bool = False) -> Value:
    def fits(value: Value) -> bool:
        wider = p.written is None and broadcasts_to(p.t.shape, value.shape)
        typed = value.dtype not in (p.t.dtype, "bool") if other_dtype else value.dtype == dtype
        return typed and (wider or broadcasts_to(value.shape, p.t.shape))

    shape = narrower(p)
    if p.written is None and 1 in p.t.shape and p.chance(0.5):  # it is `t` that broadcasts
        shape = tuple(p.scene.size() if size == 1 else size for size in p.t.shape)
    return p.partner(fits, shape, dtype)


@hole
def t(p: Proposal) -> Value:
    """The first operand."""
    return p.t


@hole
def u(p: Proposal) -> Value:
    """An operand of the same dtype, whose shape broadcasts with that of `t`."""
    return _broadcasting(p, p.t.dtype)


@hole
def v(p: Proposal) -> Value:
    """Another such operand."""
    return _broadcasting(p, p.t.dtype)


@hole
def mixed(p: Proposal) -> Value:
    """Like `u`, but at times of another dtype, so that the result's is promoted."""
    if p.written or not p.chance(0.8 if p.scene.style.is_about_dtypes else 0.2):
        return _broadcasting(p, p.t.dtype)
    dtype = p.scene.other_dtype(p.t.dtype)
    if p.chance(0.3):  # a 0-d tensor is promoted by other rules
        return p.operand((), dtype)
    return _broadcasting(p, dtype, other_dtype=True)


@hole
def same(p: Proposal) -> Value:
    """An operand of the same shape and dtype."""
    return p.operand(p.t.shape)


@hole
def mask(p: Proposal) -> Value:
    """Booleans whose shape broadcasts to that of `t`."""
    return p.partner(
        lambda value: value.kind == "b" and broadcasts_to(value.shape, p.t.shape),
        narrower(p),
        "bool",
    )


@hole
def divisor(p: Proposal) -> Value:
    """An operand of either sign that is never zero."""
    return p.new(narrower(p), domain="nonzero")


@hole
def positive(p: Proposal) -> str:
    """`t`, made positive."""
    return p.fill("({t}.abs() + {0.5|1|0.25})")


@hole
def unit(p: Proposal) -> str:
    """`t`, brought strictly between -1 and 1."""
    return f"({p.t} / {2 ** int(p.t.bound).bit_length()})"


@hole
def number(p: Proposal) -> float:
    """A number that is exact in the dtype of `t`."""
    if p.t.kind == "f":
        return p.pick(2, 3, -1, -2, 0.5, 1.5, -0.5, 2.5, -1.5, 0.25, 2.0, -3.0)
    return p.pick(2, 3, 5, *(() if p.t.dtype == "uint8" else (-1, -2, -3)))


@hole
def low(p: Proposal) -> float:
    return p.pick(-2, -1, 0, *((-1.5, -0.5, 0.5) if p.t.kind == "f" else ()))


@hole
def high(p: Proposal) -> float:
    return p.pick(1, 2, 3, *((1.5, 2.5) if p.t.kind == "f" else ()))


@hole
def flag(p: Proposal) -> bool:
    return p.chance(0.5)


@hole
def keepdim(p: Proposal) -> str:
    """A keyword after a comma, or nothing."""
    return ", keepdim=True" * p.chance(0.5)


@hole
def floats(p: Proposal) -> str:
    """A floating-point dtype."""
    return "torch." + p.pick("float32", "float32", "float64", "float16", "bfloat16")


@hole
def like(p: Proposal) -> str:
    """Keywords that give a new tensor the dtype and device of `t`."""
    return f"dtype={p.t}.dtype, device={p.t}.device"


@hole
def dim(p: Proposal) -> int:
    return p.dim


@hole
def other_dim(p: Proposal) -> int:
    rank = p.t.rank
    return p.pick(*(d for d in range(-rank, rank) if (d - p.dim) % rank))


@hole
def new_dim(p: Proposal) -> int:
    """Where a dimension can be inserted."""
    return p.between(-p.t.rank - 1, p.t.rank)


@hole
def dims(p: Proposal) -> int | tuple[int, ...]:
    """One dimension or several, in any order."""
    if p.t.rank < 2 or p.chance(0.6):
        return p.dim
    chosen = p.scene.random.sample(range(p.t.rank), p.between(2, min(p.t.rank, 3)))
    return tuple(d - p.t.rank * p.chance(0.3) for d in chosen)


@hole
def order(p: Proposal) -> str:
    """A permutation of the dimensions."""
    chosen = p.scene.random.sample(range(p.t.rank), p.t.rank)
    return str(tuple(d - p.t.rank * p.chance(0.15) for d in chosen))


@hole
def size(p: Proposal) -> object:
    """The size of `dim`."""
    return p.size


@hole
def position(p: Proposal) -> int:
    """An index along `dim`, counted from either end."""
    return p.between(-least(p.size), least(p.size) - 1)


@hole
def count(p: Proposal) -> int:
    """From 1 to the size of `dim`."""
    return p.between(1, least(p.size))


@hole
def offset(p: Proposal) -> int:
    """Of a diagonal."""
    return p.pick(0, 1, -1, 1, -1, 2, -2, 3)


@hole
def index(p: Proposal) -> Value:
    """A vector of indices along `dim`. Some may be repeated."""
    return p.indices((p.between(2, 7),), p.size)


@hole
def span(p: Proposal) -> str:
    """A slice along `dim`. Its ends may be negative or out of range."""
    n = least(p.size)
    start = p.between(0, max(n - 2, 0)) if p.chance(0.7) else 0
    stop = p.between(min(start + 2, n), n)
    first = p.pick(start or "", start or "", start - n, *([-n - 2] if not start else []))
    last = p.pick(stop, stop - n) if stop < n else p.pick("", "", n, n + 3)
    return f"{first}:{last}{p.pick('', '', ':2', ':2', ':3')}"


@hole
def before(p: Proposal) -> str:
    """What precedes the subscript of `dim`."""
    require(p.t.rank)
    last = p.dim % p.t.rank == p.t.rank - 1
    return "..., " if last and p.t.rank > 1 else ":, " * (p.dim % p.t.rank)
