"""What a failure looks like, whatever the names, numbers, paths and lines of its case."""

import ast
import re

from oracles import syntax
from oracles.case import Case
from oracles.verdict import DEADLOCK, Outcome, Verdict

PATH = r"(?<!\w)(/[\w.+-]+){2,}|\b\w{20,}\.py"
_CLUTTER = (
    (r"(a kernel made an out-of-bounds \w+) \(in .*", r"\1"),
    (PATH, "<path>"),
    (r"\bcase_[0-9a-f]{12}\b", "<case>"),
    (r"\b0x[0-9a-f]+\b", "#"),
    (r"This is a bug - please create an issue\.|Source of.*", ""),
    # Of a guard that fails at once, keep its check, or else the attribute that it compares.
    (r"(?<=failed:|reason:) [\d/]+: [^#]*?(___\w+|hasattr|(?<=\.)\w+(?= [<>=!])).*", r" \1"),
    (r"(?<=failed:|reason:) [\d/]+: .*", ""),
    (r"(?<=deserializing node) .*|(?<=output node Argument\(as_string).*", ""),
    (r"n\.args\[0\]=.*|graph\(\):.*", ""),
    (r"(?<=modified by an inplace operation).*|(?<=recursion depth exceeded).*", ""),
    (r"(Please report|User code|Set TORCH).*", ""),
    (r"\(\*\(.*?(?=: got \w+\(|$)", ""),  # a fake call's arguments, but not its error
    (r"(?<=, got) \(.*Tensor\(.*", ""),  # refused operands, in the case's own order
    (r"(data-dependent expression|FakeTensor(?=\()).*", r"\1"),
    (r"\((True|False)\)", "(#)"),
    (r"(\w*Variable)\(.*?\)+|<class '[\w.]*Variable(Tracker)?'>", "<variable>"),
    (r"[\w.]*<locals>\.", ""),
)
_PARTICULARS = (
    (r"\b(torch\.)?(b?float|u?int|fp|bf)(8|16|32|64)\b", "<dtype>"),
    (r"(?<=.)'[a-z]'", "'<name>'"),  # torch's own `x`, whether or not the case has one
    (r"\b(cuda|cpu)(:\d+)?\b", "<device>"),
    (r"(?<=Device Propagation for )[\w.]+|(?<=dispatch failed for ')[\w.]+", "<operator>"),
    (r"(?<=module '<case>' has no attribute )'\w+'", "'<name>'"),
    (r"-?(?<![A-Za-z_])\d+(\.\d+)?(e[-+]?\d+)?|\d+", "#"),
    (r"#(, #)+,?", "#"),
    (r"^# [<>=]+ .*\b(zuf|u)#.*", "a run-time assertion on a captured number"),
)
_GENERIC_CRASH = re.compile(
    "|".join(
        [
            r"^crash: \w+(: #)?( in |$)",  # an assertion that says nothing
            r"^crash: (dead worker|KernelFault|RecursionError)",
            r"^crash: KeyError: '?(<name>|[a-z]*#)",
            r"SyntaxError|index out of range|expected size #|modified by an inplace operation",
            r"setStorage: sizes|Dimension out of range|Cannot view a tensor",
            r"invalid gradient at index|through the graph a second time",
            r"object (has no attribute( in |$)|is not (callable|iterable|subscriptable))",
            r"<(name|import)>'? is not defined",
            r"data-dependent expression in torch\.fx\.interpreter",
        ]
    )
)


def symptom(case: Case, outcome: Outcome) -> str:
    """What a failure looks like, apart from the case that met it."""
    if case.judges_kernel:
        launcher = ":".join(filter(None, [case.hints.plugin, case.hints.launcher]))
        return f"{outcome.verdict.value} in the kernel {launcher}: {outcome.kind}"
    if outcome.verdict is Verdict.WRONG and (outcome.in_own_backend or outcome.exported_as):
        return f"wrong in {outcome.part}: {outcome.kind}"
    if outcome.verdict is Verdict.WRONG:
        return f"wrong in {outcome.stage and outcome.stage.value}: {outcome.kind}"
    if outcome.verdict is Verdict.TIMEOUT:
        word = DEADLOCK if outcome.kind == DEADLOCK else "timeout"
        return f"{word} in {outcome.stage and outcome.stage.value}"
    message = normalized(outcome.message, case.source)
    if not outcome.where or outcome.where.endswith("getattr"):  # the case chose what to ask for
        message = re.sub(r"(object has no attribute) .*", r"\1", message)
    if outcome.where.startswith("torch._inductor."):  # an expression was printed as sympy has it
        message = re.sub(r"^name '[A-Z][a-z]\w*' is not", "name '<sympy function>' is not", message)
    parts = [outcome.verdict.value, outcome.kind, message]
    where = outcome.where if outcome.verdict is Verdict.CRASH else ""
    return ": ".join(filter(None, parts)) + (f" in {where}" if where else "")


def is_vague(case: Case, outcome: Outcome) -> bool:
    """Whether many bugs share its symptom: a wrong result, or an error with a generic message."""
    if outcome.verdict is Verdict.WRONG and outcome.in_own_backend:
        return outcome.kind in ("values", "dtype", "shape")  # it loses gradients, say, everywhere
    return outcome.is_anonymous or bool(_GENERIC_CRASH.search(symptom(case, outcome)))


def normalized(message: str, source: str = "") -> str:
    """A message without what varies among cases of one bug. The case's names become their roles."""
    own = roles(syntax.parse(source))

    def role(word: re.Match[str]) -> str:
        before, after = word.string[: word.start()], word.string[word.end() :]
        quoted = before[-1:] in ("'", '"', "`", "(", ".") and after[:1] not in (" ", ".")
        named = quoted or not word[0].isalpha() or after.startswith((" is not defined", ".default"))
        noun = word[0] == "s" and re.search(r"\w+\($", before)
        plural = noun and f"{noun[0]}s)" not in source  # as in "operand type(s)"
        return own.get(word[0], word[0]) if named and not plural else word[0]

    for pattern, replacement in _CLUTTER:
        message = re.sub(pattern, replacement, message)
    message = re.sub(r"[^\W\d]\w*", role, message)
    for pattern, replacement in _PARTICULARS:
        message = re.sub(pattern, replacement, message)
    return message.strip()[:200]


def roles(tree: ast.AST) -> dict[str, str]:
    """The names that a case makes up."""
    found = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            found[node.name] = "<name>"
        elif isinstance(node, ast.arg):
            found[node.arg] = "<name>"
        elif isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Store):
            found[node.id if isinstance(node, ast.Name) else node.attr] = "<name>"
        elif isinstance(node, ast.Constant) and re.fullmatch(r"\w+::\w+", str(node.value)):
            found[str(node.value).partition("::")[2]] = "<name>"  # a custom operator
        elif isinstance(node, ast.alias) and node.asname not in (None, "tl", "F", "np"):
            found[str(node.asname)] = "<import>"
    return {name: role for name, role in found.items() if not name.startswith("__")}
