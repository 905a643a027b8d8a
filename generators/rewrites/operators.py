"""Rewrites of the operators in compiled code, and of their arguments."""

import ast
import contextlib
import functools
import inspect
from collections.abc import Sequence

import torch
from torch.fx.operator_schemas import get_signature_for_torch_op

from generators.builder import require
from generators.rewrites.numbers import other_number
from generators.rewrites.runs import is_straight
from generators.rewrites.settings import set_keyword
from generators.rewrites.subject import Kind, Subject, names_in, rewrite

_DIMS = "0", "1", "-1", "-2", "2", "(0, -1)", "None"
_VALUES: dict[str, Sequence[str]] = {
    **dict.fromkeys(("dim", "dims", "dim1", "dim2", "start_dim", "end_dim"), _DIMS),
    **dict.fromkeys(
        ("stride", "dilation", "groups", "divisor_override"), ("1", "2", "3", "(2, 1)")
    ),
    **dict.fromkeys(("padding", "output_padding", "padding_idx"), ("0", "1", "2", "(1, 0)")),
    **dict.fromkeys(("alpha", "beta", "value", "min", "max"), ("2", "-1", "0", "0.5", "3")),
    **dict.fromkeys(("offset", "diagonal", "decimals", "ignore_index"), ("1", "-1", "2", "0")),
    **dict.fromkeys(("eps", "momentum", "label_smoothing", "scale"), ("0.5", "0.25", "0.125")),
    **dict.fromkeys(("p", "ord", "correction"), ("0", "1", "2", "3", "0.5")),
    "size": ("()", "(1,)", "(0,)", "(2, 3)"),
    "dtype": ("torch.float64", "torch.float32", "torch.int64", "torch.float16"),
    "rounding_mode": ("'floor'", "'trunc'", "None"),
    "reduction": ("'none'", "'sum'", "'mean'"),
    "reduce": ("'sum'", "'prod'", "'mean'", "'amax'", "'amin'"),
    "mode": (
        "'reflect'",
        "'replicate'",
        "'circular'",
        "'nearest'",
        "'bilinear'",
        "'nearest-exact'",
    ),
    "padding_mode": ("'reflect'", "'circular'", "'border'", "'zeros'"),
    "approximate": ("'tanh'", "'none'"),
    "side": ("'left'", "'right'"),
    "memory_format": ("torch.contiguous_format", "torch.channels_last"),
}
_LEFT_ALONE = {"out", "device", "layout", "pin_memory", "requires_grad", "non_blocking", "sparse"}
_LEFT_ALONE |= {"sparse_grad", "size_average", "generator", "stable", "sorted", "use_reentrant"}
_KIN = [
    names.split()
    for names in (
        "sum mean amax amin prod var std logsumexp cumsum cumprod softmax log_softmax",
        "argmax argmin max min sum",
        "add sub mul div floor_divide remainder fmod maximum minimum copysign pow",
        "neg abs relu sigmoid tanh exp sin cos square sign floor ceil round trunc",
        "gelu silu relu elu softplus hardswish hardtanh leaky_relu mish",
        "avg_pool2d max_pool2d adaptive_avg_pool2d adaptive_max_pool2d",
        "reshape view expand repeat tile",
        "clone contiguous detach",
        "cat stack",
        "tril triu",
        "zeros ones",
        "zeros_like ones_like",
        "add_ sub_ mul_ copy_ fill_ clamp_",
    )
]
_ARITHMETIC = ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod


def _operators(s: Subject) -> list[ast.Call]:
    """With the constructors of torch's layers, wherever those are called."""
    calls = s.nodes(ast.Call)
    made = {call: s.seen(call.func).of_torch for call in calls}
    layers = [
        c for c in calls if isinstance(made[c], type) and issubclass(made[c], torch.nn.Module)
    ]
    return [call for call in s.compiled(ast.Call) if s.is_operator(call)] + layers


def _name(call: ast.Call) -> str:
    return ast.unparse(call.func).rpartition(".")[2]


@functools.cache
def _signatures(name: str, function: object) -> list[list[inspect.Parameter]]:
    """Those of the function if it is written in Python, or else of the operator's overloads."""
    with contextlib.suppress(TypeError, ValueError):
        parameters = list(inspect.signature(function).parameters.values())  # type: ignore[arg-type]
        if not any(part.kind is part.VAR_POSITIONAL for part in parameters):
            return [parameters]
    operator = getattr(torch.ops.aten, name, None)
    with contextlib.suppress(Exception):  # some schemas have types that it cannot translate
        return [list(one.parameters.values()) for one in get_signature_for_torch_op(operator)]
    return []


