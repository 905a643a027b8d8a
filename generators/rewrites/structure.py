"""Rewrites that move a run of statements into some construct of Python or of torch. They nest."""

import ast

from generators.builder import require
from generators.rewrites.runs import Run, any_run, pure_run
from generators.rewrites.settings import allow_graph_breaks
from generators.rewrites.subject import Kind, Subject, rewrite

_HELPER = """
def HELPER(INPUTS):
    BODY
    return OUTPUTS
"""


def _moves(name: str, weight: float, *ways: tuple[str, str]) -> None:
    """Register a rewrite. Each of its ways has a definition, and what then replaces the run."""

    @rewrite(Kind.STRUCTURE, weight, name)
    def move(s: Subject) -> None:
        _move(any_run(s), *s.pick(ways))


def _move(run: Run, definition: str, use: str, **names: str) -> None:
    s = run.subject
    names |= {"HELPER": s.name("helper"), "CLASS": s.name("Holder"), "OTHER": s.name("other")}
    run.become(run.fill(use, **names))
    s.define(run.fill(definition, **names))


_moves(
    "helper",
    2,
    (_HELPER, "ASSIGN HELPER(INPUTS)"),
    (_HELPER, "ASSIGN HELPER(*[INPUTS])"),
    (_HELPER + "OTHER = {'step': [HELPER]}", "ASSIGN OTHER['step'][0](INPUTS)"),
)
_moves(
    "closure",
    2,
    ("", "def HELPER():\n    BODY\n    return OUTPUTS\nASSIGN HELPER()"),
    ("", _HELPER + "ASSIGN (lambda: HELPER(INPUTS))()"),
    (
        """
        def HELPER(INPUTS):
            def inner():
                BODY
                return OUTPUTS
            return inner
        """,
        "ASSIGN HELPER(INPUTS)()",
    ),
)


def _class(decorator: str, method: str, first: str, base: str = "") -> str:
    return f"""
    class CLASS({base}):
        {decorator}
        def {method}({first}INPUTS):
            BODY
            return OUTPUTS
    OTHER = CLASS()
    """


