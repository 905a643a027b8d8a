"""Cases that differ from a given one by a single edit. Some still fail, and some pass."""

import ast
import itertools
import re
from collections.abc import Collection, Iterator

from oracles import syntax
from oracles.case import Case, InvalidCase

_KEPT_KEYWORDS = "backend", "device"

Edit = tuple[ast.AST, ast.AST | None]
"""A node, and what takes its place."""


def variants(case: Case, compiled_lines: Collection[int]) -> Iterator[Case]:
    """Each kind of edit in turn, and within a kind those to the compiled lines first."""
    tree = syntax.parse(case.source)
    nodes = sorted(_editable(tree), key=lambda n: getattr(n, "lineno", 0) not in compiled_lines)
    kinds = [
        [edit for node in nodes for edit in kind(node)]
        for kind in (_without_keyword, _other_constant, _operand_alone, _without_statement)
    ]
    seen = {ast.unparse(tree)}
    for edit in filter(None, itertools.chain(*itertools.zip_longest(*kinds))):
        if (source := _edited(tree, *edit)) not in seen:
            seen.add(source)
            try:
                yield Case.parse(source, case.path)
            except InvalidCase:
                continue


def _editable(node: ast.AST) -> Iterator[ast.AST]:
    """All but the hints, and kernels with their launches, where an edit could make a race."""
    decorators = map(ast.unparse, getattr(node, "decorator_list", []))
    launch = isinstance(node, ast.Call) and isinstance(node.func, ast.Subscript)
    hints = isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "FUZZ"
    if not (launch or hints or any(name.endswith("jit") for name in decorators)):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from _editable(child)


def _without_keyword(node: ast.AST) -> Iterator[Edit]:
    if isinstance(node, ast.keyword) and node.arg not in _KEPT_KEYWORDS:
        yield node, None


def _other_constant(node: ast.AST) -> Iterator[Edit]:
    match node:
        case ast.UnaryOp(ast.USub(), ast.Constant() as number):
            yield node, number
        case ast.Constant(bool(value)):
            yield node, ast.Constant(not value)
        case ast.Constant(int(value) | float(value)):
            other = type(value)(value // 8 if value > 16 else 0 if value == 1 else 1)
            yield node, ast.Constant(other)
        case ast.Attribute(ast.Name("torch"), name) if re.fullmatch(r"(b?float|u?int)\d+", name):
            yield node, ast.Attribute(ast.Name("torch"), "float32")


def _operand_alone(node: ast.AST) -> Iterator[Edit]:
    match node:
        case ast.BinOp(left, _, right):
            yield node, right if isinstance(left, ast.Constant) else left
            yield node, left if isinstance(left, ast.Constant) else right
        case ast.Subscript(value, ctx=ast.Load()):
            yield node, value
        case ast.Call(ast.Attribute(owner), arguments):
            library = ast.unparse(owner).partition(".")[0] in ("torch", "F", "nn", "math")
            if not library or "(" in ast.unparse(owner):
                yield node, owner
            elif arguments and not isinstance(arguments[0], ast.Constant):
                yield node, arguments[0]


def _without_statement(node: ast.AST) -> Iterator[Edit]:
    changes = isinstance(node, ast.Assign) and not isinstance(node.targets[0], ast.Name)
    is_call = isinstance(node, ast.Expr) and not isinstance(node.value, ast.Constant)
    if changes or is_call or isinstance(node, ast.AugAssign | ast.Delete):
        yield node, ast.Pass()
    elif isinstance(node, ast.List | ast.Tuple) and len(node.elts) > 1:
        calls = [item for item in node.elts if isinstance(item, ast.Call)]
        yield from ((call, None) for call in calls[:1] + calls[-1:])


def _edited(tree: ast.Module, old: ast.AST, new: ast.AST | None) -> str:
    """The tree's source with one node replaced. The tree is as it was afterwards."""
    for parent in ast.walk(tree):
        for name, value in ast.iter_fields(parent):
            if isinstance(value, list) and old in value:
                kept = [new if item is old else item for item in value if new or item is not old]
                setattr(parent, name, kept)
            elif value is old:
                setattr(parent, name, new)
            else:
                continue
            source = ast.unparse(tree) + "\n"
            setattr(parent, name, value)
            return source
    raise AssertionError("the node is not in the tree")
