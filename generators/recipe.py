"""From a seed to a program: the frame, the statements, and the options of `compile`."""

import functools
from dataclasses import dataclass, replace
from typing import Any

import generators.families  # noqa: F401 - registers the statements
from generators import plugins
from generators.builder import Builder, Frame, OperatorRotation, require
from generators.choices import Choices, statement_name
from generators.families import entries, inputs, options, routes, twins
from generators.families.gpu import cuda_graphs, huge, streams
from generators.features import STATEMENTS, Statement
from generators.inductor_options import Device
from generators.model import STATEMENT_GAP, Place, Sort
from generators.neighbours import pruned
from generators.program import Program
from generators.values import Range, Tensor

__all__ = ["FAMILIES", "Recipe", "generate", "statement_name"]

FAMILIES = tuple(sorted({statement.family for statement in STATEMENTS.values()}))


@dataclass(frozen=True)
class Theme:
    """A kind of program. Python-level bugs show in Dynamo alone, which is several times faster."""

    weight: float
    """About its percentage of the default programs."""
    families: tuple[str, ...]
    backends: tuple[str, ...]
    lengths: tuple[int, ...]
    """How many statements are drawn. Inductor costs most for the first, and guards for the last."""
    opening: tuple[str, ...] = ()
    """Statements that come before those, each free to use what the earlier ones made.

    `a|b` is one of the two. One that ends in `?` is there at times, if its family is in focus.
    """
    calls: int = 2
    """The fewest. A graph for any size comes at the second call, and is tested by a third."""
    devices: Device = Device.CUDA | Device.EMULATED | Device.CPU
    """On the others it is drawn only if nothing else is in focus."""
    is_rewritable: bool = True
    """False if it keeps rules that no eager run would show a rewrite to have broken."""


_MOSTLY_DYNAMO = ("eager",) * 18 + ("aot_eager", "inductor")
_MOSTLY_INDUCTOR = ("inductor",) * 6 + ("aot_eager", "eager")
_FEW, _SOME = (0, 0, 1, 2), (1, 2, 2, 3, 4)
_DECOMPOSED = "aot_eager_decomp_partition"
"""Inductor's decompositions and its partitioner, at a fraction of the cost of its kernels."""
_GRAPH_ALONE = (0, 0, 0, 0, 0, 1)
_FOR_RANKS = "aot_eager", "aot_eager", "inductor"
_COLLECTIVES = "ranks.collective", "tensors.go-on"
_BEFORE = "tensors.operate?", "item.float-from-tensor?", "wrappers.call?", "triton.launch?"
_AFTER = "tensors.go-on?", "triton.launch?"
_AT_TIMES = 0.3


def _one_of(family: str, shares: dict[str, int]) -> str:
    return "|".join(f"{family}.{name}" for name, share in shares.items() for _ in range(share))


def _gpu_path(weight: float, family: str, *core: str, calls: int = 2) -> Theme:
    """A path that large models take, between statements that give it values and take its own.

    Its weight allows for its cost. On a GPU, a program of streams takes a worker about 1 s, one of
    huge tensors 2 s, one of CUDA graphs 4 s and one of flex attention 8 s.
    """
    devices = Device.CUDA | Device.EMULATED if family == "flex" else Device.CUDA
    opening = *_BEFORE, *core, *_AFTER
    return Theme(weight, (family,), ("inductor",), (0,), opening, calls, devices, False)


