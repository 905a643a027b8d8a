"""Rewrites of the options of `compile`, and of the settings around it."""

import ast
import importlib
import re
from collections.abc import Mapping

from generators.builder import require
from generators.inductor_options import OPTIONS, Device, Option, contents, usable_options
from generators.rewrites.subject import Kind, Subject, rewrite

_NO_OPTIMIZATION = re.compile(
    "debug|bench|trace|profil|log|cache|assert|cpp|unsafe|test|cudagr|aot"
)
"""Settings with such names promise no equal results, or have nothing to do with them."""


def compile_calls(s: Subject) -> list[ast.Call]:
    scenarios = [node for node in s.tree.body if getattr(node, "name", "") == "scenario"]
    given = [arg.arg for f in scenarios if isinstance(f, ast.FunctionDef) for arg in f.args.args]
    calls = (node for node in ast.walk(s.tree) if isinstance(node, ast.Call))
    return [call for call in calls if ast.unparse(call.func) in (given[:1] or ["torch.compile"])]


def keyword(call: ast.Call, name: str) -> ast.expr | None:
    return next((given.value for given in call.keywords if given.arg == name), None)


def set_keyword(s: Subject, call: ast.Call, name: str, source: str | None) -> None:
    """With None, take it away."""
    call.keywords = [given for given in call.keywords if given.arg != name]
    if source is not None:
        call.keywords.append(ast.keyword(name, s.expression(source)))


def backend_of(call: ast.Call) -> object:
    return getattr(keyword(call, "backend") or ast.Constant("inductor"), "value", None)


def set_backend(s: Subject, backend: str) -> None:
    """A back end that the case defines itself is a part of it, and stays."""
    for call in compile_calls(s):
        if isinstance(backend_of(call), str) and all(given.arg for given in call.keywords):
            set_keyword(s, call, "backend", repr(backend))
            for name in ("mode", "options") if backend != "inductor" else ():
                set_keyword(s, call, name, None)


def allow_graph_breaks(s: Subject) -> None:
    for call in compile_calls(s):
        set_keyword(s, call, "fullgraph", None)


def configure(s: Subject, assignment: str) -> None:
    """Make one of torch's settings before anything is compiled."""
    first = s.pick(compile_calls(s) or s.entries())
    top = [node for node in (first, *s.ancestors(first)) if isinstance(node, ast.stmt)]
    s.insert(top[-2] if s.scenario_around(first) else top[-1], assignment)


@rewrite(Kind.TENSORS, 2.5)
def dynamic_shapes(s: Subject) -> None:
    value = s.pick(["True", "True", "True", "False", None])
    for call in compile_calls(s):
        set_keyword(s, call, "dynamic", value)


@rewrite(Kind.STRUCTURE, 0.3)
def one_graph(s: Subject) -> None:
    require(not re.search(r"graph_break|\.disable", ast.unparse(s.tree)))
    call = s.pick(compile_calls(s))
    set_keyword(s, call, "fullgraph", None if keyword(call, "fullgraph") else "True")


@rewrite(Kind.GUARDS, 0.7)
def other_backend(s: Subject) -> None:
    require(not s.leads.backend)
    set_backend(s, s.pick(["inductor", "inductor", "aot_eager"]))


@rewrite(Kind.TENSORS, 2.5)
def inductor_options(s: Subject) -> None:
    call = s.pick(call for call in compile_calls(s) if backend_of(call) == "inductor")
    require(not keyword(call, "mode"))
    tensors = ((t.shape, t.dtype, t.grad) for t in map(s.tensor, s.tensors()))
    has = contents(ast.unparse(s.tree), tensors)
    usable = list(usable_options(Device[s.leads.device.upper()], has).values())
    drawn = s.random.choices(usable, [option.share for option in usable], k=2)
    settings = {name: value for option in drawn for name, value in option.settings.items()}
    if (flips := _flips(s, usable)) and s.chance(0.7):
        settings = dict(s.pick(flips))
    before = keyword(call, "options")
    joined = f"{{**{ast.unparse(before)}, {repr(settings)[1:]}" if before else repr(settings)
    set_keyword(s, call, "options", joined)


def _flips(s: Subject, usable: list[Option]) -> list[Mapping[str, object]]:
    """For each switch that the aimed code reads, settings that turn it the other way.

    A switch that `OPTIONS` knows comes with the rest of its option, and only where that can act.
    """
    known = importlib.import_module("torch._inductor").list_options() if s.leads.options else []
    config = importlib.import_module("torch._inductor.config")
    names = (
        name for name in s.leads.options if name in known and not _NO_OPTIMIZATION.search(name)
    )
    flips: list[Mapping[str, object]] = []
    for name in names:
        if any(name in option.settings for option in OPTIONS.values()):
            flips += [option.settings for option in usable if name in option.settings][:1]
        elif isinstance(value := getattr(config, name), bool):
            flips.append({name: not value})
    return flips


@rewrite(Kind.TENSORS, 0.7)
def memory_budget(s: Subject) -> None:
    require(any(s.tensor(node).grad for node in s.tensors()))
    require({backend_of(call) for call in compile_calls(s)} != {"eager"})
    name, budget = "activation_memory_budget", str(s.pick([0.0, 0.0, 0.5]))
    patches = [call for call in s.nodes(ast.Call) if keyword(call, name)]
    for call in patches:  # or the case's own setting would win
        set_keyword(s, call, name, budget)
    if not patches:
        configure(s, f"torch._functorch.config.{name} = {budget}")
