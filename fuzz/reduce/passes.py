"""Passes over source. Each yields edits, and each edit is a list of splices."""

import ast
import re
from collections.abc import Callable, Iterator

from fuzz.reduce.text import Splice, Text, imported_name

Edits = Iterator[list[Splice]]
Pass = Callable[[Text], Edits]

_SIMPLE_TENSORS = "torch.ones(2, device=device)", "torch.arange(4.0, device=device)"


def _is_kernel(node: ast.AST) -> bool:
    return any(map(_is_jit, getattr(node, "decorator_list", [])))


def _is_jit(decorator: ast.expr) -> bool:
    return bool(re.search(r"\bjit\b", ast.unparse(decorator)))


def _is_launch(node: ast.AST) -> bool:
    if not isinstance(node, ast.Call):
        return False
    with_grid = any(keyword.arg == "grid" for keyword in node.keywords)
    return with_grid or isinstance(node.func, ast.Subscript)


def _addresses_memory(text: Text, node: ast.AST) -> bool:
    """Whether editing this expression could send a kernel out of bounds, or make it race."""
    functions = [outer for outer in text.ancestors(node) if isinstance(outer, ast.FunctionDef)]
    if not functions or any(node in ast.walk(d) for d in functions[0].decorator_list):
        return False
    inside = [inner for inner in ast.walk(functions[0]) if isinstance(inner, ast.FunctionDef)][1:]
    nested = {part for inner in inside for part in ast.walk(inner)}
    launches = any(_is_launch(part) and part not in nested for part in ast.walk(functions[0]))
    return _is_kernel(functions[0]) or (launches and not _is_returned(text, node))


def _is_returned(text: Text, node: ast.AST) -> bool:
    """Whether this is part of what a launching function returns, which no kernel sees."""
    return any(isinstance(outer, ast.Return) for outer in text.ancestors(node))


def _is_hint(text: Text, node: ast.AST) -> bool:
    return any(
        isinstance(outer, ast.Assign) and ast.unparse(outer.targets[0]) == "FUZZ"
        for outer in [node, *text.ancestors(node)]
    )


def _is_library_name(text: Text, node: ast.expr) -> bool:
    """Whether this is a dotted name such as `torch.nn`, which is no stand-in for a value."""
    imported = {imported_name(alias) for alias in text.nodes(ast.alias)}
    dotted = re.fullmatch(r"(\w+)(\.\w+)*", text.of(node))
    return dotted is not None and dotted[1] in imported


def drop_runs(text: Text) -> Edits:
    """Remove halves, quarters and so on of long blocks."""
    for block in text.blocks():
        size = len(block) // 2
        while size >= 3:
            for start in reversed(range(0, len(block), size)):
                yield [text.remove(block[start : start + size])]
            size //= 2


def drop_statements(text: Text) -> Edits:
    """Last first, so that a definition is free to go once its uses have."""
    statements = [statement for block in text.blocks() for statement in block]
    for statement in sorted(statements, key=lambda s: (s.end_lineno, -s.lineno), reverse=True):
        imports = isinstance(statement, ast.Import | ast.ImportFrom) and not statement.col_offset
        if not imports:
            yield [text.remove([statement])]


def unwrap_blocks(text: Text) -> Edits:
    """Replace `try`, `with`, `if` and loops by one of their blocks."""
    for node in text.nodes(ast.Try, ast.With, ast.If, ast.For, ast.While):
        for block in filter(None, [node.body, getattr(node, "orelse", None)]):
            yield [Splice(*text.lines(node, node), text.block_at(block, node))]


def drop_handlers(text: Text) -> Edits:
    """Remove an `except` clause that is not the only one of its `try`, or a name that it binds."""
    for node in text.nodes(ast.Try):
        for handler in node.handlers if len(node.handlers) > 1 or node.finalbody else ():
            yield [Splice(*text.lines(handler, handler), "")]
    for handler in text.nodes(ast.ExceptHandler):
        read = {name.id for name in ast.walk(handler) if isinstance(name, ast.Name)}
        if handler.name and handler.name not in read:
            unnamed = re.sub(rf"\s+as\s+{handler.name}\s*:", ":", text.of(handler), count=1)
            yield [text.replace(handler, unnamed)]


