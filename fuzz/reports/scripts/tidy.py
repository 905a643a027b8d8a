"""Takes out of a case what only the fuzzer needs. Each step gives a case that does the same."""

import ast
import builtins
import collections
import keyword
import re
import sys

from fuzz.reports.scripts import text
from fuzz.reports.scripts.text import NotFlat
from oracles import syntax
from oracles.verdict import Stage

_BACKENDS = [stage.backend for stage in (Stage.DYNAMO, Stage.AOT, Stage.INDUCTOR)]
_ORDINALS = "first second third fourth fifth sixth seventh eighth".split()
_HARMLESS_IMPORTS = {"numpy", "triton", *sys.stdlib_module_names}
_INPUT = re.compile(r"\(?torch\.(ones|zeros|arange|linspace|full|tensor|eye)\(")


def scenario_of(tree: ast.Module) -> ast.FunctionDef:
    """The case's function, if it is written as `def scenario(compile, device)`."""
    found = [s for s in tree.body if isinstance(s, ast.FunctionDef) and s.name == "scenario"]
    if len(found) != 1 or found[0].decorator_list or "scenario" in text.names_in(tree):
        raise NotFlat("scenario is no plain function")
    if [parameter.arg for parameter in found[0].args.args] != ["compile", "device"]:
        raise NotFlat("scenario has other parameters")
    return found[0]


def returns_early(scenario: ast.FunctionDef) -> bool:
    """Whether it has a `return` that is not its last statement."""
    returns = [node for node in _own_nodes(scenario) if isinstance(node, ast.Return)]
    return any(node is not scenario.body[-1] for node in returns)


def compile_calls(*nodes: ast.AST) -> list[ast.Call]:
    calls = [n for node in nodes for n in ast.walk(node) if isinstance(n, ast.Call)]
    return [call for call in calls if isinstance(call.func, ast.Name) and call.func.id == "compile"]


def without_hints(source: str) -> str:
    """Without `FUZZ` and the docstring."""
    tree = syntax.parse(source)
    gone: list[ast.stmt] = [
        s for s in tree.body if isinstance(s, ast.Assign) and text.bound_by(s) == ["FUZZ"]
    ]
    gone += tree.body[: ast.get_docstring(tree) is not None]
    return text.replaced(source, [(statement, "") for statement in gone])


def stopping_at(source: str, stage: Stage | None) -> str:
    """With no back end that goes beyond this stage, and without naming the default one.

    Under a later stage another part of the result may be wrong, or the same by another amount.
    """
    last = _BACKENDS.index(stage.backend) if stage in (Stage.DYNAMO, Stage.AOT) and stage else 2
    for number in range(len(compile_calls(syntax.parse(source)))):
        call = compile_calls(syntax.parse(source))[number]
        options = {option.arg: option for option in call.keywords}
        asked = options["backend"].value if "backend" in options else ast.Constant("inductor")
        if None in options or not isinstance(asked, ast.Constant):
            continue
        if asked.value in _BACKENDS[last + 1 :]:
            kept = [o for o in call.keywords if o.arg not in ("backend", "mode", "options")]
            words = [text.segment(source, argument) for argument in call.args]
            words += [text.segment(source, option) for option in kept]
            words.append(f'backend="{_BACKENDS[last]}"')
            source = text.replaced(source, [(call, f"compile({', '.join(words)})")])
        elif asked.value == "inductor" and "backend" in options:
            source = text.without_keywords(source, [options["backend"]])
    return source


def on_cpu(source: str) -> str:
    """Without the `device=device` that torch's own functions do not need there."""
    if re.search(r"meta\b|cuda|default_device|torch\.device", source):
        return source
    calls = [n for n in ast.walk(syntax.parse(source)) if isinstance(n, ast.Call)]
    own = [call for call in calls if re.fullmatch(r"(torch|nn)(\.\w+)+", ast.unparse(call.func))]
    needless = [k for call in own for k in call.keywords if ast.unparse(k) == "device=device"]
    return text.without_keywords(source, needless)