_THEMES = {
    "mixed": Theme(
        32,
        ("triton", "prune", "item", "wrappers"),
        ("inductor",),
        (0, 0, 0, 1),
        (
            *("tensors.operate", "item.float-from-tensor", "wrappers.call", "prune.launch"),
            "tensors.go-on",
        ),
    ),
    "wrappers": Theme(11.2, ("wrappers",), _MOSTLY_DYNAMO, (2, 3, 4, 5, 6)),
    "guards": Theme(9.3, ("guards",), _MOSTLY_DYNAMO, (1, 1, 1, 2, 2, 3)),
    "item": Theme(3.5, ("item",), _MOSTLY_INDUCTOR, _SOME),
    "triton": Theme(2, ("triton",), _MOSTLY_INDUCTOR, _FEW, ("triton.launch",)),
    "prune": Theme(1, ("prune",), ("inductor", "aot_eager", "eager"), _FEW, ("prune.launch",)),
    "tensors": Theme(9, ("tensors",), ("inductor",), _GRAPH_ALONE, ("tensors.graph",)),
    "long-graph": Theme(3.5, ("tensors",), (_DECOMPOSED,), (0,), ("tensors.long-graph",)),
    "memory": Theme(
        6, ("tensors",), (*["inductor"] * 3, "aot_eager"), _GRAPH_ALONE, ("tensors.memory",)
    ),
    "rewrites": Theme(5, ("tensors",), ("inductor",), (0,), ("tensors.rewrites",)),
    "dtypes": Theme(2.5, ("tensors",), ("inductor",), (0,), ("tensors.dtypes",)),
    "changing-sizes": Theme(
        3, ("tensors",), ("inductor",), (0,), ("tensors.changing-sizes",), calls=3
    ),
    "changing-numbers": Theme(
        4,
        ("tensors",),
        ("inductor", "inductor", _DECOMPOSED),
        (0,),
        ("tensors.changing-numbers",),
        calls=3,
    ),
    "autograd": Theme(5, ("tensors",), ("inductor", _DECOMPOSED), (0,), ("tensors.autograd",)),
    "subclasses": Theme(
        2.5, ("tensors",), ("inductor", _DECOMPOSED, _DECOMPOSED), (0,), ("tensors.subclasses",)
    ),
    "catalogue": Theme(3, ("tensors",), ("inductor", _DECOMPOSED), (0,), ("tensors.catalogue",)),
    "large": Theme(3.5, ("tensors",), ("inductor",), (0,), ("tensors.large",)),
    "training": Theme(1, ("tensors",), ("inductor",), (0,), ("tensors.training-step",)),
    "flex": _gpu_path(2, "flex", "flex.attention"),
    "cuda-graphs": _gpu_path(
        3,
        "cuda-graphs",
        *("cuda-graphs.replay", "tensors.replayed?"),
        *[_one_of("cuda-graphs", cuda_graphs.SHARES)] * 3,
        calls=8,
    ),
    "streams": _gpu_path(
        0.5, "streams", *(_one_of("streams", streams.SHARES) + end for end in ("", "?")), calls=3
    ),
    "huge": _gpu_path(1, "huge", _one_of("huge", huge.SHARES)),
    "model": Theme(1, ("tensors",), ("inductor",), (0, 0, 1), ("tensors.model",), calls=3),
    "low-precision": Theme(1.5, ("low-precision",), ("inductor",), (0,), ("low-precision.graph",)),
    "low-precision-mixed": Theme(
        0.5,
        ("low-precision", "triton", "item", "wrappers"),
        ("inductor",),
        (0, 1),
        ("item.float-from-tensor", "wrappers.call", "triton.launch", "low-precision.graph"),
    ),
    "ranks": Theme(1.6, ("ranks",), _FOR_RANKS, (0,), ("ranks.sharded-graph",)),
    "collectives": Theme(
        0.6, ("ranks",), ("inductor", "inductor", "aot_eager"), (0,), _COLLECTIVES * 2
    ),
    "collectives-mixed": Theme(
        0.3,
        ("ranks", "triton", "item", "wrappers"),
        ("inductor",),
        (0, 1),
        ("item.float-from-tensor", "wrappers.call", "triton.launch", *_COLLECTIVES),
    ),
    "parallel": Theme(0.5, ("ranks",), _FOR_RANKS, (0,), ("ranks.parallel-model",)),
}


def _for_screen(weight: float, style: str, calls: int = 1) -> Theme:
    return Theme(weight, ("tensors",), ("inductor",), (0,), (f"tensors.{style}",), calls)


