"""Generators, context managers, exceptions and closure cells, with their order of events logged."""

from generators.builder import Builder
from generators.families.breaks import maybe_break
from generators.families.events import new_log
from generators.features import statement
from generators.model import Place
from generators.render import indent
from generators.values import Range


def _generator(b: Builder, log: str, depth: int = 0) -> str:
    """Define a generator function of one tensor."""
    name = b.name("steps")
    body = "yield v + 1"
    if b.maybe("generator.receives", 0.4):
        body = "got = yield v + 1\nyield v * (got or 2)"
    if b.maybe("generator.loops", 0.35):
        body += "\ngot = None\nfor i in range(3):\n    got = yield v - i, got"
    if depth == 0 and b.maybe("generator.delegates", 0.3):
        with b.inside(b.ask("inner")):
            body = f"last = yield from {_generator(b, log, 1)}(v)\nyield last\n{body}"
    if b.maybe("generator.catches", 0.25):
        body = (
            f'try:\n{indent(body)}\nexcept {b.pick("ValueError", "KeyError")}:\n    yield "caught"'
        )
    if b.maybe("generator.finally", 0.35):
        body = f'try:\n{indent(body)}\nfinally:\n    {log}.append("{name} closed")'
    if b.maybe("generator.logs", 0.2):
        body = f'{log}.append("started")\n{body}'
    endings = {
        "nothing": "",
        "number": "\nreturn 42",
        "tensor": "\nreturn v * 10",
        "raises": "\nraise KeyError",
    }
    body += b.variant("generator-end", endings)
    b.define(f"def {name}(v):\n{indent(body)}", name)
    return name


_DRIVES = {
    "next": "next({g})",
    "default": 'next({g}, "done")',
    "send": "{g}.send(5)",
    "send-then-next": "next({g}), {g}.send(5), next({g}), {g}.send(None)",
    "throw": '{g}.throw(ValueError("stop"))',
    "close": "{g}.close()",
    "list": "list({g})",
    "islice": "list(itertools.islice({g}, 2))",
    "zip": "list(zip({g}, range(1)))",
    "unpack": "[*enumerate({g})]",
    "type": "type({g}).__name__",
}


@statement("wrappers", 4)
def drive_generator(b: Builder) -> None:
    """Take a generator through its protocol, in the trace, across a break, or after it escapes."""
    t, log, g = b.plain_tensor(), new_log(b), b.name("gen")
    b.emit(Place.BODY, f"{g} = {_generator(b, log)}({t})", g, writes=(log,))
    place = Place.BODY
    for turn in range(b.pick(1, 2, 3, 4, 5)):
        with b.inside(b.ask("turn")):
            if turn and not b.use("generator.more-turns"):
                continue
            if b.maybe("generator.escapes", 0.08):
                place = Place.AFTER
            gap = maybe_break(b, "generator.across-break", 0.08) if place is Place.BODY else ""
            action, seen = b.variant("drive", _DRIVES, 0.6).format(g=g), b.name("seen")
            code = (
                f"{gap}try:\n    {seen} = {action}\n"
                f"except (StopIteration, ValueError, KeyError, TypeError) as error:\n"
                f"    {seen} = type(error).__name__"
            )
            if b.maybe("generator.return-value", 0.4):
                code += ', getattr(error, "value", None)'
            b.emit(place, code, seen, writes=(g,))
            b.show(seen)


def _manager(b: Builder, log: str) -> str:
    """Define a context manager of one tensor."""
    swallows = b.maybe("manager.swallows", 0.4)
    if b.maybe("manager.class", 0.4):
        name = b.name("Scope")
        code = (
            f"class {name}:\n    def __init__(self, v):\n        self.v = v\n\n"
            f'    def __enter__(self):\n        {log}.append("enter")\n'
            "        return self.v + 1\n\n"
            f"    def __exit__(self, kind, error, trace):\n"
            f"        {log}.append(kind and kind.__name__)\n        return {swallows}"
        )
    else:
        name = b.name("scope")
        handler = f'\n    except ValueError:\n        {log}.append("swallowed")' * swallows
        code = (
            f'@contextlib.contextmanager\ndef {name}(v):\n    {log}.append("enter")\n'
            f"    try:\n        yield v + 1{handler}\n"
            f'    finally:\n        {log}.append("exit")'
        )
    b.define(code, name)
    return name


