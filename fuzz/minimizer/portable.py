"""Edits after which a case that fails on the emulated device takes the same path on a GPU.

The emulated device holds every tensor on the CPU, and sends all of Inductor's work through Triton.
"""

import ast
import re

from fuzz.minimizer.passes import Edits
from fuzz.minimizer.text import Splice, Text

_NUMBER_CALL = r"math\.\w+|.+\.(item|tolist|size|numel)|abs|bool|float|int|len|max|min|pow|round"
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
    for node in text.nodes(ast.Return):
        around = [n.name for n in text.ancestors(node) if isinstance(n, ast.FunctionDef)]
        if "scenario" in around[1:] and isinstance(node.value, _COMPUTED):
            calls = [n.func for n in ast.walk(node.value) if isinstance(n, ast.Call)]
            if all(re.fullmatch(_NUMBER_CALL, ast.unparse(callee)) for callee in calls):
                full = (
                    f"torch.full((2,), {text.of(node.value)}, dtype=torch.float64, device=device)"
                )
                yield [text.replace(node.value, full)]