def _other_value(s: Subject, parameter: inspect.Parameter, now: ast.expr | None) -> str:
    value = getattr(now, "value", None) if now else parameter.default
    if isinstance(value, bool):
        return repr(not value)
    if parameter.name in _VALUES:
        return s.pick(_VALUES[parameter.name])
    require(isinstance(value, int | float))
    return repr(other_number(s, value))  # type: ignore[arg-type]


@rewrite(Kind.TENSORS, 7)
def change_argument(s: Subject) -> None:
    """Also one that was left at its default, most likely one that the aimed code names."""
    call = s.choose(_operators(s))
    function = s.seen(call.func).of_torch
    parameters = s.pick(_signatures(_name(call), function))[function is None :]
    given = dict(zip((part.name for part in parameters), call.args, strict=False))
    named = {part.arg: part.value for part in call.keywords}
    free = [
        part
        for part in parameters
        if part.name not in _LEFT_ALONE
        and not s.seen(given.get(part.name) or named.get(part.name) or call.func).holds_tensors
    ]
    aimed = [part for part in free if set(part.name.split("_")) & set(s.leads.words)]
    parameter = s.pick(aimed if aimed and s.chance(0.6) else free)
    value = _other_value(s, parameter, given.get(parameter.name) or named.get(parameter.name))
    if parameter.name in given:
        s.replace(given[parameter.name], value)
    else:
        set_keyword(s, call, parameter.name, value)


@rewrite(Kind.TENSORS, 2)
def drop_argument(s: Subject) -> None:
    """So that it takes its default."""
    call = s.choose(_operators(s))
    if call.keywords and s.chance(0.6):
        call.keywords.remove(s.pick(k for k in call.keywords if k.arg not in _LEFT_ALONE))
    else:
        require(call.args)
        call.args.pop()


@rewrite(Kind.TENSORS, 4)
def swap_operator(s: Subject) -> None:
    """For one that takes the same arguments, most likely one that the aimed code names."""
    binary = [node for node in s.compiled(ast.BinOp) if s.seen(node).tensor]
    node = s.choose([*binary, *_operators(s)])
    if isinstance(node, ast.BinOp):
        node.op = s.pick(_ARITHMETIC)()
    elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        kin = s.pick(names for names in _KIN if _name(node) in names)
        aimed = [
            name for name in kin if f"aten.{name}" in s.leads.operators and name != _name(node)
        ]
        node.func.attr = s.pick(aimed if aimed and s.chance(0.7) else kin)


@rewrite(Kind.TENSORS, 3)
def drop_operator(s: Subject) -> None:
    """An operand takes the place of the result, as when a `clone` goes."""
    node = s.choose(node for node in s.tensors() if not isinstance(node, ast.Name))
    parts = [*ast.iter_child_nodes(node), *ast.iter_child_nodes(getattr(node, "func", node))]
    s.replace(node, ast.unparse(s.pick(part for part in parts if s.seen(part).tensor)))


@rewrite(Kind.TENSORS, 1.5)
def other_operand(s: Subject) -> None:
    node = s.choose(node for node in s.tensors() if isinstance(node, ast.Name))
    before = [n for n in s.compiled(ast.Name) if n.lineno <= node.lineno and s.seen(n).tensor]
    same = (n for n in before if s.function(n) is s.function(node))
    s.replace(node, s.pick(n.id for n in same if s.tensor(n).shape == s.tensor(node).shape))


def _wrap(s: Subject, ways: Sequence[str]) -> None:
    s.replace(s.choose(s.tensors()), s.pick(ways))


@rewrite(Kind.TENSORS, 5)
def add_view(s: Subject) -> None:
    turned = ["{}.mT", "{}.mT", "{}.mT", "{}.transpose(0, -1)", "{}.movedim(0, -1)"]
    cut = ["{}[1:]", "{}[..., 1:]", "{}[..., ::2]", "{}[..., :-1]", "{}[0]", "{}[..., -1]"]
    shaped = ["{}[None]", "{}[..., None]", "{}.flatten()", "{}.squeeze()", "{}.diagonal()"]
    _wrap(s, [*turned, *cut, *shaped, "{}[...]", "{}.expand(2, *{}.shape)", "{}.expand_as({})"])


@rewrite(Kind.TENSORS, 4)
def add_operator(s: Subject) -> None:
    pointwise = ["{} + 1", "{} * 2", "-{}", "{}.relu()", "{}.abs()", "{} / 2", "{}.double()"]
    copies = ["{}.clone()", "{}.contiguous()", "{}.flip(0)", "{}.flip(-1)", "{}.roll(1, -1)"]
    copies += ["torch.cat([{}, {} + 1])", "{}.mT.contiguous().mT"]
    broadcast = ["{} * torch.arange({}.shape[-1], device={}.device)", "{} - {}.amax(-1, True)"]
    _wrap(s, [*pointwise, *pointwise[:2], *copies, *broadcast, "{}.sum(0)", "{}.cumsum(-1)"])


