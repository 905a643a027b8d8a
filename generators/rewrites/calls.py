"""Rewrites that add calls of the compiled code, and constants that change between the calls."""

import ast

from generators.builder import require
from generators.rewrites.numbers import editable_numbers, other_number
from generators.rewrites.runs import is_straight
from generators.rewrites.settings import configure
from generators.rewrites.subject import Kind, Subject, rewrite


def call_earlier(s: Subject, call: ast.Call, before: str = "", after: str = "") -> ast.Call:
    """Make the same call once more, ahead of its statement. Gives the new call.

    The results go into a global, which the oracle compares.
    """
    require(is_straight(s, call) or isinstance(s.parent(call), ast.ListComp))
    require(not isinstance(statement := s.statement(call), ast.While))
    results, whole = s.name("earlier"), call if is_straight(s, call) else s.parent(call)
    s.define(f"{results} = []")
    s.insert(statement, f"{before}\n{results}.append({ast.unparse(whole)})")
    block = s.block(statement)
    added = block[block.index(statement) - 1]
    s.insert(statement, after)
    calls = (node for node in ast.walk(added) if isinstance(node, ast.Call))
    return next(node for node in calls if ast.unparse(node) == ast.unparse(call))


@rewrite(Kind.GUARDS, 1)
def call_again(s: Subject) -> None:
    call_earlier(s, s.pick(s.entries()))


def _constant(s: Subject) -> tuple[ast.expr, str, str]:
    """A number in compiled code, its source, and another that an earlier call will have."""
    node = s.choose(node for node in editable_numbers(s) if s.seen(node).inside)
    require(isinstance(s.statement(node), ast.Assign | ast.AugAssign | ast.Expr | ast.Return))
    value = ast.literal_eval(node)
    return node, repr(value), repr(other_number(s, value))


def _declare(s: Subject, call: ast.Call, declaration: str) -> None:
    if function := s.function(call):
        require(isinstance(function, ast.FunctionDef))
        assert isinstance(function.body, list)
        s.splice(function.body, 0, 0, declaration)


@rewrite(Kind.GUARDS, 1.5)
def constant_to_global(s: Subject) -> None:
    (node, value, other), name, call = _constant(s), s.name("LEVEL"), s.pick(s.entries())
    s.replace(node, name)
    s.define(f"{name} = {value}")
    call_earlier(s, call, f"{name} = {other}", f"{name} = {value}")
    _declare(s, call, f"global {name}")


@rewrite(Kind.GUARDS, 1.5)
def constant_to_cell(s: Subject) -> None:
    (node, value, other), name, call = _constant(s), s.name("level"), s.pick(s.entries())
    scenario = s.scenario_around(node)
    require(scenario and scenario is s.scenario_around(call))
    assert scenario is not None
    s.replace(node, name)
    call_earlier(s, call, f"{name} = {other}", f"{name} = {value}")
    s.splice(scenario.body, 0, 0, f"{name} = {value}")
    if s.function(call) is not scenario:
        _declare(s, call, f"nonlocal {name}")


_HOLDERS = (
    ("NAME = types.SimpleNamespace()", "NAME.level"),
    ("class NAME:\n    pass", "NAME.level"),
    ("class NAMEs:\n    __slots__ = ['level']\nNAME = NAMEs()", "NAME.level"),
    ("NAME = torch.nn.Module()", "NAME.level"),
    ("NAME = {}", "NAME['level']"),
    ("NAME = [None, None]", "NAME[-1]"),
)


@rewrite(Kind.GUARDS, 2.5)
def constant_to_attribute(s: Subject) -> None:
    (node, value, other), name = _constant(s), s.name("settings")
    holder, place = (source.replace("NAME", name) for source in s.pick(_HOLDERS))
    s.replace(node, place)
    s.define(f"{holder}\n{place} = {value}")
    call_earlier(s, s.pick(s.entries()), f"{place} = {other}", f"{place} = {value}")


@rewrite(Kind.GUARDS, 1.5)
def constant_to_argument(s: Subject) -> None:
    (node, value, other), name = _constant(s), s.name("level")
    function, entries = s.function(node), s.entries()
    require([function] == s.entry_functions())
    assert function is not None
    s.replace(node, name)
    function.args.kwonlyargs.append(ast.arg(name))
    function.args.kw_defaults.append(None)
    earlier = call_earlier(s, s.pick(entries))
    for call in entries:
        call.keywords.append(ast.keyword(name, s.expression(value)))
    earlier.keywords.append(ast.keyword(name, s.expression(other)))


@rewrite(Kind.GUARDS, 1.5)
def constant_to_item(s: Subject) -> None:
    (node, value, other), name = _constant(s), s.name("level")
    dtype = "int64" if value.lstrip("-").isdigit() else "float64"
    require(dtype == "float64" or isinstance(s.parent(node), ast.BinOp | ast.Compare))
    if s.chance(0.8):
        configure(s, "torch._dynamo.config.capture_scalar_outputs = True")
    s.replace(node, f"{name}.item()")
    s.define(f"{name} = torch.tensor({value}, dtype=torch.{dtype})")
    call_earlier(s, s.pick(s.entries()), f"{name}.fill_({other})", f"{name}.fill_({value})")


_WITH_BACKWARD = '''
def with_backward(f, gradients):
    """Each call also keeps the gradients of its arguments, and gives results that have none."""

    def call(*args, **kwargs):
        leaves = {id(a): a.detach().requires_grad_() for a in args if is_float(a)}
        result = f(*[leaves.get(id(a), a) for a in args], **kwargs)
        parts = result if type(result) in (tuple, list) else [result]
        outputs = [part for part in parts if is_float(part) and part.requires_grad]
        ramps = [torch.arange(t.numel(), device=t.device).reshape(t.shape) % 3 + 1 for t in outputs]
        torch.autograd.backward(outputs, [ramp.to(t.dtype) for ramp, t in zip(ramps, outputs)])
        gradients.extend(t.detach() * 0 if t.grad is None else t.grad for t in leaves.values())
        parts = [part.detach() if is_float(part) else part for part in parts]
        return type(result)(parts) if type(result) in (tuple, list) else parts[0]

    return call


def is_float(value):
    return isinstance(value, torch.Tensor) and value.is_floating_point()
'''


@rewrite(Kind.TENSORS, 2.5)
def add_backward(s: Subject) -> None:
    """Only where nothing has a gradient yet: one that no result depends on is None or zeros."""
    require(not any(s.tensor(node).grad for node in s.tensors()))
    require(not s.has_kernel and "reduce-overhead" not in ast.unparse(s.tree))
    require(all(s.seen(call).holds_tensors for call in s.entries()))
    gradients = s.name("gradients")
    s.define(f"{gradients} = []\n{_WITH_BACKWARD}")
    for call in s.entries():
        s.replace(call.func, f"with_backward({{}}, {gradients})")