def unroll_loops(text: Text) -> Edits:
    """Replace a loop over a display by one of its turns."""
    for node in text.nodes(ast.For):
        for item in node.iter.elts if isinstance(node.iter, ast.Tuple | ast.List) else ():
            first = f"{text.indent(node)}{text.of(node.target)} = {text.of(item)}\n"
            yield [Splice(*text.lines(node, node), first + text.block_at(node.body, node))]


def hollow_functions(text: Text) -> Edits:
    """Make a function return its first argument, so that all it used is free to go."""
    for function in text.nodes(ast.FunctionDef):
        given = [p.arg for p in function.args.args if p.arg not in ("self", "cls", "ctx")]
        if given and function.name != "scenario" and not _is_kernel(function):
            first, last = function.body[0], function.body[-1]
            yield [Splice(*text.lines(first, last), f"{text.indent(first)}return {given[0]}\n")]


def drop_decorators(text: Text) -> Edits:
    """All but `triton.jit`: a plain function that gets as far as a kernel is another bug."""
    for node in text.nodes(ast.FunctionDef, ast.ClassDef):
        for decorator in node.decorator_list:
            if not (_is_jit(decorator) and "triton" in text.of(decorator)):
                yield [Splice(*text.lines(decorator, decorator), "")]


def drop_items(text: Text) -> Edits:
    """Remove a keyword argument, or an item of a list, tuple or dict."""
    for node in text.nodes(ast.Call, ast.List, ast.Tuple, ast.Dict):
        items: list[tuple[ast.AST, ast.AST]]
        if isinstance(node, ast.Call):
            items = _arguments(node)
            kept = ("backend", "device", "mask")
            optional = [
                i for i, (item, _) in enumerate(items) if getattr(item, "arg", "mask") not in kept
            ]
        else:
            pairs = zip(node.keys, node.values, strict=True) if isinstance(node, ast.Dict) else None
            items = [(k or v, v) for k, v in pairs] if pairs else [(e, e) for e in node.elts]
            optional = list(range(len(items))) if len(items) > 1 else []
        if not _addresses_memory(text, node):
            yield from ([text.remove_item(items, index)] for index in reversed(optional))


def _arguments(call: ast.Call) -> list[tuple[ast.AST, ast.AST]]:
    given: list[ast.expr | ast.keyword] = [*call.args, *call.keywords]
    ordered = sorted(given, key=lambda n: (n.lineno, n.col_offset))
    return [(argument, argument) for argument in ordered]


def drop_parameters(text: Text) -> Edits:
    """Remove a parameter that is not read, with the arguments and config keys of its name."""
    for function in text.nodes(ast.FunctionDef):
        parameters = function.args.args
        read = {n.id for s in function.body for n in ast.walk(s) if isinstance(n, ast.Name)}
        ends = [
            *parameters[: len(parameters) - len(function.args.defaults)],
            *function.args.defaults,
        ]
        for index, parameter in enumerate(parameters):
            if parameter.arg in read or function.name == "scenario":
                continue
            edit = [text.remove_item(list(zip(parameters, ends, strict=True)), index)]
            for call in text.nodes(ast.Call):
                direct = _calls(text, call, function.name)
                for position, (argument, _) in enumerate(items := _arguments(call)):
                    name = (
                        argument.arg if isinstance(argument, ast.keyword) else ast.unparse(argument)
                    )
                    if (name == parameter.arg and (direct or position == index)) or (
                        direct and position == index and not isinstance(argument, ast.keyword)
                    ):
                        edit.append(text.remove_item(items, position))
            yield edit


def _calls(text: Text, call: ast.Call, name: str) -> bool:
    """Whether this calls the function of that name, or what `compile` made of it."""
    callee = ast.unparse(call.func)
    values = [
        ast.unparse(n.value) for n in text.nodes(ast.Assign) if text.of(n.targets[0]) == callee
    ]
    pattern = rf"((torch\.)?compile\()?{re.escape(name)}\b"
    return any(re.match(pattern, called) for called in [callee, *values])


