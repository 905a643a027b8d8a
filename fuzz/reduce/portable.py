"""Edits after which a case that fails on the emulated device takes the same path on a GPU.

The emulated device holds every tensor on the CPU, and sends all of Inductor's work through Triton.
"""

import ast
import re
from collections.abc import Iterator

from fuzz.reduce.passes import Edits
from fuzz.reduce.text import Splice, Text

_READS_NUMBER = r".+\.(item|tolist|size|numel)|math\.\w+|bool|float|int|len"
_KEEPS_NUMBER = r"abs|max|min|pow|round|torch\.sym_\w+"
_COMPUTED = ast.BinOp, ast.Call, ast.Compare, ast.IfExp, ast.UnaryOp


def keep_scalars_on_cpu(text: Text) -> Edits:
    """Drop `device=` where a tensor only carries a number. Torch has paths of its own for those."""
    edits: dict[str, list[Splice]] = {}
    for node in text.nodes(ast.Assign):
        call, name = node.value, ast.unparse(node.targets[0])
        if not re.fullmatch(r"torch\.tensor\([^\[\]]+, device=device\)", ast.unparse(call)):
            continue
        uses = text.uses(name)
        reads = [use for use in uses if _is_read_as_number(text, use)]
        if reads and all(use in reads or _is_passed_on(text, use) for use in uses):
            items = [(item, item) for item in (*call.args, *call.keywords)]
            edits.setdefault(name, []).append(text.remove_item(items, len(items) - 1))
    yield from edits.values()


def _is_read_as_number(text: Text, use: ast.Name) -> bool:
    parent = text.parent[use]
    if isinstance(parent, ast.keyword):
        return parent.arg in ("alpha", "value")
    return ast.unparse(parent) in (f"{use.id}.item", f"{use.id}.tolist", f"float({use.id})")


def _is_passed_on(text: Text, use: ast.Name) -> bool:
    """Whether it is an argument of the compiled function, or keeps its name in the callee."""
    call = text.parent[use]
    if not isinstance(call, ast.Call) or use not in call.args:
        return False
    callee = ast.unparse(call.func)
    for function in text.nodes(ast.FunctionDef):
        if function.name == callee:
            return use.id in [parameter.arg for parameter in function.args.args]
    return callee.isidentifier() or callee.startswith("compile(")


def fill_with_numbers(text: Text) -> Edits:
    """Return a tensor full of a computed number. Beside a GPU, C++ would compute the bare one."""
    for value in _returned(text):
        if isinstance(value, _COMPUTED):
            calls = [ast.unparse(n.func) for n in ast.walk(value) if isinstance(n, ast.Call)]
            if all(re.fullmatch(f"{_READS_NUMBER}|{_KEEPS_NUMBER}", callee) for callee in calls):
                yield [_filled(text, value)]


def fill_with_sure_numbers(text: Text) -> Edits:
    """The same for all the parts of a result whose assignments show them to be numbers."""
    for value in _returned(text):
        parts = value.elts if isinstance(value, ast.Tuple) else [value]
        computed = [part for part in parts if not isinstance(part, ast.Constant)]
        if edit := [_filled(text, part) for part in computed if _is_number(text, part)]:
            yield edit


def _returned(text: Text) -> Iterator[ast.expr]:
    """What the functions within `scenario` return."""
    for node in text.nodes(ast.Return):
        around = [n.name for n in text.ancestors(node) if isinstance(n, ast.FunctionDef)]
        if node.value and "scenario" in around[1:]:
            yield node.value


def _filled(text: Text, number: ast.expr) -> Splice:
    full = f"torch.full((2,), {text.of(number)}, dtype=torch.float64, device=device)"
    return text.replace(number, full)


def _is_number(text: Text, node: ast.expr) -> bool:
    match node:
        case ast.Constant(value=int() | float()) | ast.Subscript(ast.Attribute(attr="shape")):
            return True
        case ast.Call(func) if re.fullmatch(_READS_NUMBER, ast.unparse(func)):
            return True
        case ast.Call(func, parts) if re.fullmatch(_KEEPS_NUMBER, ast.unparse(func)):
            pass
        case ast.BinOp() | ast.UnaryOp() | ast.Compare() | ast.IfExp() | ast.Subscript():
            parts = [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
        case ast.Name():
            parts = _assigned(text, node)
        case _:
            return False
    return bool(parts) and all(_is_number(text, part) for part in parts)


def _assigned(text: Text, use: ast.Name) -> list[ast.expr]:
    """The values that earlier lines give the name. An argument goes by its name in the caller."""
    return [
        node.value
        for node in text.nodes(ast.Assign)
        if (node.end_lineno or node.lineno) < use.lineno and ast.unparse(node.targets[0]) == use.id
    ]
