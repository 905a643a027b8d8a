"""Wrappers that stack on any callable and pass its arguments through."""

from dataclasses import replace
from typing import Any

from generators.builder import Builder, require
from generators.features import Group
from generators.model import Place
from generators.values import Function, Range

WRAPPERS: Group[[Function], Function] = Group("wrapper")

_ARGS = "*args, **kwargs"


def wrapped(b: Builder, f: Function, layers: int, in_scope: bool = True) -> Function:
    """The function under so many wrappers. Only functions of one value may come into scope."""
    before = dict(b.draft.values)
    for _ in range(layers):
        if b.use("wrappers.stack"):
            f = WRAPPERS(b, f)
    if not in_scope:
        b.draft.values = before
    return f


def _layer(
    b: Builder, f: Function, source: str, latest: Place = Place.BODY, **traits: Any
) -> Function:
    """Define `{g}` over `{f}`. The wrapper may add 1 to the result, so that skipping it shows."""
    name = b.name("wrapped")
    code = source.format(f=f, g=name)
    place = b.place_for(code, latest, in_trace=0.5)  # only there does Dynamo have to build it
    g = replace(f, name=name, place=place, gain=f.gain + Range(1))
    return b.add(replace(g, **traits), code)


def _support(b: Builder, stem: str, source: str) -> str:
    name = b.name(stem)
    b.define(source.format(name=name), name)
    return name


_OUTER = f"def {{g}}({_ARGS}):\n    return {{f}}({_ARGS}) + 1"


@WRAPPERS.add(1)
def closure(b: Builder, f: Function) -> Function:
    return _layer(b, f, _OUTER, named=True, wrapper=False)


@WRAPPERS.add(9)
def wraps(b: Builder, f: Function) -> Function:
    options = {"default": "", "name-only": ', assigned=("__name__",)', "no-dict": ", updated=()"}
    how = b.variant("wraps", options, 0.1)
    return _layer(b, f, f"@functools.wraps({{f}}{how})\n{_OUTER}", named=True, wrapper=True)


@WRAPPERS.add(2)
def update_wrapper(b: Builder, f: Function) -> Function:
    source = f"{_OUTER}\n\nfunctools.update_wrapper({{g}}, {{f}})"
    return _layer(b, f, source, named=True, wrapper=True)


@WRAPPERS.add(3)
def decorator(b: Builder, f: Function) -> Function:
    source = (
        "def {name}(inner):\n    @functools.wraps(inner)\n"
        f"    def outer({_ARGS}):\n        return inner({_ARGS}) + 1\n\n    return outer"
    )
    plus_one = _support(b, "plus_one", source)
    return _layer(b, f, f"{{g}} = {plus_one}({{f}})", named=True, wrapper=True)


@WRAPPERS.add(1.5)
def callable_class(b: Builder, f: Function) -> Function:
    source = (
        "class {name}:\n    def __init__(self, inner):\n        self.inner = inner\n\n"
        f"    def __call__(self, {_ARGS}):\n        return self.inner({_ARGS}) + 1"
    )
    return _layer(
        b, f, f"{{g}} = {_support(b, 'Shifted', source)}({{f}})", named=False, wrapper=False
    )


@WRAPPERS.add(1)
def decorator_class(b: Builder, f: Function) -> Function:
    """`update_wrapper` copies the wrapped object's attributes too, so `inner` is set after it."""
    source = (
        "class {name}:\n    def __init__(self, inner):\n"
        "        functools.update_wrapper(self, inner)\n        self.inner = inner\n\n"
        f"    def __call__(self, {_ARGS}):\n        return self.inner({_ARGS}) + 1"
    )
    cls = _support(b, "Decorated", source)
    return _layer(b, f, f"{{g}} = {cls}({{f}})", _rarely_traced(b), wrapper=True)


@WRAPPERS.add(0.7)
def proxy(b: Builder, f: Function) -> Function:
    source = (
        "class {name}:\n    def __init__(self, target):\n        self.target = target\n\n"
        "    def __getattr__(self, name):\n        return getattr(self.target, name)\n\n"
        f"    def __call__(self, {_ARGS}):\n        return self.target({_ARGS}) + 1"
    )
    return _layer(b, f, f"{{g}} = {_support(b, 'Proxy', source)}({{f}})", named=False)


@WRAPPERS.add(1)
def counting(b: Builder, f: Function) -> Function:
    """Keeps state on itself, which decides what it adds."""
    source = (
        f"def {{g}}({_ARGS}):\n    {{g}}.calls += 1\n"
        f"    return {{f}}({_ARGS}) + (1 if {{g}}.calls > 1 else -1)\n\n{{g}}.calls = 0"
    )
    return _layer(b, f, source, pure=False, named=True, wrapper=False)


@WRAPPERS.add(0.7)
def retrying(b: Builder, f: Function) -> Function:
    source = (
        f"@functools.wraps({{f}})\ndef {{g}}({_ARGS}):\n    for attempt in range(3):\n"
        f"        try:\n            return {{{{1: {{f}}}}}}[attempt]({_ARGS}) + attempt\n"
        "        except KeyError:\n            if attempt:\n                raise"
    )
    return _layer(b, f, source, named=True, wrapper=True)


