"""Nests of loops, handlers and jumps, in a function whose path depends on an argument."""

from generators.builder import Builder
from generators.families.breaks import maybe_break
from generators.families.events import act, class_source, new_log
from generators.families.state.changes import change_and_undo
from generators.families.state.holders import hold
from generators.features import statement
from generators.model import Place
from generators.render import indent

_NESTS = {
    "branch": "if n > 1:\n{}\nelse:\n{}",
    "for": "for i in range(2):\n{}\nelse:\n{}",
    "while": "while len(path) < 4:\n    path.append(0)\n{}\nelse:\n{}",
    "except": "try:\n{}\nexcept KeyError:\n{}",
    "except-as": "try:\n{}\nexcept (ValueError, LookupError) as error:\n"
    "    path.append(type(error.__context__).__name__)\n{}",
    "else": "try:\n{}\nexcept KeyError:\n    path.append(-1)\nelse:\n{}",
    "finally": "try:\n{}\nfinally:\n    path.append(-2)\n{}",
    "suppress": "with contextlib.suppress(KeyError):\n{}\n{}",
    "no-grad": "with torch.no_grad():\n{}\n{}",
}


def _block(b: Builder, depth: int, in_loop: bool = False, may_jump: bool = True) -> str:
    """Statements that record their passing in `path` and in the tensor `v`."""
    with b.inside(b.ask("block")):
        if depth and b.maybe(f"flow.depth-{depth}", 0.65):
            nest = b.variant("flow", _NESTS, 0.9)
            first = _block(b, depth - 1, in_loop or nest.startswith(("for", "while")), may_jump)
            second = _block(b, depth - 1, in_loop, may_jump and "finally" not in nest)
            return nest.format(indent(first), indent(second))
        ends = {"none": "", "raise": "raise KeyError(n)", "other-error": "raise ValueError(n)"}
        if may_jump:
            ends["return"] = "return v, len(path)"
        if may_jump and in_loop:
            ends |= {"break": "break", "continue": "continue"}
        end = b.variant("jump", ends, 0.6)
        if end and b.chance("conditional", 0.6):
            end = f"if (n + len(path)) % 2:\n    {end}"
        mark = f"path.append(({b.pick(*range(1, 10))}, torch.is_grad_enabled()))"
        return f"{mark}\n{maybe_break(b, 'flow.across-break', 0.04)}v = v + 1\n{end}".strip()


@statement("wrappers", 1.5)
def control_flow(b: Builder) -> None:
    """Call a function of nested blocks, which takes another path on a later call."""
    t, f, n, path = b.plain_tensor(most=100), b.name("walk"), b.name("given"), b.name("path")
    body = f"{_block(b, 3)}\n{_block(b, 1)}\nreturn v"
    b.define(f"def {f}(v, n, path):\n{indent(body)}", f)
    b.emit(Place.ARGUMENT, f"{n} = 1", n)
    change_and_undo(b, f"{n} = 2", f"{n} = 1", n)
    b.emit(Place.BODY, f"{path} = []", path)
    act(b, f"{{r}} = {f}({t}.new_ones(2), {n}, {path})", "(KeyError, ValueError)", path)
    b.show(path)


_ERRORS = {
    "bare": ("", "Exception"),
    "builtin-base": ("", "KeyError"),
    "two-bases": ("", "ValueError, AttributeError"),
    "fields": (
        'def __init__(self, code, value):\n    super().__init__("failed")\n    self.code = code',
        "Exception",
    ),
    "no-super-call": ("def __init__(self, code, value):\n    self.code = code", "RuntimeError"),
    "stop": ("", "StopIteration"),
    "not-an-exception": ("", "BaseException"),
}
_RAISES = {
    "directly": "{f}()",
    "in-handler": 'try:\n    raise KeyError("first")\nexcept KeyError:\n    {f}()',
    "in-generator": "list({f}() for _ in range(2))",
    "in-callback": "list(map(lambda n: {f}(), [1, 2]))",
    "in-sort-key": "sorted([1, 2], key=lambda n: {f}())",
    "again": "try:\n    {f}()\nexcept BaseException as inner:\n    inner.code = 9\n    raise",
    "chained": "try:\n    {f}()\nexcept BaseException as inner:\n    raise TypeError from inner",
}
_FINDINGS = {
    "type": "type(error).__name__",
    "fields": 'getattr(error, "code", None)',
    "arguments": "len(error.args)",
    "links": "type(error.__cause__).__name__, type(error.__context__).__name__",
    "suppressed": "error.__suppress_context__",
}


@statement("wrappers", 1)
def own_exception(b: Builder) -> None:
    """Raise an exception of the program's own class, and see which handler gets what."""
    t, cls, f = b.plain_tensor(most=200), b.name("Failure"), b.name("fail")
    body, bases = b.variant("error-class", _ERRORS, 0.7)
    b.define(class_source(f"{cls}({bases})", body), cls)
    b.define(f"def {f}():\n    raise {cls}(3, 4)", f)
    lines = b.variant("raised", _RAISES, 0.6).format(f=f)
    finding = b.variant("error-part", _FINDINGS, 0.7)
    handlers = "".join(
        f'\nexcept {caught} as error:\n    found = "{caught}", {finding}'
        for caught in (b.pick("LookupError", "AttributeError", cls), "Exception", "BaseException")
    )
    b.observe(f"found, {t} + 1", f"found = None\ntry:\n{indent(lines)}{handlers}")


@statement("guards", 0.8)
def error_escapes(b: Builder) -> None:
    """A second compiled function has effects, and on some calls then raises to its caller."""
    slot, log, f, seen = hold(b, "2"), new_log(b), b.name("risky"), b.name("seen")
    b.note("breaks")
    effects = {"logged": f"{log}.append(len({log}))", "tensor": "v.add_(1)"}
    if slot.traceable and slot.read != slot.root:
        effects["stored"] = slot.store(f"{slot.read} + 1")
    failures = {"raised": "raise KeyError(n)", "lookup": "[1][n]", "assertion": "assert not n"}
    body = f"{b.variant('effect', effects, 0.7)}\nif n % 2:\n"
    body += f"    {b.variant('failure', failures)}\n{log}.append(-1)"
    nests = {
        "bare": "{}",
        "finally": f"try:\n{{}}\nfinally:\n    {log}.append(-2)",
        "no-grad": "with torch.no_grad():\n{}",
    }
    nest = b.variant("escape-through", nests)
    body = body if nest == "{}" else nest.format(indent(body))
    code = f"def {f}(v, n):\n{indent(body)}\n    return v * 2\n\n"
    b.emit(Place.SETUP, f'{code}{f} = compile({f}, backend="{b.frame.backend}")', f)
    calls = (
        f"{seen} = [torch.ones(2, device=device)]\nfor n in (0, 1):\n    try:\n"
        f"        {seen}.append({f}({seen}[0], n))\n"
        "    except (LookupError, AssertionError) as error:\n"
        f"        {seen}.append((type(error).__name__, {slot.read}, torch.is_grad_enabled()))"
    )
    b.emit(Place.AFTER, calls, seen, writes=(log,))
    b.show(seen)
