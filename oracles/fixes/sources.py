"""Fits fixes to the source of the installed torch, with any diff applied. It imports no torch."""

import ast
import difflib
import functools
import linecache
import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from oracles import diffs, syntax
from oracles.fixes.fix import Edit, Fix, Kind, OneOf

ACTS = re.compile(r"(?<![\w.])acts\(")


class DoesNotFit(Exception):
    """This torch does not need a fix, or cannot take it. The message says which, and why."""


@dataclass(frozen=True)
class Block:
    """A function, a class or a whole file, as offsets into that file's text."""

    file: str
    start: int
    """Of the line with `def` or `class`."""
    end: int
    classes: tuple[str, ...] = ()
    """The names of the classes around it, and its own if it is one."""
    outermost: "Block | None" = None
    """For an inner function, the function or method that holds it."""
    is_function: bool = False

    @property
    def text(self) -> str:
        return text_of(self.file)[self.start : self.end]

    @functools.cached_property
    def lines(self) -> range:
        first = text_of(self.file).count("\n", 0, self.start) + 1
        return range(first, first + self.text.count("\n"))


@dataclass(frozen=True)
class Fitted:
    """An edit of a fix, and where it goes."""

    fix: str
    edit: Edit
    block: Block


@functools.cache
def text_of(file: str) -> str:
    return "".join(linecache.getlines(diffs.location(file)))


@functools.cache
def fit(fix: Fix) -> tuple[Fitted, ...]:
    """The edits that this torch gets. It only searches text, so that all fixes take a moment."""
    fitted: list[Fitted] = []
    for part in fix.parts:
        reasons = []
        for form in part.forms if isinstance(part, OneOf) else [(part,)]:
            try:
                fitted += [found for edit in form for found in _fit(fix.name, edit)]
                break
            except DoesNotFit as reason:
                reasons.append(reason)
        else:
            raise reasons[0]
    return tuple(fitted)


def left_out(fixes: Iterable[Fix]) -> dict[str, str]:
    """The names of those that do not fit, each with the reason."""
    reasons = {}
    for fix in fixes:
        try:
            fit(fix)
        except DoesNotFit as reason:
            reasons[fix.name] = str(reason)
    return reasons


def _fit(name: str, edit: Edit) -> list[Fitted]:
    blocks = [block for block in _blocks(edit.place) if _anchors(edit, block)]
    if edit.kind is Kind.UNLESS:
        if blocks:
            raise DoesNotFit("this torch does not need it")
        return []
    if not blocks:
        raise DoesNotFit(f"{edit.place} is missing, or differs")
    if edit.kind is Kind.NEEDS:
        return []
    if edit.anchor and sum(len(_anchors(edit, block)) for block in blocks) > 1:
        raise DoesNotFit(f"{edit.place} has {edit.anchor!r} more than once")
    return [Fitted(name, edit, blocks[-1])]  # earlier ones of that name are overloads


def _anchors(edit: Edit, block: Block) -> list[tuple[int, int]]:
    if not edit.anchor:
        return [(block.start, block.start)]
    pattern = re.compile(r"\s+".join(map(re.escape, edit.anchor.split())))
    return [found.span() for found in pattern.finditer(text_of(block.file), block.start, block.end)]


@functools.cache
def _blocks(place: str) -> list[Block]:
    file, _, names = place.partition(":")
    blocks = [Block(file, 0, len(text_of(file)))] if text_of(file) else []
    for name in filter(None, names.split(".")):
        blocks = [inner for outer in blocks for inner in _named(name, outer)]
    return blocks


def _named(name: str, outer: Block) -> Iterator[Block]:
    """The least indented definitions of this name within a block."""
    text = text_of(outer.file)
    header = re.compile(rf"\n( *)(def|class) {re.escape(name)}\b")
    mentions = re.compile(rf" {re.escape(name)}[(:\[]").finditer(text, outer.start, outer.end)
    lines = dict.fromkeys(text.rfind("\n", 0, mention.start()) for mention in mentions)
    headers = [found for at in lines if at >= outer.start and (found := header.match(text, at))]
    least = min((len(found[1]) for found in headers), default=0) if outer.start else 0
    for found in (found for found in headers if len(found[1]) == least):
        start, is_function = found.start() + 1, found[2] == "def"
        ends = re.compile(rf"(?<!\\)\n {{0,{least}}}[^\s#)\]]").finditer(text, start, outer.end)
        outside = (end.start() for end in ends if not text.count('"""', start, end.start()) % 2)
        holder = outer.outermost or (outer if outer.is_function else None)
        classes = outer.classes + (name,) * (not is_function)
        end = next(outside, outer.end - 1) + 1
        yield Block(outer.file, start, end, classes, holder, is_function)


def edited(block: Block, edits: Iterable[Fitted]) -> str:
    """The text of a block, with these edits made within it."""
    text, pieces, done = text_of(block.file), [], block.start
    for start, end, code in sorted(map(_splice, edits), key=lambda splice: splice[:2]):
        if start < done:
            raise DoesNotFit(f"two fixes edit the same code in {block.file}")
        pieces += [text[done:start], code]
        done = end
    return "".join([*pieces, text[done : block.end]])


