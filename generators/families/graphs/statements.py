"""The statements that grow a tensor graph, and how its lines become steps of the program.

Each line is a statement of its own, so that it can be muted alone.
"""

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import replace

from generators.builder import Builder, require
from generators.choices import statement_name
from generators.families.breaks import maybe_break
from generators.families.graphs.backward import backward_pass
from generators.families.graphs.subclasses import Conversion, conversion
from generators.features import statement
from generators.inductor_options import contents
from generators.model import Place, Sort, Step, mentions, renamed
from generators.tensors.model import (
    ALIASING_CHANGES,
    FOREIGN,
    GRADIENT,
    RESULT,
    Foreign,
    Given,
    Request,
    Role,
    Sketch,
    Style,
    Value,
    most,
    on_call,
    size_of,
)
from generators.values import Range, Tensor

_COMPUTE = {"pointwise": 24, "activations": 9, "reductions": 15, "scans": 1.5, "casts": 1.5}
_COMPUTE |= {"copies": 10, "indexing": 4, "updates": 4}
_LAYERS = {"products": 6, "norms": 4, "pooling": 5, "losses": 3.5}
_RARE = {"modules": 2, "catalogue": 3, "foreach": 0.7, "control": 0.7, "random": 0.4}
_RARE |= {"complex": 0.7, "blocks": 1, "selections": 0.5, "bookkeeping": 0.5, "arrays": 0.5}
_RARE |= {"fusions": 2}
_EVERYTHING = (
    _COMPUTE | _LAYERS | _RARE | {"views": 9, "creation": 2.5, "writes": 5, "aliases": 0.3}
)


def _style(lengths: tuple[int, ...], groups: Mapping[str, float], **fields: float) -> Style:
    return Style(lengths, tuple(groups.items()), **fields)  # type: ignore[arg-type]