_SIZE_TESTS = "guards.size-arithmetic", "guards.size-decides", "guards.size-arithmetic"
_SCREENED = {
    "operators": {
        "operators": _for_screen(60, "operators"),
        "catalogue": _for_screen(35, "listed"),
        "dtypes": _for_screen(5, "dtypes"),
    },
    "graphs": {
        "fusion": _for_screen(28, "fusion"),
        "rewrites": _for_screen(36, "patterns"),
        "memory": _for_screen(28, "aliasing"),
        "partitioned": _for_screen(9, "partitioned"),
        "tensors": _for_screen(1, "graph"),
        "autograd": _for_screen(2, "autograd"),
        "large": _for_screen(2, "large"),
        "changing-sizes": _for_screen(2, "changing-fusion", calls=3),
    },
    "guards": {
        "guards": Theme(85, ("guards",), ("eager",), (0,), _SIZE_TESTS),
        "changing-sizes": _for_screen(15, "changing-views", calls=2),
    },
}
"""The themes of each screen. Their programs make just `calls` calls."""
_NEEDS_NO_COMPILE = "tensors", "long-graph", "memory", "rewrites", "dtypes", "catalogue", "large"
"""The themes in which screens see all but the scheduler and code generation."""
_WHOLE_GRAPHS = {theme.opening[0] for theme in _THEMES.values() if theme.families == ("tensors",)}
_SLOW_TO_CALL = ("tensors",), ("flex",), ("huge",), ("streams",)
_NOT_EXPORTED = "training", "subclasses"
_RUN = 256
"""So many programs in a row share out the operators among them."""
_OTHER_THEME = Theme(6, (), _MOSTLY_INDUCTOR, _SOME)


@dataclass(frozen=True)
class Recipe:
    """All that a program depends on."""

    seed: int
    index: int = 0
    focus: tuple[str, ...] = FAMILIES
    muted: frozenset[str] = frozenset()
    """Features to do without. The rest of the program stays as it would have been."""
    gpu: bool = False
    """Whether to use what only a GPU has: CUDA graphs, timed autotuning, huge tensors."""
    plugins: tuple[str, ...] = ()
    """The text of each plugin file. With any, every program calls one of their operations."""
    backend: str = ""
    """The back end of `compile`. By default it follows the kind of program."""
    favoured: frozenset[str] = frozenset()
    """Features, operators such as `aten.var`, plain words, and quoted words that the source should
    have. Draws prefer what fits them."""
    cpp: bool = False
    """Whether the target is the `cpu` device, where Inductor writes C++ and not Triton."""
    screen: str = ""
    """The screen that the program is made for: `operators`, `graphs` or `guards`."""
    route: str = ""
    """`compile`, `export`, `aoti` or `warm-cache`. By default it is mostly the first."""

    def __post_init__(self) -> None:
        if not self.focus or not set(self.focus) <= set(FAMILIES):
            raise ValueError(f"focus must name some of {', '.join(FAMILIES)}, not {self.focus}")

    @property
    def is_plain_graph(self) -> bool:
        """Whether the program is of a kind that the graph screen has, and can choose among."""
        is_plain = self.theme in [_THEMES[name] for name in _NEEDS_NO_COMPILE]
        return is_plain and self.routed().route == "compile"

    @property
    def device(self) -> Device:
        return Device.CUDA if self.gpu else Device.CPU if self.cpp else Device.EMULATED

    @property
    def theme(self) -> Theme:
        about = self.focus, self.screen, self.device, self.favoured, self.route in routes.EXPORTING
        return _theme(self.seed, self.index, *about)

    def routed(self) -> "Recipe":
        """With its route settled, and the families and the back end that suit that route."""
        is_led = self.plugins or self.backend or self.favoured or self.screen
        route = self.route or "compile"
        if not self.route and self.focus == FAMILIES and not is_led:
            route = routes.drawn_route(f"{self.seed}/{self.index}", self.device)
        focus = routes.focus_on(route, self.focus, self.device)
        backend = self.backend or "inductor" * (route != "compile")
        cpp = self.cpp or (route == "aoti" and not self.gpu)  # the emulator runs no package
        return replace(self, route=route, focus=focus, backend=backend, cpp=cpp)

    def to_json(self) -> dict[str, Any]:
        sets = {"muted": sorted(self.muted), "favoured": sorted(self.favoured)}
        return vars(self) | {"focus": list(self.focus), **sets}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Recipe":
        kinds = {"focus": tuple, "plugins": tuple, "muted": frozenset, "favoured": frozenset}
        return cls(**data | {name: kind(data.get(name, ())) for name, kind in kinds.items()})