def lift_operands(text: Text) -> Edits:
    """Replace an expression by a part of it."""
    for node in text.nodes(ast.BinOp, ast.BoolOp, ast.UnaryOp, ast.IfExp, ast.Call, ast.Subscript):
        if _addresses_memory(text, node) or _is_hint(text, node):
            continue
        parts: list[ast.expr]
        if isinstance(node, ast.Call):
            called = ast.unparse(node.func)
            for_effect = isinstance(text.parent[node], ast.Expr) and not called.endswith(".append")
            # A tensor that stands where its `.item()` did takes another path through the compiler.
            if for_effect or re.search(r"^(torch\.)?compile\b|\.item$", called):
                continue
            receiver = [node.func.value] if isinstance(node.func, ast.Attribute) else []
            parts = [r for r in receiver if not _is_library_name(text, r)] + node.args[:1]
        elif isinstance(node, ast.Subscript):
            parts = [node.value]
        else:
            parts = [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
        for part in parts:
            if not isinstance(part, ast.Constant | ast.Starred):
                yield [text.replace(node, text.operand(part, node))]


def lift_iterables(text: Text) -> Edits:
    """Replace a comprehension by what it runs over."""
    for node in text.nodes(ast.ListComp):
        yield [text.replace(node, text.operand(node.generators[0].iter, node))]


def simplify_grids(text: Text) -> Edits:
    """Launch one program, which stays within the bounds that many did."""
    for node in text.nodes(ast.Subscript):
        called = getattr(text.parent[node], "func", None) is node
        if called and isinstance(node.slice, ast.Lambda | ast.Tuple):
            yield [text.replace(node.slice, "(1,)")]


def simplify_tensors(text: Text) -> Edits:
    """Replace a tensor that is built from nothing by a plain one."""
    for node in text.nodes(ast.Assign):
        names = {name.id for name in ast.walk(node.value) if isinstance(name, ast.Name)}
        if names == {"torch", "device"} and "arange" in text.of(node.value):
            yield from ([text.replace(node.value, simple)] for simple in _SIMPLE_TENSORS)


def shrink_numbers(text: Text) -> Edits:
    """Make a size smaller wherever it stands, since sizes have to agree."""
    numbers = [
        node
        for node in text.nodes(ast.Constant)
        if type(node.value) is int and node.value > 9
        if not _addresses_memory(text, node) and not _is_hint(text, node)
        if not any(isinstance(outer, ast.Dict) for outer in text.ancestors(node))
    ]
    for value in sorted({text.of(node) for node in numbers}):
        for smaller in ("2", "8"):
            yield [text.replace(node, smaller) for node in numbers if text.of(node) == value]


def inline_variables(text: Text) -> Edits:
    """Put a value in place of its name, if the name is read once or is another's alias."""
    for node in reversed(text.nodes(ast.Assign)):
        target = node.targets[0]
        if not isinstance(target, ast.Name) or text.of(node.value) == "[]":
            continue
        functions = (outer for outer in text.ancestors(node) if isinstance(outer, ast.FunctionDef))
        scope = ast.walk(next(functions, text.tree))
        named = [name for name in scope if isinstance(name, ast.Name) and name.id == target.id]
        uses = [name for name in named if isinstance(name.ctx, ast.Load)]
        if len(named) > len(uses) + 1:  # it is assigned again
            continue
        short = all(len(text.of(node.value)) + use.col_offset < 80 for use in uses)
        worthwhile = isinstance(node.value, ast.Name) or (len(uses) == 1 and short)
        if uses and worthwhile and all(use.lineno > (node.end_lineno or 0) for use in uses):
            values = [text.replace(use, text.operand(node.value, use)) for use in uses]
            yield [text.remove([node]), *values]


def inline_functions(text: Text) -> Edits:
    """Put the body of a function that is called once in place of the call."""
    for function in text.nodes(ast.FunctionDef):
        uses = text.uses(function.name)
        call = text.parent[uses[0]] if len(uses) == 1 else None
        if function.decorator_list or not isinstance(call, ast.Call) or call.func is not uses[0]:
            continue
        parameters = [parameter.arg for parameter in function.args.args]
        statement = next(outer for outer in text.ancestors(call) if isinstance(outer, ast.stmt))
        recursive = function in text.ancestors(call)
        if recursive or call.keywords or len(parameters) != len(call.args):
            continue
        *body, last = function.body
        if isinstance(last, ast.Return) and last.value:
            result = text.replace(call, text.operand(last.value, call))
        elif text.parent[call] is statement and isinstance(statement, ast.Expr):
            body, result = function.body, Splice(*text.lines(statement, statement), "")
        else:
            continue
        lines = "".join(
            f"{text.indent(statement)}{parameter} = {text.of(argument)}\n"
            for parameter, argument in zip(parameters, call.args, strict=True)
            if parameter != text.of(argument)
        )
        lines += text.block_at(body, statement) if body else ""
        start = text.lines(statement, statement)[0]
        yield [text.remove([function]), Splice(start, start, lines), result]


def make_lambdas(text: Text) -> Edits:
    """Put a lambda in place of a short function that is named once."""
    for function in text.nodes(ast.FunctionDef):
        uses, (only, *more) = text.uses(function.name), function.body
        if len(uses) != 1 or more or function.decorator_list or not isinstance(only, ast.Return):
            continue
        written = f"lambda {ast.unparse(function.args)}: {only.value and text.of(only.value)}"
        passed = isinstance(text.parent[uses[0]], ast.Dict | ast.keyword)
        if passed and len(written) < 60 and function not in text.ancestors(uses[0]):
            yield [text.remove([function]), text.replace(uses[0], written)]


def join_lines(text: Text) -> Edits:
    """Put a call that has become short on one line."""
    for node in text.nodes(ast.Call):
        joined = re.sub(r",?\n\s*(?=\)$)|(?<=\()\n\s*", "", text.of(node))
        joined = re.sub(r"\n\s*", " ", joined)
        if joined != text.of(node) and node.col_offset + len(joined) <= 100:
            yield [text.replace(node, joined)]


def collect_results(text: Text) -> Edits:
    """Turn a list that is appended to just before it is returned into a list display."""
    for found in re.finditer(
        rb"(?m)^( +)(\w+) = \[\]\n((?:\1\2\.append\(.*\)\n)+)\1return \2\b", text.source.encode()
    ):
        items = re.findall(r"\.append\((.*)\)\n", found[3].decode())
        yield [Splice(*found.span(), f"{found[1].decode()}return [{', '.join(items)}]")]


def drop_brackets(text: Text) -> Edits:
    """Remove the brackets that other edits leave around a name or a call."""
    source = text.source.encode()
    for node in text.nodes(ast.Name, ast.Call):
        start, end = text.span(node)
        if re.fullmatch(rb"[ (\[]\(\)", source[max(start - 2, 0) : start] + source[end : end + 1]):
            yield [Splice(start - 1, end + 1, text.of(node))]


def drop_comments(text: Text) -> Edits:
    comments = re.finditer(rb"(?m)^[ \t]*#.*\n|  +# [^\"'\n]*$", text.source.encode())
    yield [Splice(*comment.span(), "") for comment in comments]


TIERS: tuple[tuple[Pass, ...], ...] = (
    (drop_comments, drop_runs, drop_statements, hollow_functions, unwrap_blocks, drop_decorators),
    (drop_handlers, unroll_loops, drop_items, simplify_grids, drop_parameters, simplify_tensors),
    (lift_iterables, lift_operands),
    (
        inline_functions,
        inline_variables,
        make_lambdas,
        collect_results,
        shrink_numbers,
        drop_brackets,
        join_lines,
    ),
)
"""Passes that remove the most come first. Inlining comes last, as it hides statements from them."""
