"""Rewrites of the numbers that a case has written out."""

import ast

from generators.builder import require
from generators.rewrites.subject import Kind, Subject, rewrite

_SETTINGS = ("manual_seed", "_dynamo", ".config.", "range", "setrecursionlimit", "sleep")
"""Their numbers say how the case is run, and not what it computes."""


def editable_numbers(s: Subject) -> list[ast.expr]:
    """Each with its sign. Beside a kernel, only those that an operator takes."""
    found = []
    for node in s.nodes(ast.Constant):
        number = s.parent(node) if isinstance(s.parent(node), ast.UnaryOp) else node
        assert isinstance(number, ast.expr)
        around = (n for n in s.ancestors(number) if isinstance(n, ast.Call | ast.BinOp | ast.stmt))
        user = next(around)
        called = ast.unparse(user.func if isinstance(user, ast.Call) else s.statement(node))
        if (
            s.seen(node).is_number
            and (number is node or isinstance(getattr(number, "op", None), ast.USub))
            and (s.seen(user).holds_tensors or not s.has_kernel)
            and (s.seen(node).inside or not any(word in called for word in _SETTINGS))
            and not any(map(_is_helper, s.ancestors(node)))
        ):
            found.append(number)
    return found


def _is_helper(node: ast.AST) -> bool:
    """One that generators and rewrites add, to make inputs or gradients."""
    names = "small_values", "backpropagate", "with_weights", "with_backward", "resized", "fitted"
    return isinstance(node, ast.FunctionDef) and node.name in names


def other_number(s: Subject, value: float) -> float:
    """Of the same type: the opposite, a neighbour, an edge, or one near a threshold of the aim."""
    near: list[float] = [-value, -value, value + 1, value - 1, 0, 1, -1, 2, value * 2]
    if isinstance(value, float):
        near += [value / 2, 0.5, 1.5, -0.5, 2.5]
    elif s.leads.numbers:
        near += [s.pick(s.leads.numbers) + step for step in (-1, 0, 1)]
    return type(value)(s.pick(number for number in near if number != value))


@rewrite(Kind.TENSORS, 7)
def change_number(s: Subject) -> None:
    numbers = editable_numbers(s)
    inside = [node for node in numbers if s.seen(node).inside]
    node = s.choose(inside if inside and s.chance(0.75) else numbers)
    s.replace(node, repr(other_number(s, ast.literal_eval(node))))


def _lists_of_numbers(s: Subject) -> list[list[ast.expr]]:
    numbers = set(editable_numbers(s))
    holders = dict.fromkeys(s.parent(node) for node in editable_numbers(s))
    lists = (getattr(node, "elts", None) or getattr(node, "args", None) for node in holders)
    return [parts for parts in lists if isinstance(parts, list) and numbers.issuperset(parts)]


@rewrite(Kind.TENSORS, 3)
def reorder_numbers(s: Subject) -> None:
    """As in the dimensions of a `permute`, or the two sides of a padding."""
    parts = s.pick(parts for parts in _lists_of_numbers(s) if len(parts) > 1)
    one, other = s.random.sample(range(len(parts)), 2)
    parts[one], parts[other] = parts[other], parts[one]


@rewrite(Kind.TENSORS, 2.5)
def fewer_or_more_numbers(s: Subject) -> None:
    """As in a shape of another rank, or a reduction over more dimensions."""
    parts = s.pick(_lists_of_numbers(s))
    require(len(parts) < 6)
    if s.chance(0.6):
        parts.remove(s.pick(parts))
    else:
        parts.insert(s.random.randint(0, len(parts)), ast.Constant(s.pick([0, 1, 1, 2])))