def returning_item(source: str, index: int) -> str | None:
    """The case that returns only this item of its list of results, if that is simple."""
    *body, last = (scenario := scenario_of(syntax.parse(source))).body
    value = last.value if isinstance(last, ast.Return) and not returns_early(scenario) else None
    if isinstance(value, ast.List | ast.Tuple):
        items, later = value.elts[: index + 1], value.elts[index + 1 :]
        if len(items) <= index or any(isinstance(item, ast.Starred) for item in value.elts):
            return None
        if any(map(_has_call, later)):
            return None
        lines = [_expression(source, item) for item in items[:-1] if _has_call(item)]
        lines.append(f"return {_expression(source, items[-1])}")
        return text.replaced(source, [(last, "\n".join(lines))])
    if not isinstance(value, ast.Name):
        return None
    uses = [statement for statement in body if value.id in text.names_in(statement)]
    if len(uses) != index + 2 or ast.unparse(uses[0]) != f"{value.id} = []":
        return None
    appended = [_appended(statement, value.id) for statement in uses[1:]]
    items = [item for item in appended if item]
    if len(items) < len(appended):
        return None
    edits = [(s, _expression(source, item)) for s, item in zip(uses[1:], items, strict=True)]
    if uses[-1] is body[-1]:
        edits[-1:] = [(uses[-1], f"return {edits[-1][1]}"), (last, "")]
    else:
        edits[-1] = uses[-1], f"{value.id} = {edits[-1][1]}"
    return text.replaced(source, [(uses[0], ""), *edits])


def returning(source: str, expression: str) -> str:
    """The case that makes the same calls, and returns this expression, or with "" nothing."""
    source = _only_item(source) or source
    last = (scenario := scenario_of(syntax.parse(source))).body[-1]
    if expression and returns_early(scenario):
        raise NotFlat("scenario returns early")
    lines = [text.block(source, [last])]
    if isinstance(last, ast.Return):
        value = last.value or ast.Constant(None)
        items = value.elts if isinstance(value, ast.List | ast.Tuple) else [value]
        if any(isinstance(item, ast.Starred) for item in items):
            items = [value]
        lines = [_statement(source, item) for item in items if _has_call(item)]
    lines += [f"return {expression}"] * bool(expression)
    return text.replaced(source, [(last, "\n".join(lines))])


def without_dead_lines(source: str, wanted: str) -> str:
    """Without the imports, functions and inputs that neither it nor the code `wanted` names.

    What the compiled code computes and drops stays, since the bug may lie there.
    """
    while not re.search(r"\b(globals|locals|eval|exec|vars\(\))", source):
        tree = syntax.parse(source)
        scenario = scenario_of(tree)
        words = collections.Counter(re.findall(r"\w+", f"{source} {wanted}"))
        dead = [
            statement
            for statement in [*tree.body, *scenario.body[:-1]]
            if statement is not scenario and _does_nothing(statement)
            if all(
                words[name] == len(re.findall(rf"\b{name}\b", text.segment(source, statement)))
                for name in text.bound_by(statement)
            )
        ]
        if not dead:
            return _without_unread_names(source, scenario, words)
        source = text.replaced(source, [(statement, "") for statement in dead])
    return source


