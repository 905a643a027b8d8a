"""Makes a script for `--from` out of an example that calls a function and compiles nothing."""

import ast
import builtins
from collections.abc import Iterator
from pathlib import Path

from oracles import syntax
from oracles.case import Case, InvalidCase, mentions_compile, read_source

_NOT_THE_SUBJECT = {"torch", "numpy", "math", "random", "time"}
"""An example makes its inputs with these packages."""


def read_origin(path: Path) -> Case:
    """A case, a script, or else an example whose last call is then compiled."""
    source = read_source(path)
    case = (
        Case.parse(source, path.resolve()) if "import" in source or "scenario" in source else None
    )
    if case and (not case.is_script or mentions_compile(syntax.parse(source))):
        return compiling(case)
    return Case.parse(with_last_call_compiled(source), path.resolve())


def compiling(case: Case) -> Case:
    if case.judges_kernel:
        raise InvalidCase("it judges a kernel, and compiles nothing; give its file to --plugin")
    return case


def with_last_call_compiled(source: str) -> str:
    """The example with `torch.compile` round its last call of a function that is not torch's."""
    tree = syntax.parse(source)
    packages = {
        (alias.asname or alias.name).partition(".")[0]: getattr(node, "module", "") or alias.name
        for node in ast.walk(tree)
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    }
    classes = {node.name for node in tree.body if isinstance(node, ast.ClassDef)}
    calls = [call for call in _calls_at_top(tree) if _is_of_the_subject(call, packages, classes)]
    if not calls:
        raise InvalidCase("it compiles nothing, and has no example call outside its functions")
    call = max(calls, key=lambda call: (call.end_lineno, call.end_col_offset))
    passed = dict(enumerate(call.args)) | {given.arg: given.value for given in call.keywords}
    if None in passed or any(isinstance(value, ast.Starred) for value in call.args):
        raise InvalidCase(f"the call on line {call.lineno} must spell out its arguments")
    # Constants stay in the call, where rewrites can move them. The rest is made outside.
    inputs = {key: value for key, value in passed.items() if not isinstance(value, ast.Constant)}
    names = {key: f"example_input{number}" for number, key in enumerate(inputs, 1)}
    arguments = [
        f"{key}=" * isinstance(key, str) + names.get(key, ast.unparse(value))
        for key, value in passed.items()
    ]
    definition = (
        f"import torch\ndef example({', '.join(names.values())}):\n"
        f"    example_result = {ast.unparse(call.func)}({', '.join(arguments)})\n"
        "    return example_result"
    )
    call.func = syntax.parse("torch.compile(example)").body[0].value  # type: ignore[attr-defined]
    call.args, call.keywords = list(inputs.values()), []
    at = next(n for n, statement in enumerate(tree.body) if call in ast.walk(statement))
    tree.body[at:at] = syntax.parse(definition).body
    return ast.unparse(tree) + "\n"


def _calls_at_top(node: ast.AST) -> Iterator[ast.Call]:
    """Those that see no names but the module's."""
    if isinstance(node, ast.Call):
        yield node
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.FunctionDef | ast.ClassDef | ast.Lambda | ast.ListComp):
            yield from _calls_at_top(child)


def _is_of_the_subject(call: ast.Call, packages: dict[str, str], classes: set[str]) -> bool:
    """Whether it calls a function, a layer or an imported name, and no method of a tensor.

    `packages` has the module that each imported name comes from.
    """
    root, dot, _ = ast.unparse(call.func).partition(".")
    if not (call.args or call.keywords):
        return False
    if root in packages:
        own_operator = ast.unparse(call.func).startswith("torch.ops.")
        return own_operator or packages[root].partition(".")[0] not in _NOT_THE_SUBJECT
    return root in classes if dot else root.isidentifier() and not hasattr(builtins, root)