def generate(recipe: Recipe) -> Program:
    """The program of a recipe, the same in any process that has the same build of torch."""
    outline = Choices(f"{recipe.seed}/{recipe.index}/outline", frozenset())
    theme = (recipe := recipe.routed()).theme
    if "ranks" in theme.families:  # beside a GPU, they run on the emulator
        recipe = replace(recipe, gpu=False)
    length = outline.pick(*theme.lengths)
    b = Builder(f"{recipe.seed}/{recipe.index}{recipe.screen}/0", recipe.muted, recipe.favoured)
    calls = b.pick(2, 2, 3) if theme.families in _SLOW_TO_CALL else b.pick(2, 3, 3, 4)
    calls = max(calls, theme.calls, length + 1 if "guards" in theme.families else 0)
    calls = theme.calls if recipe.screen else calls
    families = frozenset(recipe.focus)
    registered = tuple(op for text in recipe.plugins for op in plugins.operations(text))
    backend = outline.pick(*(_MOSTLY_INDUCTOR if registered else theme.backends))
    sizes = inputs.sizes(b, calls, may_be_empty=not registered)
    first_turn = b.pick(*range(6))
    b.frame = Frame(
        families,
        recipe.backend or backend,
        calls,
        sizes,
        first_turn,
        registered,
        recipe.device,
        _rotation(recipe, theme),
        recipe.route,
    )
    b.avoid_names("\n".join(recipe.plugins))
    first = inputs.new_tensor(b, "float32")
    for name in _outline(b, theme, length):
        _statement(b, theme, name)
    b.statement = 0
    if not b.has("graph"):  # Dynamo compiles no function without a tensor operation
        last = Tensor(b.name("t"), first.dtype, first.shape, Range(64, 1))
        b.add(last, f"{last} = {first} + 9")
    entries.wrap_entry(b)
    return _program(b, recipe)


def _rotation(recipe: Recipe, theme: Theme) -> OperatorRotation:
    """Count the earlier programs of the same theme among this block of `_RUN` indices."""
    start = recipe.index - recipe.index % _RUN
    earlier = (
        _theme(recipe.seed, index, recipe.focus, recipe.screen, recipe.device)
        for index in range(start, recipe.index)
    )
    turn = sum(other == theme for other in earlier)
    return OperatorRotation(f"{recipe.seed}/{start}/{theme.weight}", turn)


@functools.lru_cache(maxsize=8 * _RUN)
def _theme(
    seed: int,
    index: int,
    focus: tuple[str, ...],
    screen: str,
    device: Device,
    favoured: frozenset[str] = frozenset(),
    exported: bool = False,
) -> Theme:
    choices = Choices(f"{seed}/{index}{screen}/theme", frozenset())
    table = _SCREENED[screen] if screen else _THEMES
    themes = {name: theme for name, theme in table.items() if set(theme.families) <= set(focus)}
    themes = {name: t for name, t in themes.items() if not (exported and name in _NOT_EXPORTED)}
    for family in () if screen and themes else focus:
        themes.setdefault(family, replace(_OTHER_THEME, families=(family,)))
    themes = {name: theme for name, theme in themes.items() if device in theme.devices} or themes
    liked = {
        name: theme
        for name, theme in themes.items()
        if (theme.opening and {*theme.opening} <= favoured)
        or (screen and f"tensors.{name}" in favoured)
    }
    weights = [(name, theme.weight) for name, theme in (liked or themes).items()]
    return themes[choices.ranked("theme", weights)[0]]


