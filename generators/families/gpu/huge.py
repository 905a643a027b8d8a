"""Tensors with more than 2**31 elements, whose far ends no 32-bit offset reaches.

They hold -1, 0 and 1 in a 16-bit float, so that sums are exact. A huge result is compared by the
sums of its rows and columns.
"""

from dataclasses import dataclass

from generators.builder import Builder, require
from generators.families.gpu import company
from generators.features import Group, statement
from generators.model import Place
from generators.values import Range

SHARES = {"read": 3, "write": 2, "build": 1}
"""How often each statement is drawn."""
LIMIT = 2**31
_FAR = 128
"""So many rows lie past the limit."""
_GIB = 4.1
"""What one such tensor takes."""


@dataclass(frozen=True)
class Table:
    """A matrix that is huge on the last call, and may be so on the others."""

    name: str
    rows: tuple[int, ...]
    """On each call."""
    width: int
    dtype: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Use:
    """An expression, and how many more huge tensors eager mode needs for it at most."""

    code: str
    copies: int = 0


READS: Group[[Table], Use] = Group("huge-read")


def _ternary(shape: tuple[int, ...], seed: int, dtype: str) -> str:
    return f"ternary({shape}, {seed}, device, torch.{dtype})"


def _table(b: Builder, name: str) -> Table:
    width = b.variant("huge-width", {"round": 4096, "model": 2304, "odd": 1001, "long": 33280}, 0.6)
    rows = -(-LIMIT // width) + _FAR
    plans = {"same": rows, "small-first": 2 * _FAR, "just-below-first": rows - _FAR - 1}
    first = b.variant("huge-rows", plans, 0.4)
    if first != rows or b.maybe("huge.symbolic", 0.2):
        b.note("sizes vary")
    dtype = b.variant("huge-dtype", {name: name for name in ("bfloat16", "float16")}, 0.3)
    b.note("graph")
    return Table(name, (first, *[rows] * (b.frame.calls - 1)), width, dtype)


def _given(b: Builder) -> Table:
    t = _table(b, b.name("table"))
    sources = [_ternary((rows, t.width), 1, t.dtype) for rows in t.rows]
    if b.maybe("huge.column-major", 0.15):
        sources = [f"{_ternary((t.width, rows), 1, t.dtype)}.t()" for rows in t.rows]
    company.each_call(b, t.name, sources)
    if b.maybe("huge.marked-dynamic", 0.25):
        b.change(0, f"torch._dynamo.maybe_mark_dynamic({t}, {b.pick(0, 1)})", t.name)
    return t


def _places(b: Builder, t: Table) -> str:
    """An argument with the numbers of `_FAR` different rows, from the last to near the first."""
    name = b.name("places")
    narrow = b.maybe("huge.int32-indices", 0.6)
    end = f", device=device{', dtype=torch.int32' * narrow})"
    steps = [f"{rows - 1} - {rows // _FAR} * torch.arange({_FAR}{end}" for rows in t.rows]
    company.each_call(b, name, steps)
    return name


def _small(b: Builder, t: Table, *shape: int) -> str:
    name = b.name("small")
    b.emit(Place.ARGUMENT, f"{name} = {_ternary(shape, company.seed(b), t.dtype)}", name)
    return name


def _some_rows(b: Builder, t: Table) -> str:
    """A view of `_FAR` rows, whose offset or whose strides reach past the limit."""
    views = {
        "last": f"{t}[-{_FAR}:]",
        "spread": f"{t}[{t}.shape[0] % {_FAR} :].unflatten(0, ({_FAR}, -1))[:, -1]",
        "narrowed": f"{t}.narrow(0, {t}.shape[0] - {_FAR}, {_FAR})",
    }
    view = b.variant("huge-view", views, 0.6)
    if len(set(t.rows)) == 1 and b.maybe("huge-view.made-outside", 0.3):
        b.emit(Place.ARGUMENT, f"{(name := b.name('view'))} = {view}", name)
        return name
    return view


def _elementwise(b: Builder, x: str) -> str:
    return b.pick("({} + 1)", "({} * 2)", "{}.abs()", "{}.relu()", "(-{})").format(x)


def _reduced(b: Builder, x: str, dim: str) -> str:
    forms = {"sum": "sum({}, dtype=torch.float32)", "max": "amax({})", "place": "argmax({})"}
    return f"{x}.{b.variant('huge-reduction', forms, 0.4).format(dim)}"


@READS.add(3)
def part(b: Builder, t: Table) -> Use:
    x = b.pick(_some_rows(b, t), f"{t}[:, -3:]", f"{t}.t()[5:7]")
    return Use(_reduced(b, x, "-1") if b.maybe("huge.reduced", 0.4) else _elementwise(b, x))


@READS.add(4)
def rows(b: Builder, t: Table) -> Use:
    forms = {
        "index": "{0}[{1}]",
        "select": "{0}.index_select(0, {1})",
        "embedding": "F.embedding({1}, {0})",
        "elements": f"{{0}}[{{1}}, {{1}} % {t.width}]",
        "transposed": "{0}.t()[:, {1}]",
        "gather": "{0}.gather(0, {1}.long()[:, None].expand(-1, 8))",
        "computed": "{0}[({1} + 1) // 2 * 2 - 1]",
    }
    return Use(_elementwise(b, b.variant("huge-rows-by", forms, 0.8).format(t, _places(b, t))))


@READS.add(3)
def reduction(b: Builder, t: Table) -> Use:
    fused = b.maybe("huge.fused", 0.4)
    x = f"({t} * {_small(b, t, t.width)})" if fused else t.name
    return Use(_reduced(b, x, b.pick("0", "1", "1", "None")).replace("amax(None", "amax("), fused)


@READS.add(3)
def whole(b: Builder, t: Table) -> Use:
    forms = {
        "elementwise": _elementwise(b, t.name),
        "flipped": f"{t}.flip({b.pick(0, 1)})",
        "transposed": f"{t}.t().contiguous()",
        "joined": f"torch.cat([{t}[:3], {t}])",
        "padded": f"F.pad({t}, (1, 0, 0, 1))",
        "halves": f"{t}[:, :500] * {t}[:, -500:]",
        "lower-half": f"{t}.tril(-100)",
    }
    return Use(b.variant("huge-whole", forms, 0.8), 2)


@READS.add(4)
def product(b: Builder, t: Table) -> Use:
    """Over few enough terms that the result is exact in 16 bits."""
    if b.maybe("huge.tuned", 0.7):
        tuned = '"max_autotune": True, "max_autotune_gemm_backends": "TRITON"'
        b.draft.options["option.max-autotune"] = tuned
    forms = {"rows": f"{_some_rows(b, t)}[:, :512] @ {{}}", "all": f"{t}[:, -512:] @ {{}}"}
    if b.maybe("huge.right-operand", 0.25):
        return Use(f"{_small(b, t, 32, _FAR)} @ {_some_rows(b, t)}", 1)
    return Use(b.variant("huge-product", forms, 0.4).format(_small(b, t, 512, 32)), 1)


@READS.add(2)
def attention(b: Builder, t: Table) -> Use:
    """Keys and values that lie far apart in a cache."""
    cache, query = _some_rows(b, t), _small(b, t, 1, 2, b.pick(1, _FAR), 32)
    parts = (f"{cache}[:, {n}:{n + 64}].unflatten(1, (1, 2, 32))" for n in (0, 64))
    operands = ", ".join([query, *(f"{part}.permute(1, 2, 0, 3)" for part in parts)])
    b.note("inexact")
    return Use(f"flex_attention({operands})")


def _observe(b: Builder, use: Use, tables: int, before: str = "", *writes: str) -> None:
    require(not b.draft.gpu_memory)
    b.draft.gpu_memory = int(_GIB * (tables + use.copies) + 2)
    result = b.name("result")
    b.emit(Place.BODY, f"{before}\n{result} = {use.code}".lstrip(), result, writes=writes)
    b.observe(f"summary({result})", place=Place.AFTER)
    if not b.has("inexact"):
        corner = f"{result}[(-1,) * {result}.ndim].clamp(-8, 8).expand(4)"
        company.offer(b, corner, (4,), Range(8))


def _amount(b: Builder) -> str:
    """Source for a number to add: 1, or one that depends on another family's value."""
    if tensor := company.result_in_scope(b, "huge.reads-result"):
        return f"({tensor}.flatten()[0] < 999)"
    number = company.number_in_scope(b, "huge.reads-number")
    return f"({number} * 0 + 1)" if number else "1"


@statement("huge", 0)
def read(b: Builder) -> None:
    t = _given(b)
    use = READS(b, t)
    if not use.copies:
        use = Use(company.through_wrappers(b, use.code, t.name))
    if (amount := _amount(b)) != "1":
        use = Use(f"({use.code}) + {amount}", use.copies)
    _observe(b, use, len(set(t.rows)))


@statement("huge", 0)
def write(b: Builder) -> None:
    """Into an argument, or into a new tensor, as when rows are put back in their order."""
    is_new = b.maybe("huge.new-target", 0.5)
    t = _table(b, b.name("target")) if is_new else _given(b)
    new, amount = _small(b, t, _FAR, t.width), _amount(b)
    forms = {
        "index": "{0}[{1}] = {2}",
        "add": "{0}.index_add_(0, {1}, {2})",
        "accumulate": "{0}.index_put_(({1},), {2}, accumulate=True)",
        "copy": "{0}.index_copy_(0, {1}.long(), {2})",
        "scatter": "{0}.scatter_(0, {1}.long()[:, None].expand_as({2}), {2})",
        "slice": f"{{0}}[-{_FAR}:] = {{2}}",
        "column": f"{{0}}[:, -2] += {amount}",
        "all": f"{{0}}.add_({amount})",
    }
    code = b.variant("huge-write", forms, 0.8).format(t, _places(b, t), new)
    if is_new:
        company.each_call(b, (count := b.name("count")), list(map(str, t.rows)))
        b.emit(Place.BODY, f"{t} = {new}.new_zeros({count}, {t.width})", t.name)
    view = b.pick("", "[:-1]", f"[-{_FAR}:] + 1")
    _observe(b, Use(f"{t}{view}", 2), len(set(t.rows)), code, t.name)


@statement("huge", 0)
def build(b: Builder) -> None:
    """From small arguments, so that only the loops or the result are huge."""
    t, column = _table(b, ""), b.name("column")
    company.each_call(b, column, [_ternary((rows, 1), 2, t.dtype) for rows in t.rows])
    row = _small(b, t, t.width)
    forms = {
        "outer": f"({column} * {row})",
        "repeated": f"{column}.repeat(1, {t.width})",
        "looked-up": f"torch.stack([{row}, -{row}, {row} * 0])[{column}[:, 0].int() + 1]",
        "product": f"({column}.expand(-1, 16) @ {row}.expand(16, -1))",
    }
    code = b.variant("huge-built", forms, 0.7)
    if "@" in code and b.maybe("huge.tuned", 0.7):
        b.draft.options["option.max-autotune"] = '"max_autotune": True'
    if b.maybe("huge.reduced", 0.5):
        code = _reduced(b, code, b.pick("0", "1"))
    _observe(b, Use(code, 2), 0)