_GLUE = {
    "pointwise": 5,
    "activations": 1,
    "reductions": 2.3,
    "scans": 0.2,
    "casts": 0.3,
    "views": 2,
    "copies": 2,
    "indexing": 0.5,
    "updates": 0.5,
}
_FUSED = {"fusions": 50, "pointwise": 10, "reductions": 11, "scans": 2, "writes": 6, "views": 6}
_FUSED |= {"copies": 5, "products": 3, "updates": 3, "indexing": 2, "norms": 2}
_MEMORY = _style(
    (14, 6, 20, 10),
    {"views": 14, "writes": 34, "copies": 9, "pointwise": 10, "reductions": 6, "indexing": 3}
    | {"updates": 14, "aliases": 6, "products": 4, "rewrites": 3, "transforms": 4}
    | {"blocks": 4, "bookkeeping": 4},
    gradients=0.35,
    views=0.4,
)
_STYLES = {
    "graph": _style(
        (22, 14, 26, 3, 18, 30, 8, 20),
        _EVERYTHING | {"rewrites": 5, "transforms": 2.5},
        gradients=0.35,
        views=0.15,
    ),
    # Views and plain arithmetic have no decompositions, so this one has fewer of them.
    "long-graph": _style(
        (32, 24, 40),
        _EVERYTHING
        | {name: 2 * share for name, share in _LAYERS.items()}
        | {"activations": 18, "pointwise": 20, "views": 5, "catalogue": 7, "transforms": 6},
        gradients=0.9,
    ),
    "memory": _MEMORY,
    "rewrites": _style(
        (12, 7, 16),
        {"rewrites": 70, "pointwise": 8, "views": 6, "writes": 4, "products": 6, "modules": 6},
        gradients=0.25,
    ),
    "dtypes": _style(
        (16, 10, 24),
        {"pointwise": 55, "casts": 30, "reductions": 8, "copies": 5, "creation": 6, "writes": 4},
        gradients=0.15,
        is_about_dtypes=True,
    ),
    "changing-sizes": _style(
        (8, 5, 11, 3),
        _EVERYTHING | {"views": 24, "copies": 20, "creation": 10, "writes": 9, "rewrites": 8},
        gradients=0.3,
        varying=1,
    ),
    "changing-numbers": _style(
        (7, 4, 10),
        _EVERYTHING
        | {"activations": 16, "views": 12, "creation": 7, "writes": 12, "rewrites": 6}
        | {"transforms": 6, "foreach": 2, "control": 1.5},
        gradients=0.4,
        numbers=0.7,
    ),
    "autograd": _style(
        (6, 4, 9),
        {"transforms": 26, "blocks": 16, "control": 8, "writes": 16, "views": 10, "aliases": 2}
        | {"pointwise": 8, "copies": 3, "updates": 4, "modules": 3, "selections": 4, "random": 2}
        | {"bookkeeping": 12},
        gradients=0.85,
        views=0.25,
    ),
    "subclasses": _style(
        (6, 3, 10),
        _COMPUTE | _LAYERS | {"views": 22, "writes": 22, "modules": 8, "blocks": 6, "aliases": 1},
        gradients=0.5,
        varying=0.2,
        views=0.2,
        subclassed=True,
    ),
    # A listed call has the sizes of its sample, so only `dynamic=True` can make them symbolic.
    "catalogue": _style(
        (12, 6, 16),
        {"catalogue": 70, "views": 9, "pointwise": 6, "copies": 5, "writes": 8, "reductions": 2},
        gradients=0.35,
        views=0.15,
        symbolic=True,
    ),
    "large": _style(
        (7, 5, 9, 3),
        {"reductions": 38, "scans": 12, "pointwise": 12, "views": 10, "copies": 7, "norms": 8}
        | {"indexing": 2, "updates": 3, "writes": 10, "products": 3, "pooling": 2},
        gradients=0.3,
        varying=0.15,
        large=True,
    ),
    "operators": _style(
        (24,),
        dict.fromkeys(_COMPUTE | _LAYERS | {"views": 1, "creation": 1, "writes": 1}, 1.0)
        | {"pointwise": 0.6, "pooling": 2, "losses": 2, "norms": 2, "modules": 0.3, "foreach": 0.3},
        gradients=0.7,
        even=True,
    ),
    "listed": _style((24,), {"catalogue": 1}, gradients=0.4, even=True),
    "patterns": _style(
        (6, 4, 8), {"rewrites": 88, "views": 5, "writes": 4, "casts": 3}, gradients=0.08, long=0.03
    ),
    "aliasing": _style((6, 4, 8), dict(_MEMORY.groups), gradients=0.2, views=0.5, long=0.03),
    "partitioned": _style(
        (3, 2, 4),
        _LAYERS | {"norms": 8, "activations": 6, "pointwise": 6, "reductions": 6, "views": 3},
        gradients=1,
        long=0.03,
    ),
    # Short, since it is called often.
    "replayed": _style(
        (4, 2, 6),
        _COMPUTE
        | {"views": 14, "writes": 8, "aliases": 1, "products": 8, "modules": 8}
        | {"creation": 5, "transforms": 4, "foreach": 2},
        gradients=0.4,
        varying=0.25,
        views=0.3,
    ),
    "fusion": _style((4, 3, 5), _FUSED, gradients=0.1, views=0.1, long=0.7),
    "changing-fusion": _style((3, 2, 4), _FUSED, varying=1),
    "changing-views": _style(
        (2, 3), {"views": 10, "copies": 6, "creation": 2, "reductions": 2}, varying=1
    ),
}
_FLOAT8 = _style(
    (6, 4, 9),
    {"float8": 50, "pointwise": 16, "views": 10, "reductions": 8, "norms": 4, "copies": 5}
    | {"writes": 4, "casts": 3},
    gradients=0.2,
    varying=0.25,
    views=0.15,
)
_OPERATE = _style((1, 2, 3, 4), _GLUE, plain=True)
_GO_ON = _style((2, 4, 6, 8), _COMPUTE | _LAYERS | {"views": 8, "writes": 3}, plain=True)

for _name, _drawn in _STYLES.items():
    statement("tensors", 0, _name)(lambda b, style=_drawn: add_graph(b, style))  # type: ignore[misc]


@statement("tensors", 10)
def operate(b: Builder) -> None:
    """A few operators, which give tensors to the other families and may take one from them."""
    add_graph(b, _OPERATE, _foreign(b) if b.chance("goes on", 0.6) else None)


@statement("tensors", 0)
def go_on(b: Builder) -> None:
    """A graph that starts from what a kernel, a number or a wrapper has just given."""
    add_graph(b, _GO_ON, _foreign(b))


@statement("low-precision", 0, "graph")
def float8_graph(b: Builder) -> None:
    """It starts from what another family has just given, if there is such a value."""
    add_graph(b, _FLOAT8, _foreign(b))


NEED_TORCH = frozenset(f"tensors.{name}" for name in (*_STYLES, "operate", "go-on"))
NEED_TORCH |= {"low-precision.graph", "ranks.sharded-graph"}
"""With these statements muted, generating imports no torch."""


def _foreign(b: Builder) -> Tensor | None:
    """The latest result of another family whose shape is known."""
    for value in reversed(b.draft.values.values()):
        if (
            isinstance(value, Tensor)
            and value.place is Place.BODY
            and value.kind == "f"
            and not value.grad
            and value.range.bound <= 2000
            and 0 < value.count <= 512
            and all(map(b.frame.by_call, value.shape))
        ):
            return value
    return None


