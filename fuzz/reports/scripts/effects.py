"""What running a case may leave behind for the next run, judged from its text. In doubt, it may."""

import ast
import re

from fuzz.reports.scripts import text

DRAWS = re.compile(
    r"rand|drop|bernoulli|normal|uniform|multinomial|poisson|exponential|gumbel|rrelu|cauchy"
    r"|geometric|distributions|nn\.(?!Parameter|functional)[A-Z]",
    re.IGNORECASE,
)
"""Code that may draw random numbers. A layer does so as it is made."""
_LASTS = re.compile(
    r"\bglobals\(|builtins\b|putenv|sys\.modules|\.__enter__\(\)"
    r"|torch\.(set_(?!grad_enabled\(.*\):)|use_det)"
)
_ACTS = re.compile(
    r"[a-z0-9]_\(|\b(out|inplace)=|__i[a-z]+__|\b(set|del)(attr|item)|operator\.i|\bprint\("
    r"|\.(append|extend|insert|pop|remove|clear|update|add|discard|setdefault|sort|reverse|rotate"
    r"|fill|put|send|throw|move_to_end|register|step|zero_grad|retain_grad)\w*\("
)
_HAS_STATE = re.compile(
    r"\b(iter|next|yield|itertools|map|zip|filter|enumerate|reversed|triton|library|backward"
    r"|heapq|bisect|weakref|Library)\b|cache|defaultdict|__missing__|(batch|instance|spectral)_?norm"
    r"|max_norm|Lazy|fake_quant",
    re.IGNORECASE,
)
_SCOPES = ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef


def calls_are_pure(tree: ast.Module, scenario: ast.FunctionDef, call: ast.Call) -> bool:
    """Whether making this call once more, in eager mode, changes nothing."""
    if _HAS_STATE.search(_without_torch_arithmetic(tree)):
        return False
    functions = [n for n in ast.walk(tree) if isinstance(n, _SCOPES[:3]) and n is not scenario]
    for code in [call, *functions]:
        is_init = getattr(code, "name", "") == "__init__"
        nodes = [node for node in ast.walk(code) if not (is_init and _is_own_attribute(node))]
        if DRAWS.search(ast.unparse(code)) or _ACTS.search(_without_torch_arithmetic(code)):
            return False
        if any(_writes(node) or isinstance(node, ast.AugAssign) for node in nodes):
            return False
    lazy = any(isinstance(node, ast.GeneratorExp) for node in ast.walk(tree))
    return not lazy and "Dropout" not in ast.unparse(tree)


def changes_process(source: str) -> bool:
    """Whether a run may leave something changed beyond the case's own variables."""
    cleans_up = re.search(r"del os\.environ|environ\.pop", source)
    return bool(_LASTS.search(source)) or ("environ" in source and not cleans_up)


def captures_variables(scenario: ast.FunctionDef) -> bool:
    """Whether inner code reads the function's variables, which Dynamo treats unlike globals."""
    own = set(text.bound_by(*scenario.body))
    for scope in (n for n in ast.walk(scenario) if isinstance(n, _SCOPES) and n is not scenario):
        body = scope.body if isinstance(scope.body, list) else [scope.body]
        local = {node.arg for node in ast.walk(scope) if isinstance(node, ast.arg)}
        if any(isinstance(node, ast.Nonlocal | ast.Global) for node in ast.walk(scope)):
            return True
        if own & (text.names_in(*body) - local - set(text.bound_by(*body))):
            return True
    return False


def changes_globals(tree: ast.Module, definitions: list[ast.stmt]) -> bool:
    """Whether a run may change what these statements at the top of the case have made."""
    for statement in definitions:
        members = statement.body if isinstance(statement, ast.ClassDef) else []
        if not all(map(_is_constant, [statement, *members])):
            return True
    if re.search(r"\b(set|del)attr\b|cache\b|singledispatch|__dict__|\bvars\(", ast.unparse(tree)):
        return True
    for node in ast.walk(tree):
        if isinstance(node, ast.Global):
            return True
        if isinstance(node, ast.Attribute) and _writes(node):
            is_tensors = node.attr in ("data", "grad", "requires_grad")
            if not (is_tensors or re.fullmatch(r"self|ctx|torch\..*", ast.unparse(node.value))):
                return True
    return False


def _is_constant(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.FunctionDef):
        defaults = filter(None, [*statement.args.defaults, *statement.args.kw_defaults])
        return all(isinstance(value, ast.Constant) for value in defaults)
    if isinstance(statement, ast.Assign | ast.Expr):
        return isinstance(statement.value, ast.Constant | ast.Name)
    return isinstance(statement, ast.ClassDef | ast.Pass)


def _writes(node: ast.AST) -> bool:
    if isinstance(node, ast.Attribute | ast.Subscript):
        return not isinstance(node.ctx, ast.Load)
    return isinstance(node, ast.Global | ast.Nonlocal)


def _is_own_attribute(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and ast.unparse(node.value) == "self"


def _without_torch_arithmetic(node: ast.AST) -> str:
    """Its source, less the functions of torch that are named as a container's methods are."""
    return re.sub(r"torch\.(add|sort)\w*(?<!_)\(", "(", ast.unparse(node))