def _splice(fitted: Fitted) -> tuple[int, int, str]:
    """The offsets between which an edit's code goes, and that code with its indentation."""
    edit, block = fitted.edit, fitted.block
    text, ((start, end),) = text_of(block.file), _anchors(edit, block)
    if edit.kind is Kind.REPLACE:
        return start, end, edit.code.replace("\n", "\n" + _indentation(text, start))
    if edit.kind is Kind.ADD:
        end = block.start + len(block.text.rstrip()) + 1
        indent = _indentation(text, block.start) + "    " if block.classes else ""
        return end, end, "\n" * (1 if indent else 2) + textwrap.indent(edit.code, indent) + "\n"
    function, line = parsed(block.text), text.count("\n", block.start, start) + 1
    if edit.kind is Kind.FIRST:
        statement = function.body[ast.get_docstring(function) is not None]
    else:
        around = (node for node in ast.walk(function) if isinstance(node, ast.stmt))
        *_, statement = (node for node in around if node.lineno <= line <= (node.end_lineno or 0))
    lines = block.text.split("\n")
    top = min(node.lineno for node in [statement, *getattr(statement, "decorator_list", ())])
    above = statement.end_lineno if edit.kind is Kind.AFTER else top - 1
    while edit.kind is not Kind.AFTER and above and lines[above - 1].lstrip().startswith("#"):
        above -= 1
    at = block.start + sum(len(passed) + 1 for passed in lines[:above])
    return at, at, textwrap.indent(edit.code, " " * statement.col_offset) + "\n"


def _indentation(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : text.find("\n", at)]
    return line[: len(line) - len(line.lstrip())]


def parsed(definition: str) -> ast.FunctionDef:
    """The tree of a function whose text may be indented. Its first line is line 1."""
    if definition.startswith(" "):
        block = ast.increment_lineno(syntax.parse(f"if True:\n{definition}"), -1).body[0]
        assert isinstance(block, ast.If)
        function = block.body[0]
    else:
        function = syntax.parse(definition).body[0]
    assert isinstance(function, ast.FunctionDef)
    return function


def as_diff(fix: Fix) -> str:
    """The fix as a maintainer would apply it, with no trace of `acts`."""
    lines = [f"{textwrap.fill(fix.summary, 72)}\n\n"]
    for file in dict.fromkeys(fitted.edit.file for fitted in fit(fix)):
        (whole,) = _blocks(file)
        new = _without_acts(edited(whole, (f for f in fit(fix) if f.edit.file == file)))
        sides = whole.text.splitlines(True), new.splitlines(True)
        lines += difflib.unified_diff(*sides, f"a/{file}", f"b/{file}")
    return "".join(lines)


def _without_acts(source: str) -> str:
    """Each `acts(condition)` becomes its condition. As a statement it goes, with an `if` that holds
    nothing else."""
    if not ACTS.search(source):
        return source
    data = source.encode()  # the tree counts bytes
    starts = [0, *(found.end() for found in re.finditer(b"\n", data))]

    def span(node: ast.expr | ast.stmt) -> slice:
        end = starts[(node.end_lineno or 0) - 1] + (node.end_col_offset or 0)
        return slice(starts[node.lineno - 1] + node.col_offset, end)

    edits: list[tuple[slice, bytes]] = []
    unseen: list[ast.AST] = [syntax.parse(source)]
    while unseen:
        parent = unseen.pop()
        for _, field in ast.iter_fields(parent):
            children = field if isinstance(field, list) else [field]
            for node in children:
                if _only_reports(node):
                    is_last = node is children[-1] and all(map(_only_reports, children))
                    is_last &= not data.startswith(b"elif", span(node).start)
                    lines = slice(starts[node.lineno - 1], starts[node.end_lineno])
                    edits.append((lines, (b" " * node.col_offset + b"pass\n") * is_last))
                elif _is_acts(node) and node.args:
                    (condition,) = node.args
                    inner = data[span(node)].removeprefix(b"acts")
                    is_bare = b"\n" not in inner and _needs_no_brackets(condition, parent)
                    edits.append((span(node), inner[1:-1] if is_bare else inner))
                elif isinstance(node, ast.AST):
                    unseen.append(node)
    for place, code in sorted(edits, key=lambda edit: edit[0].start, reverse=True):
        data = data[: place.start] + code + data[place.stop :]
    return _without_acts(data.decode()) if edits else source  # one condition may hold another


def _is_acts(node: object) -> bool:
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == "acts"


def _only_reports(node: object) -> bool:
    if isinstance(node, ast.If):
        binds = any(isinstance(inner, ast.NamedExpr) for inner in ast.walk(node.test))
        return not (node.orelse or binds) and all(map(_only_reports, node.body))
    return isinstance(node, ast.Expr) and _is_acts(node.value)


def _needs_no_brackets(condition: ast.expr, parent: ast.AST) -> bool:
    if isinstance(condition, ast.Name | ast.Call | ast.Attribute | ast.Subscript):
        return True
    if isinstance(parent, ast.BoolOp) and isinstance(condition, ast.BoolOp):
        return type(condition.op) in (ast.And, type(parent.op))
    if isinstance(parent, ast.BoolOp | ast.IfExp):
        return isinstance(condition, ast.Compare | ast.UnaryOp | ast.BoolOp)
    return isinstance(parent, ast.If | ast.While) or (
        isinstance(parent, ast.stmt) and not isinstance(condition, ast.NamedExpr)
    )