def add_graph(
    b: Builder,
    style: Style,
    foreign: Tensor | None = None,
    *,
    fit: Callable[[Request, frozenset[int], frozenset[str]], Sketch] | None = None,
    convert: Callable[[Sketch], Conversion] | None = None,
) -> None:
    """`fit` takes the place of `growth.regrow`, and `convert` gives the arguments another type."""
    from generators.tensors import growth  # imports torch

    rotation = replace(b.frame.rotation, key=f"{b.frame.rotation.key}/{b.statement}")
    request = Request(b.ask("graph"), style, b.frame.calls, b.frame.gpu, rotation)
    if b.favoured and not style.plain:
        gradients = 0.9 if GRADIENT in b.favoured else style.gradients
        request = replace(request, style=replace(style, gradients=gradients), favoured=b.favoured)
    if b.frame.exports:
        request = replace(request, style=replace(style, gradients=0))
    if foreign:
        shape = tuple(size_of(b.frame.by_call(dim) or ()) for dim in foreign.shape)
        request = replace(request, foreign=Foreign(shape, foreign.dtype, foreign.range.bound))
    whole = growth.grow(request)
    require(whole.lines)
    lines = frozenset(
        number
        for number, line in whole.lines
        if b.refuses(line.feature) or statement_name(b.statement + number) in b.muted
    )
    features = {feature for given in whole.givens for feature in given.features}
    sketch = (fit or growth.regrow)(request, lines, frozenset(filter(b.refuses, features)))
    if sketch.lines:
        b.note("graph")
        if not style.plain:
            b.note("deep graph")
        if style.long > Style.long:
            b.note("for the scheduler")
        if style.symbolic:
            b.note("symbolic")
        converted = conversion(b) if style.subclassed else Conversion()
        converted = convert(sketch) if convert else converted
        _Steps(b, sketch, {FOREIGN: foreign.name} if foreign else {}).add(converted)
        if not style.plain and len(whole.lines) > 2:
            _maybe_cut(b, b.pick(*range(2, len(whole.lines) + 1)))


def _maybe_cut(b: Builder, number: int) -> None:
    """At times break the graph before a line, so that views and their bases become arguments."""
    steps = b.draft.steps
    later = [n for n, step in enumerate(steps) if step.statement >= b.statement + number]
    if later and (gap := maybe_break(b, "graph.cut", 0.15)):
        steps.insert(later[0], Step(Place.BODY, gap.strip(), statement=b.statement))