def _raising(b: Builder) -> str:
    """A statement that raises, if the program is to raise at all."""
    ways = {
        "nothing": "pass",
        "value-error": 'raise ValueError("bad", 3)',
        "bare-class": "raise KeyError",
        "chained": 'raise ValueError("bad") from KeyError("key")',
        "missing-key": '{"a": 1}["b"]',
        "bad-index": "[1, 2][5]",
        "zero-division": "1 // len(())",
        "bad-int": 'int("x")',
        "bad-unpack": "first, second = [1, 2, 3]",
        "assertion": 'assert len(()), "empty"',
        "exhausted": "next(iter(()))",
    }
    return b.variant("raise", ways, 0.7)


@statement("wrappers", 3)
def guarded_block(b: Builder) -> None:
    """Nest `with` and `try` blocks around a statement that may raise."""
    t, log, result = b.plain_tensor(), new_log(b), b.name("seen")
    block = f"{result} = {t} * 2\n{maybe_break(b, 'block.across-break', 0.1)}{_raising(b)}"
    for _ in range(b.pick(1, 1, 2)):
        with b.inside(b.ask("layer")):
            layers = {
                "finally": "try:\n{}\nfinally:\n    " + f'{log}.append("finally")',
                "manager": "with MANAGER:\n{}",
                "manager-as": f"with MANAGER as entered:\n    {log}.append(entered)\n{{}}",
                "exit-stack": "with contextlib.ExitStack() as stack:\n"
                "    stack.enter_context(MANAGER)\n{}",
                "suppress": "with contextlib.suppress(ValueError, KeyError):\n{}",
                "no-grad": "with torch.no_grad():\n{}",
                "reraise": "try:\n{}\nexcept LookupError:\n    "
                + f'{log}.append("seen")\n    raise',
                "translate": 'try:\n{}\nexcept Exception:\n    raise TypeError("other")',
                "else": "try:\n{}\nexcept ValueError:\n    pass\n"
                f'else:\n    {log}.append("else")',
            }
            layer = b.variant("block", layers, 0.9)
            if "MANAGER" in layer:
                layer = layer.replace("MANAGER", f"{_manager(b, log)}({t})")
            block = layer.format(indent(block))
    details = {
        "type": "type(error).__name__",
        "context": "type(error.__context__).__name__, type(error.__cause__).__name__",
        "argument-count": "len(error.args)",
        "exc-info": "sys.exc_info()[0].__name__",
    }
    handler = f"except Exception as error:\n    {result} = {b.variant('caught', details, 0.3)}"
    b.emit(Place.BODY, f"try:\n{indent(block)}\n{handler}", result, writes=(log,))
    b.show(result)


@statement("wrappers", 2)
def closure_cell(b: Builder) -> None:
    """Share a variable between the trace and a nested function, and write or delete it."""
    t, cell, f = b.plain_tensor(most=200), b.name("total"), b.name("bump")
    place = b.variant("cell", {"local": Place.BODY, "outer": Place.SETUP, "global": Place.MODULE})
    b.emit(place, f"{cell} = {f'{t} + 1' if place is Place.BODY else 1}", cell)
    keyword = "global" if place is Place.MODULE else "nonlocal"
    write = f"    {keyword} {cell}\n    {cell} = {cell} + 2\n" * b.maybe("cell.written-inside", 0.7)
    code = f"def {f}():\n{write}    return {cell} * 2"
    b.emit(Place.BODY if b.maybe("defined.in-trace", 0.4) else place, code, f)
    if b.maybe("cell.written-outside", 0.3):
        b.emit(Place.BODY, f"{cell} = {cell} - 1", writes=(cell,))
    b.observe(f"{f}(), {cell}", maybe_break(b, "cell.across-break", 0.1).strip())
    if place is Place.BODY and b.maybe("cell.deleted", 0.25):
        b.emit(Place.BODY, f"del {cell}", writes=(cell,))
    elif b.maybe("cell.escapes", 0.3):
        b.observe(f"{f}()", place=Place.AFTER)


@statement("wrappers", 0.7)
def late_binding(b: Builder) -> None:
    """Make closures in a loop, which share the loop's variable unless a default holds it."""
    t = b.plain_tensor(most=200)
    forms = {"shared": "lambda v: v * i", "held": "lambda v, i=i: v * i"}
    made = f"[{b.variant('loop-closure', forms)} for i in range(1, 4)]"
    b.derive(t, f"sum(g({t}) for g in {made})", t.range * Range(9))
