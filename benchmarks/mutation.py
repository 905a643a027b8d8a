"""Makes faults mechanically: each is one small edit to a function of torch's source."""

import ast
import itertools
import re
from collections.abc import Iterator

from benchmarks.edited_install import Edit, EditError
from oracles import syntax

_FLIPPED = {ast.Lt: "<=", ast.LtE: "<", ast.Gt: ">=", ast.GtE: ">", ast.Eq: "!=", ast.NotEq: "=="}
_SWAPPED = {ast.Add: "-", ast.Sub: "+"}
_ONLY_REPORTS = re.compile(r"_check|log\.|warn|counters|metrics|Error$|trace_structured")
_LONGEST_ANCHOR = 70
_Function = ast.FunctionDef


class Mutator:
    """The edits that can be made to one file."""

    def __init__(self, file: str, source: str) -> None:
        self._file, self._source, self._lines = file, source, source.split("\n")
        self.by_line: dict[int, list[tuple[str, Edit]]] = {}
        """Each with its kind. An edit may yet prove ambiguous: see `fits`."""
        self._visit(syntax.parse(source), (), in_function=False)

    def fits(self, edit: Edit) -> bool:
        try:
            return edit.applied_to(self._source) != self._source
        except EditError:
            return False

    def _visit(self, node: ast.AST, names: tuple[str, ...], *, in_function: bool) -> None:
        is_report = isinstance(node, ast.Call) and _ONLY_REPORTS.search(ast.unparse(node.func))
        if is_report or isinstance(node, ast.Assert | ast.Raise | ast.JoinedStr):
            return
        children: list[ast.AST] = list(ast.iter_child_nodes(node))
        if isinstance(node, _Function | ast.ClassDef):
            names, children = (*names, node.name), list(node.body)
            in_function = in_function or isinstance(node, _Function)
        elif in_function and isinstance(node, ast.expr):
            for kind, find, replace in self._changes(node):
                if len(find := " ".join(find.split())) <= _LONGEST_ANCHOR and "#" not in find:
                    edit = Edit(self._file, ".".join(names), find, " ".join(replace.split()))
                    self.by_line.setdefault(node.lineno, []).append((kind, edit))
        for child in children:
            self._visit(child, names, in_function=in_function)

    def _text(self, first: ast.expr | ast.keyword, last: ast.expr | ast.keyword) -> str:
        lines = self._lines[first.lineno - 1 : last.end_lineno]
        lines[-1] = lines[-1].encode()[: last.end_col_offset].decode()
        lines[0] = lines[0].encode()[first.col_offset :].decode()
        return "\n".join(lines)

    def _changes(self, node: ast.expr) -> Iterator[tuple[str, str, str]]:
        """Each one's kind, and the text before and after."""

        def text(part: ast.expr | ast.keyword) -> str:
            return self._text(part, part)

        match node:
            case ast.Compare(left, [op], [right]) if type(op) in _FLIPPED:
                flipped = f"({text(left)}) {_FLIPPED[type(op)]} ({text(right)})"
                yield "flipped comparison", text(node), flipped
            case ast.BoolOp(_, values):
                for one, other in itertools.pairwise(values):
                    for kept in (one, other):
                        yield "dropped condition", self._text(one, other), text(kept)
            case ast.Call(keywords=[*_, last]) if last.arg and len(node.args + node.keywords) > 1:
                before = node.keywords[-2] if node.keywords[1:] else node.args[-1]
                yield "dropped argument", self._text(before, last), text(before)
            case ast.BinOp(left, op, right) if type(op) in _SWAPPED:
                if isinstance(right, ast.Constant) and right.value == 1:
                    yield "off by one", text(node), text(left)
                else:
                    swapped = f"({text(left)}) {_SWAPPED[type(op)]} ({text(right)})"
                    yield "wrong sign", text(node), swapped
            case ast.Call(ast.Name("range"), [stop]):
                yield "off by one", text(node), f"range(1, {text(stop)})"