def without_numbered_names(source: str, kept: str) -> str:
    """`scale1` becomes `scale`, or `first_scale` if it has a twin. Names in `kept` stay."""
    nodes = list(ast.walk(syntax.parse(source)))
    bound = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    bound |= {n.arg for n in nodes if isinstance(n, ast.arg)}
    bound |= {n.name for n in nodes if isinstance(n, ast.FunctionDef | ast.ClassDef)}
    spelled = [kept, *(str(n.value) for n in nodes if isinstance(n, ast.Constant))]
    spelled += [n.attr for n in nodes if isinstance(n, ast.Attribute)]
    spelled += [ast.unparse(n) for n in nodes if isinstance(n, ast.Import | ast.ImportFrom)]
    spelled += [str(n.arg) for n in nodes if isinstance(n, ast.keyword)]
    fixed = set(re.findall(r"\w+", " ".join(spelled))) | set(dir(builtins))
    if "run" in bound - fixed and not re.search(r"\bstep\b", source):  # the script's own name
        source = re.sub(r"\brun\b", "step", source)
    by_stem = collections.defaultdict(list)
    for name in dict.fromkeys(re.findall(r"\w+", source)):
        found = re.fullmatch(r"([A-Za-z]\w*?)_?(\d+)", name)
        if found and name in bound - fixed and found[2] not in ("16", "32", "64"):
            by_stem[found[1]].append(name)
    for stem, names in by_stem.items():
        taken = {*re.findall(r"\w+", source), *fixed, *keyword.kwlist}
        if len(names) == 1 and stem not in taken:
            new = [stem]
        else:
            new = [o.title() + stem if stem[0].isupper() else f"{o}_{stem}" for o in _ORDINALS]
            new = new[stem in bound :]
        if len(names) <= len(new) and not taken & set(new):
            for old, better in zip(names, new, strict=False):
                source = re.sub(rf"\b{old}\b", better, source)
    return source


def _only_item(source: str) -> str | None:
    """The case without the list `out` that it fills and returns, if it has one."""
    *body, last = scenario_of(syntax.parse(source)).body
    if not (isinstance(last, ast.Return) and isinstance(last.value, ast.Name)):
        return None
    appends = sum(bool(_appended(statement, last.value.id)) for statement in body)
    return returning_item(source, appends - 1) if appends else None


def _appended(statement: ast.stmt, name: str) -> ast.expr | None:
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(owner), "append"), [item])):
            return item if owner == name and name not in text.names_in(item) else None
    return None


def _expression(source: str, node: ast.expr) -> str:
    code = text.segment(source, node)
    return ast.unparse(node) if "\n" in code or isinstance(node, ast.NamedExpr) else code


def _statement(source: str, node: ast.expr) -> str:
    """A list that is built only for its calls becomes a loop."""
    match node:
        case ast.ListComp(item, [ast.comprehension(target, values, [])]):
            loop = f"for {_expression(source, target)} in {_expression(source, values)}:"
            return f"{loop}\n    {_expression(source, item)}"
    return _expression(source, node)


def _has_call(node: ast.AST) -> bool:
    return any(isinstance(inner, ast.Call) for inner in ast.walk(node))


def _does_nothing(statement: ast.stmt) -> bool:
    """Whether it only binds names."""
    match statement:
        case ast.Import(names):
            return all(alias.name.partition(".")[0] in _HARMLESS_IMPORTS for alias in names)
        case ast.FunctionDef(decorator_list=[]):
            return True
        case ast.Assign([ast.Name()], value):
            calls = sum(isinstance(node, ast.Call) for node in ast.walk(value))
            return calls == bool(_INPUT.match(ast.unparse(value)))
    return False


def _without_unread_names(
    source: str, scenario: ast.FunctionDef, words: collections.Counter[str]
) -> str:
    """`seen = f(x)` becomes `f(x)`, unless it may matter how long the value lives."""
    edits = []
    functions = [node for node in ast.walk(scenario) if isinstance(node, ast.FunctionDef)]
    for statement in (statement for function in functions for statement in function.body):
        match statement:
            case ast.Assign([ast.Name(name)], value) if words[name] == 1:
                code = _expression(source, value)
                # Generated programs have this where Dynamo would skip a frame with no operation.
                is_filler = re.fullmatch(r"\w+ \+ 9", code)
                edits.append((statement, code + "  # gives Dynamo a graph" * bool(is_filler)))
    return source if re.search(r"weakref|__del__|yield", source) else text.replaced(source, edits)


def _own_nodes(scope: ast.AST) -> list[ast.AST]:
    functions = ast.FunctionDef, ast.AsyncFunctionDef
    inner = [node for node in ast.iter_child_nodes(scope) if not isinstance(node, functions)]
    return [*inner, *(node for child in inner for node in _own_nodes(child))]