_moves(
    "method",
    2,
    (_class("", "step", "holder, "), "ASSIGN OTHER.step(INPUTS)"),
    (_class("", "__call__", "holder, "), "ASSIGN CLASS()(INPUTS)"),
    (_class("@staticmethod", "step", ""), "ASSIGN OTHER.step(INPUTS)"),
    (_class("@classmethod", "step", "holder, "), "ASSIGN CLASS.step(INPUTS)"),
    (_class("", "forward", "holder, ", "torch.nn.Module"), "ASSIGN OTHER(INPUTS)"),
)
_PROPERTY = """
class CLASS:
    def __init__(holder, *given):
        holder.given = given

    @{}
    def value(holder):
        [INPUTS] = holder.given
        BODY
        return OUTPUTS
"""
_moves(
    "property",
    1,
    (_PROPERTY.format("property"), "ASSIGN CLASS(INPUTS).value"),
    (_PROPERTY.format("functools.cached_property"), "ASSIGN CLASS(INPUTS).value"),
)
_GENERATOR = "def HELPER(INPUTS):\n    {}\n    BODY\n    yield OUTPUTS"
_moves(
    "generator",
    1.5,
    (_GENERATOR.format(""), "[OTHER] = HELPER(INPUTS)\nASSIGN OTHER"),
    (_GENERATOR.format("yield"), "ASSIGN list(HELPER(INPUTS))[-1]"),
    (_GENERATOR.format(""), "for OTHER in HELPER(INPUTS):\n    ASSIGN OTHER"),
    (
        "def HELPER():\n    [INPUTS] = yield\n    BODY\n    yield OUTPUTS",
        "OTHER = HELPER()\nnext(OTHER)\nASSIGN OTHER.send([INPUTS])\nOTHER.close()",
    ),
    (
        """
        def HELPER(INPUTS):
            yield
            BODY
            return OUTPUTS
        def OTHER(*given):
            yield (yield from HELPER(*given))
        """,
        "ASSIGN list(OTHER(INPUTS))[-1]",
    ),
)
_moves(
    "partial",
    1,
    (_HELPER, "ASSIGN functools.partial(HELPER, INPUTS)()"),
    (_HELPER, "ASSIGN functools.partial(functools.partial(HELPER), *[INPUTS][:1])(*[INPUTS][1:])"),
    (_HELPER + "OTHER = functools.partial(HELPER)", "ASSIGN OTHER(INPUTS)"),
)
_DECORATOR = """
def OTHER(inner):
    @functools.wraps(inner)
    def outer(*args, **kwargs):
        return inner(*args, **kwargs)
    return outer
"""
_moves(
    "decorator-stack",
    1.5,
    (f"{_DECORATOR}@OTHER\n@OTHER{_HELPER}", "ASSIGN HELPER(INPUTS)"),
    (_DECORATOR + _HELPER, "ASSIGN OTHER(OTHER(HELPER))(INPUTS)"),
    (f"{_DECORATOR}@OTHER\n@functools.lru_cache(0){_HELPER}", "ASSIGN HELPER.__wrapped__(INPUTS)"),
)
# Dynamo is documented to trace through caches, so none of these may ever skip the run itself.
_moves(
    "cached-function",
    1,
    (f"@functools.lru_cache(maxsize=0){_HELPER}", "ASSIGN HELPER(INPUTS)"),
    (f"{_HELPER}@functools.cache\ndef OTHER():\n    return HELPER", "ASSIGN OTHER()(INPUTS)"),
)
_moves(
    "context-manager",
    1.5,
    (
        """
        OTHER = []
        @contextlib.contextmanager
        def HELPER():
            OTHER.append('entered')
            try:
                yield
            finally:
                OTHER.append('left')
        """,
        "with HELPER():\n    BODY",
    ),
    (
        """
        class CLASS:
            def __enter__(self):
                return self
            def __exit__(self, kind, error, traceback):
                return kind is KeyError
        """,
        "with CLASS():\n    BODY\n    raise KeyError('suppressed')",
    ),
    ("", "with contextlib.nullcontext():\n    BODY"),
    ("", "with contextlib.suppress(KeyError):\n    BODY"),
    ("", "with torch.set_grad_enabled(torch.is_grad_enabled()):\n    BODY"),
)
_moves(
    "try",
    1.5,
    ("OTHER = []", "try:\n    BODY\nfinally:\n    OTHER.append('finally')"),
    ("", "try:\n    raise KeyError('handled')\nexcept (IndexError, KeyError):\n    BODY"),
    ("", "try:\n    BODY\n    raise KeyError('late')\nexcept LookupError:\n    pass"),
    ("", "try:\n    pass\nexcept KeyError:\n    raise\nelse:\n    BODY"),
)
_moves(
    "loop",
    1.5,
    ("", "for OTHER in range(1):\n    BODY"),
    ("", "for OTHER in range(3):\n    if OTHER != 1:\n        continue\n    BODY"),
    ("", "OTHER = True\nwhile OTHER:\n    BODY\n    OTHER = False"),
    ("", "for OTHER in ():\n    break\nelse:\n    BODY"),
)


@rewrite(Kind.STRUCTURE, 3)
def graph_break(s: Subject) -> None:
    run = any_run(s)
    allow_graph_breaks(s)
    ways = [
        ("", "torch._dynamo.graph_break()\nBODY"),
        ("", "BODY\ntorch._dynamo.graph_break()"),
        (f"@torch.compiler.disable{_HELPER}", "ASSIGN HELPER(INPUTS)"),
    ]
    _move(run, *s.pick(ways))