_THROUGH = (
    "{0}",
    "{0}",
    "{0}.reshape(-1)",
    "{0}.view(-1)[::2]",
    "{0}[1:]",
    "{0}.mT",
    "{0}.expand({0}.shape)",
)
_WRITES = (
    *("{0}.add_(1)", "{0}.mul_(2)", "{0}.zero_()", "{0}[0] = 7", "{0}[..., -1] += 1"),
    *("{0}.add_({0}.flip(0))", "{0}.copy_({0}.roll(1, -1) * 2)"),
    *("{0}[[0, -1]] = 1", "{0}.masked_fill_({0} > 1, 0)"),
)


@rewrite(Kind.TENSORS, 6)
def add_write(s: Subject) -> None:
    """Not in a helper, which may be one that has to be pure."""
    functions = s.entry_functions()
    node = s.choose(n for n in s.tensors() if s.function(n) in functions and is_straight(s, n))
    statement = s.statement(node)
    require(isinstance(statement, ast.Assign | ast.AugAssign | ast.Expr | ast.Return))
    name = node.id if isinstance(node, ast.Name) else s.name("written")
    write = s.pick(_WRITES).format(s.pick(_THROUGH).format(name))
    if not isinstance(node, ast.Name):
        s.insert(statement, f"{name} = {ast.unparse(node)}")
        s.replace(node, name)
    if s.chance(0.4):
        s.insert(statement, write)
    elif isinstance(statement, ast.Return) and statement.value:
        result = s.name("result")
        s.insert(statement, f"{result} = {ast.unparse(statement.value)}\n{write}")
        statement.value = ast.Name(result)
    else:
        s.insert(statement, write, after=True)


@rewrite(Kind.TENSORS, 1.5)
def write_to_result(s: Subject) -> None:
    """After the call, as a caller may that takes the result for its own."""
    call = s.choose(call for call in s.entries() if s.seen(call).holds_tensors)
    part = "result" if s.seen(call).tensor else s.pick(("result[0]", "result[-1]"))
    name = s.name("doubled")
    s.define(f"def {name}(result):\n    {part}.detach().mul_(2)\n    return result")
    s.replace(call, f"{name}({{}})")


@rewrite(Kind.TENSORS, 1.5)
def write_to_argument(s: Subject) -> None:
    """After the call and before any backward pass, as a caller may that reuses its buffers."""
    call = s.choose(s.entries())
    named = (node for node in call.args if isinstance(node, ast.Name) and s.seen(node).tensor)
    argument, name = s.pick(node for node in named if s.tensor(node).is_float), s.name("reusing")
    s.define(f"def {name}(result, given):\n    given.detach().neg_()\n    return result")
    s.replace(call, f"{name}({{}}, {argument.id})")


@rewrite(Kind.TENSORS, 1)
def drop_statement(s: Subject) -> None:
    statements = dict.fromkeys(map(s.statement, s.tensors()))
    statement = s.choose(node for node in statements if not isinstance(node, ast.Return))
    require(len(s.block(statement)) > 1 and not names_in(statement, ast.Store))
    s.block(statement).remove(statement)


@rewrite(Kind.TENSORS, 0.5)
def keep_one_result(s: Subject) -> None:
    """With only the statements that it needs. Later rewrites then land where they matter."""
    function = s.pick(f for f in s.entry_functions() if isinstance(f, ast.FunctionDef))
    *body, last = function.body
    require(len(body) > 3 and isinstance(last, ast.Return))
    assigned = [n for n in body if isinstance(n, ast.Assign) and s.seen(n.value).tensor]
    assigned = [node for node in assigned if isinstance(node.targets[0], ast.Name)]
    aimed = s.aimed_statements()
    made = {name for node in aimed for name in names_in(node, ast.Store)}
    near = [node for node in assigned if node in aimed or names_in(node, ast.Load) & made]
    chosen = s.pick(near if aimed else assigned)
    kept, needed = [], names_in(chosen, ast.Load)
    for statement in reversed(body[: body.index(chosen)]):
        if (names_in(statement, ast.Store) or names_in(statement, ast.Load)) & needed:
            kept.append(statement)
            needed |= names_in(statement, ast.Load)
    function.body = [*reversed(kept), chosen, last]
    gone = set().union(*(names_in(node, ast.Store) for node in body if node not in function.body))
    for node in ast.walk(last):  # the caller may expect as many results as before
        if isinstance(node, ast.Name) and node.id in gone:
            node.id = ast.unparse(chosen.targets[0])