class _Steps:
    """Adds the steps of one graph, under names that are new to the program."""

    def __init__(self, b: Builder, sketch: Sketch, names: dict[str, str]) -> None:
        self.b, self.sketch, self.names = b, sketch, names
        self.givens = [given for given in sketch.givens if given.role is not Role.FOREIGN]
        for given in self.givens:
            stem = "x" if given.role is Role.ARGUMENT else given.name.rstrip("0123456789")
            names[given.name] = b.name(stem)
        self.results = [name for _, line in sketch.lines for name in line.results]
        names |= {name: b.name("t") for name in self.results}
        written = (line.written for _, line in sketch.lines if line.written)
        self.written = {sketch.values[name].memory for name in written}
        """The memory that is written to."""
        self.written |= {g.name for g in self.givens if g.written and g.role is Role.ARGUMENT}

    def add(self, converted: Conversion) -> None:
        b, first = self.b, self.b.statement
        remade: set[str] = set()
        for given in self.givens:
            self._add_given(given, remade, converted)
        for number, line in self.sketch.lines:
            b.statement = first + number
            b.use(line.feature)
            code = renamed(line.code.replace(RESULT, ", ".join(line.results)), self.names)
            memory = self.sketch.values[line.written].memory if line.written else None
            writes = [n for n, value in self.sketch.values.items() if value.memory == memory]
            writes += [
                g.name for g in self.givens if _keeps_state(g) and g.name in mentions(line.code)
            ]
            sort = Sort.TENSOR if len(line.results) == 1 else Sort.OTHER
            defined, changed = (tuple(self.names[n] for n in ns) for ns in (line.results, writes))
            b.draft.steps.append(Step(Place.BODY, code, defined, sort, changed, 0, b.statement))
        b.statement = first
        self._add_outputs(converted.gradients)
        self._note_traits()
        b.draft.options |= self.sketch.options

    def _add_given(self, given: Given, remade: set[str], converted: Conversion) -> None:
        b, name = self.b, self.names[given.name]
        for feature in given.features:
            with b.in_frame() if feature == ALIASING_CHANGES else contextlib.nullcontext():
                b.use(feature)
        template = converted.template(given, self.sketch)
        codes = [renamed(given.statement(n, template), self.names) for n in range(b.frame.calls)]
        if given.role in (Role.LAYER, Role.DEFINITION):
            b.emit(Place.SETUP if given.role is Role.LAYER else Place.MODULE, codes[0], name)
            return
        value = self.sketch.values.get(given.name)
        sort = Sort.TENSOR if value else Sort.OTHER
        b.draft.steps.append(Step(Place.ARGUMENT, codes[0], (name,), sort, (), 0, b.statement))
        stale = value and value.memory in self.written
        if stale or len(set(codes)) > 1 or remade & mentions(given.sources[0]):
            remade.add(given.name)
            for call in range(1, b.frame.calls):
                b.change(call, codes[call], name)

    def _add_outputs(self, keywords: str) -> None:
        b, sketch, names = self.b, self.sketch, self.names
        read = {name for _, line in sketch.lines for name in mentions(line.code)}
        outputs = [
            name
            for name in self.results
            if name in sketch.shown
            or name not in read
            or (name in self.written and sketch.values[name].memory == name)
        ]
        last_read = {
            name for _, line in sketch.lines if len(line.results) == 1 for name in line.results
        }
        for name in outputs:
            # A result that nothing reads is an output anyway, unless another family takes it.
            if name in read or name not in last_read or sketch.values[name].grad:
                b.show(names[name])
        self._offer([name for name in self.results if name not in read] or self.results[-1:])
        trained = [g for g in self.givens if GRADIENT in g.features]
        # A compiled backward pass gives zeros, and not None, for an output that is left out.
        reached = [*outputs, *(given.name for given in self.givens if given.name in self.written)]
        if differentiated := [names[name] for name in reached if sketch.values[name].grad]:
            leaves = {names[given.name]: given.role is Role.LAYER for given in trained}
            rewritten = any(given.written and given.role is Role.LAYER for given in self.givens)
            backward_pass(
                b, differentiated, leaves, keywords, may_wait=b.frame.calls > 1 and not rewritten
            )
        for given in self.givens:
            if given.role is Role.LAYER and _keeps_state(given):
                copies = f"[kept.clone() for kept in {names[given.name]}.state_dict().values()]"
                b.observe(copies, place=Place.AFTER)
            elif given.name in self.written:
                b.observe(names[given.name], place=Place.AFTER)
        # A compiler may write to an argument that the program does not, or return it for a copy.
        unwritten = sketch.shown - self.written
        if kept := [names[given.name] for given in self.givens if given.name in unwritten]:
            b.observe(f"[{', '.join(kept)}]", place=Place.AFTER)

    def _offer(self, results: list[str]) -> None:
        """Bring results into the scope of the other families, with their measured ranges."""
        final = {
            name for _, line in self.sketch.lines if line.traits.final for name in line.results
        }
        for name in results:
            value = self.sketch.values[name]
            if _can_be_offered(value) and name not in final and not self._shares_argument(value):
                shapes = [on_call(value.shape, call) for call in range(self.b.frame.calls)]
                shape = tuple(map(self.b.frame.dim, zip(*shapes, strict=True)))
                values = Range(max(value.bound, 1), value.bits)
                tensor = Tensor(self.names[name], value.dtype, shape, values)
                self.b.draft.values[f"{self.b.scope}/{name}"] = tensor

    def _shares_argument(self, value: Value) -> bool:
        return value.memory in self.written or value.memory == FOREIGN

    def _note_traits(self) -> None:
        b, values = self.b, self.sketch.values
        traits = {
            "inexact": b.has("grad") or not all(value.exact for value in values.values()),
            "aliases": self.written or any(value.memory != name for name, value in values.items()),
            "sizes vary": any(not isinstance(n, int) for v in values.values() for n in v.shape),
            "layers": any(given.role is Role.LAYER for given in self.givens),
            "layers change": any(g.role is Role.LAYER and g.written for g in self.givens),
        }
        for trait, holds in traits.items():
            if holds:
                b.note(trait)
        sources = [given.sources[0] for given in self.givens if given.role is not Role.ARGUMENT]
        b.draft.contents |= contents(
            "\n".join([*sources, *(line.code for _, line in self.sketch.lines)]),
            ((tuple(map(most, v.shape)), v.dtype, v.grad) for v in values.values()),
        )


def _keeps_state(given: Given) -> bool:
    return given.written or (given.role is Role.LAYER and "Norm" in given.sources[0])


def _can_be_offered(value: Value) -> bool:
    usual = value.kind == "f" or value.dtype in ("int64", "int32")
    plain = value.finite and not value.grad and not value.overlaps and value.gain <= 4
    sized = value.rank <= 3 and all(on_call(value.shape, 0)) and value.count <= 512
    return usual and plain and sized