@WRAPPERS.add(7)
def lru_cache(b: Builder, f: Function) -> Function:
    """Dynamo traces through the cache, so only a pure function of integers gets one."""
    require(f.pure and f.takes != "tensor")
    caches = {
        "sized": "functools.lru_cache(maxsize=8)",
        "bare": "functools.lru_cache",
        "typed": "functools.lru_cache(maxsize=None, typed=True)",
        "cache": "functools.cache",
    }
    source = f"{{g}} = {b.variant('cache', caches)}({{f}})"
    return _layer(b, f, source, _rarely_traced(b), takes="int", wrapper=True)


def _rarely_traced(b: Builder) -> Place:
    """For wrappers that Dynamo can call but seldom build."""
    return Place.BODY if b.maybe("wrapper.built-in-trace", 0.03) else Place.SETUP


@WRAPPERS.add(3)
def partial(b: Builder, f: Function) -> Function:
    forms = {
        "empty": "functools.partial({f})",
        "positional": f"functools.partial(lambda inner, {_ARGS}: inner({_ARGS}) + 1, {{f}})",
        "keyword": "functools.partial(lambda *args, bias=0: {f}(*args) + bias, bias=1)",
        "nested": "functools.partial(functools.partial("
        "lambda *args, bias: {f}(*args) + bias, bias=5), bias=1)",
    }
    return _layer(b, f, "{g} = " + b.variant("partial", forms, 0.75), named=False, wrapper=False)


@WRAPPERS.add(0.7)
def partial_subclass(b: Builder, f: Function) -> Function:
    source = (
        f"class {{name}}(functools.partial):\n    def __call__(self, {_ARGS}):\n"
        "        return self.func(*self.args, *args, **(self.keywords | kwargs)) + 1"
    )
    cls = _support(b, "Bound", source)
    return _layer(b, f, f"{{g}} = {cls}({{f}})", _rarely_traced(b), named=False, wrapper=False)


@WRAPPERS.add(0.7)
def singledispatch(b: Builder, f: Function) -> Function:
    source = (
        "{g} = functools.singledispatch(lambda *args: {f}(*args))\n"
        "{g}.register(int, lambda *args: {f}(*args) + 1)"
    )
    return _layer(b, f, source, Place.SETUP, named=True, wrapper=True)


@WRAPPERS.add(0.7)
def bound_method(b: Builder, f: Function) -> Function:
    source = "{g} = types.MethodType(lambda bias, *args: {f}(*args) + bias, 1)"
    return _layer(b, f, source, _rarely_traced(b), named=True, wrapper=False)


@WRAPPERS.add(0.5)
def static_method(b: Builder, f: Function) -> Function:
    return _layer(b, f, "{g} = staticmethod({f})", _rarely_traced(b), wrapper=True)


@WRAPPERS.add(1.5)
def grad_mode(b: Builder, f: Function) -> Function:
    mode = b.variant("grad-mode", {"off": "no_grad()", "on": "enable_grad()"}, 0.3)
    return _layer(b, f, f"{{g}} = torch.{mode}({{f}})", named=True, wrapper=True)


@WRAPPERS.add(0.7)
def context_decorator(b: Builder, f: Function) -> Function:
    scope = _support(b, "scope", "@contextlib.contextmanager\ndef {name}():\n    yield")
    return _layer(b, f, f"{{g}} = {scope}()({{f}})", named=True, wrapper=True)


def _compiler_layer(b: Builder, f: Function, source: str) -> Function:
    """What these add to a function is the compiler's own business, so nothing may inspect it."""
    b.note("compiler-wrapper")
    return _layer(b, f, source, Place.SETUP, named=False, wrapper=False)


@WRAPPERS.add(1)
def compiled(b: Builder, f: Function) -> Function:
    return _compiler_layer(b, f, f'{{g}} = compile({{f}}, backend="{b.frame.backend}")')


@WRAPPERS.add(0.7)
def disabled(b: Builder, f: Function) -> Function:
    b.note("breaks")
    how = b.variant("disable", {"recursive": "", "shallow": ", recursive=False"}, 0.3)
    return _compiler_layer(b, f, f"{{g}} = torch.compiler.disable(lambda *args: {{f}}(*args){how})")


@WRAPPERS.add(0.7)
def nested_region(b: Builder, f: Function) -> Function:
    require(f.pure and f.takes != "int" and not b.has("breaks"))
    source = "{g} = torch.compiler.nested_compile_region(lambda *args: {f}(*args) + 1)"
    return _compiler_layer(b, replace(f, takes="tensor"), source)


@WRAPPERS.add(0.4)
def script_if_tracing(b: Builder, f: Function) -> Function:
    return _compiler_layer(b, f, "{g} = torch.jit.script_if_tracing(lambda *args: {f}(*args) + 1)")


@WRAPPERS.add(0.4)
def dont_skip_tracing(b: Builder, f: Function) -> Function:
    return _compiler_layer(
        b, f, "{g} = torch._dynamo.dont_skip_tracing(lambda *args: {f}(*args) + 1)"
    )