def _outline(b: Builder, theme: Theme, length: int) -> list[str]:
    """The names of the program's statements. Those that are empty are yet to be drawn."""
    names = [*filter(None, (_settled(b, entry) for entry in theme.opening)), *[""] * length]
    if b.frame.operations:  # one of them takes the place of a generated kernel
        names = [name for name in names if not name.endswith(".launch")]
        names = ["tensors.operate" if name in _WHOLE_GRAPHS else name for name in names]
        names.insert(b.pick(*range(len(names) + 1)), "tensors.plugin")
    return names


def _settled(b: Builder, entry: str) -> str | None:
    """The statement that an entry of a theme's opening stands for, if any."""
    name = b.pick(*entry.removesuffix("?").split("|"))
    in_focus = STATEMENTS[name].family in {*b.frame.families, "tensors"}
    return name if entry[-1] != "?" or (in_focus and b.chance(entry, _AT_TIMES)) else None


def _available(b: Builder) -> list[Statement]:
    """The statements of the families in focus. Those of `tensors` are every family's glue."""
    families = {*b.frame.families, "tensors"}
    return [s for s in STATEMENTS.values() if s.weight and s.family in families]


def _statement(b: Builder, theme: Theme, forced: str) -> None:
    """Add one statement: the named one, or else most likely one of the theme's own."""
    b.statement += STATEMENT_GAP
    scope = b.ask("statement")
    if statement_name(b.statement) in b.muted:
        return
    with b.inside(scope):
        shares = {"tensors": 0.25} | dict.fromkeys(theme.families, 1.0)
        kinds = [] if forced else [s for s in _available(b) if b.in_swarm(s.name)]
        weights = [(s.name, s.weight * shares.get(s.family, 0.06)) for s in kinds]
        for name in [forced] * 8 if forced else b.ranked("kind", weights)[:6]:
            with b.attempt(), b.inside(b.ask(name)):
                require(not b.skips(name))
                if b.use(name):
                    STATEMENTS[name].build(b)
                return


def _may_sweep(b: Builder) -> bool:
    """Whether more calls would neither recompile nor add to what the earlier ones left behind."""
    statements = (STATEMENTS[name] for _, name in b.drawn if name in STATEMENTS)
    stateless = all(s.family == "item" or s.name == "tensors.operate" for s in statements)
    stateless = stateless and not b.has("backward")
    wanted = any(step.place is Place.SWEEP for step in b.draft.steps)
    return wanted and stateless and not b.has("breaks")


def _program(b: Builder, recipe: Recipe) -> Program:
    chosen, hints = options.of_compile(b), routes.hints(b)
    sweeps = _may_sweep(b) and b.use("value.swept")
    steps = [step for step in b.draft.steps if sweeps or step.place is not Place.SWEEP]
    used = {name for step in steps for name in step.mentions}
    shown = set(b.draft.shown)
    for step in steps:
        if step.place is Place.BODY and step.sort in (Sort.TENSOR, Sort.NUMBER):
            shown |= {step.defines[0]} - used
    reaches_inductor = b.frame.backend == "inductor"
    timed = recipe.gpu and reaches_inductor and b.has("tunes")
    timed = timed and b.maybe("option.timed-autotuning", 0.02)
    winners = range(3) if b.has("tunes") else range(6) if reaches_inductor else ()
    program = Program(
        steps=tuple(steps),
        outputs=tuple(name for step in steps for name in step.defines if name in shown),
        calls=b.frame.calls,
        options=chosen,
        exact=not b.has("inexact"),
        winner=b.pick(*winners) if winners and not timed else None,
        timed=timed,
        gpu_memory=b.draft.gpu_memory or None,
        plans_break=b.has("breaks"),
        hints=tuple(f"{key!r}: {value!r}".replace("'", '"') for key, value in hints.items()),
    )
    program = pruned(program)
    if hints.get("route") == "warm-cache":
        program = replace(program, steps=twins.with_twin(b, program.steps))
    return replace(program, features=tuple(dict.fromkeys(b.drawn)))