@rewrite(Kind.STRUCTURE, 1)
def nested_compile(s: Subject) -> None:
    run, name = any_run(s), s.name("nested")
    if scenario := s.scenario_around(run.block[run.start]):
        compile, helper = scenario.args.args[0].arg, s.name("inner")
        run.become(run.fill(f"ASSIGN {name}(INPUTS)"))
        s.define(run.fill(_HELPER, HELPER=helper))
        s.splice(scenario.body, 0, 0, f"{name} = {compile}({helper}, backend='eager')")
    else:
        require(not any(getattr(node, "name", "") == "scenario" for node in s.tree.body))
        _move(run, f"@torch.compile(backend='eager'){_HELPER}", "ASSIGN HELPER(INPUTS)")


def _copies(names: tuple[str, ...]) -> str:
    """These constructs may neither alias nor promise another layout than they give."""
    return ", ".join(f"{name}.clone(memory_format=torch.contiguous_format)" for name in names)


def _in_plain_code(s: Subject, run: Run) -> None:
    """Torch's constructs have rules of their own for what may be inside them, each other too."""
    require(run.function in s.entry_functions())


_COPYING = "def HELPER(INPUTS):\n    BODY\n    return COPIES\n"


@rewrite(Kind.STRUCTURE, 1)
def cond(s: Subject) -> None:
    run = pure_run(s)
    _in_plain_code(s, run)
    require(all(run.tensors[name].count and run.tensors[name].shape for name in run.outputs))
    other = "def OTHER(INPUTS):\n    BODY\n    return FLIPPED\n"
    test = f"{run.inputs[0]}.isnan().any()"
    branches = s.pick([f"~{test}, HELPER, OTHER", f"{test}, OTHER, HELPER"])
    flipped = _copies(tuple(f"{name}.flip(0)" for name in run.outputs))
    use = f"ASSIGN torch.cond({branches}, [{_copies(run.inputs)}])"
    _move(run, _COPYING + other, use, COPIES=_copies(run.outputs), FLIPPED=flipped)


@rewrite(Kind.STRUCTURE, 1.5)
def checkpoint(s: Subject) -> None:
    run = pure_run(s)
    _in_plain_code(s, run)
    use = "ASSIGN checkpoint(HELPER, INPUTS, use_reentrant=False)"
    _move(run, _COPYING, use, COPIES=_copies(run.outputs))


@rewrite(Kind.TENSORS, 0.7)
def autograd_function(s: Subject) -> None:
    """Its backward pass need not be the true derivative: both sides have the same."""
    run = pure_run(s)
    _in_plain_code(s, run)
    require(all(run.tensors[name].is_float for name in (*run.inputs, *run.outputs)))
    definition = """
    class CLASS(torch.autograd.Function):
        @staticmethod
        def forward(ctx, INPUTS):
            ctx.save_for_backward(INPUTS)
            BODY
            return COPIES

        @staticmethod
        def backward(ctx, *grads):
            return tuple((saved + grads[0].sum()).to(saved.dtype) for saved in ctx.saved_tensors)
    """
    _move(run, definition, "ASSIGN CLASS.apply(INPUTS)", COPIES=_copies(run.outputs))


@rewrite(Kind.STRUCTURE, 1)
def custom_operator(s: Subject) -> None:
    run = pure_run(s)
    require(not s.has_kernel and not any(run.tensors[name].grad for name in run.inputs))
    given = ", ".join(f"Tensor {name}" for name in run.inputs)
    results = ", ".join(["Tensor"] * len(run.outputs))
    schema = f"({given}) -> {f'({results})' if len(run.outputs) > 1 else results}"
    registration = (
        "OTHER = torch.library.custom_op("
        f"'case::OTHER', HELPER, mutates_args=(), schema={schema!r})\nOTHER.register_fake(HELPER)"
    )
    _move(run, _COPYING + registration, "ASSIGN OTHER(INPUTS)", COPIES=_copies(run.outputs))


@rewrite(Kind.GUARDS, 0.7)
def repeat_statements(s: Subject) -> None:
    run = any_run(s)
    require(not isinstance(run.block[run.start], ast.FunctionDef | ast.ClassDef))
    _move(run, "", "for OTHER in range(2):\n    BODY")
