"""Rewrites of the tensors that go into compiled code: their size, dtype, layout and aliasing."""

import ast
from collections.abc import Callable

from generators.builder import require
from generators.layouts import layout_weight, layouts
from generators.rewrites.calls import call_earlier
from generators.rewrites.observation import Tensor
from generators.rewrites.subject import Kind, Subject, names_in, rewrite

_SIZES = 0, 1, 1, 2, 3, 5, 7, 8, 9, 16, 17, 31, 33, 64, 65, 129, 257, 700, 1025, 2049, 8200
_MOST_ELEMENTS = 70_000
_RESIZED = '''
def resized(t, sizes):
    """The same elements over again, in the same layout, with some sizes changed."""
    shape = [sizes.get(size, size) for size in t.shape]
    result = torch.empty_permuted(shape, t.dim_order(), dtype=t.dtype, device=t.device)
    order = torch.arange(result.numel(), device=t.device)
    return result.copy_(t.flatten()[(order + order // t.numel()) % t.numel()].view(shape))
'''


def _inputs(s: Subject) -> list[list[ast.expr]]:
    """For each input, the expressions that make it: one argument, or all that a name is given."""
    made: dict[object, list[ast.expr]] = {}
    entries = s.entries()
    arguments = [node for call in entries for node in (*call.args, *call.keywords)]
    wanted = {node.id for node in s.compiled(ast.Name)}
    wanted |= {name for node in arguments for name in names_in(node, ast.Load)}
    for node in s.nodes(ast.expr):
        seen, parent = s.seen(node), s.parent(node)
        scope = getattr(s.function(node), "name", "scenario")
        if not seen.tensor or seen.inside or any(s.seen(n).enters for n in ast.walk(node)):
            continue
        if isinstance(parent, ast.Assign) and isinstance(target := parent.targets[0], ast.Name):
            if target.id in wanted and scope in ("scenario", "main"):
                made.setdefault(target.id, []).append(node)
        elif node in arguments and getattr(node, "id", None) not in made:
            made[node] = [node]
    return list(made.values())


def _change(s: Subject, node: ast.expr, source: str) -> None:
    """An input that has a gradient stays a leaf."""
    if not s.tensor(node).grad:
        s.replace(node, source)
    elif (code := ast.unparse(node)).endswith(".requires_grad_()"):
        s.replace(node, source.replace("{}", f"({code.rpartition('.')[0]})") + ".requires_grad_()")
    else:
        s.replace(node, f"({source.replace('{}', '{}.detach()')}).requires_grad_()")


def _some_input(s: Subject, fits: Callable[[Tensor], object] = bool) -> list[ast.expr]:
    inputs = {nodes[0]: nodes for nodes in _inputs(s) if fits(s.tensor(nodes[0]))}
    return inputs[s.choose(inputs)]


def _new_sizes(s: Subject, tensors: list[Tensor], start: Tensor) -> dict[int, int]:
    thresholds = [number + step for number in s.leads.numbers if number > 2 for step in (-1, 0, 1)]
    old = s.pick(start.shape)
    usual = [*_SIZES, old + 1, old + 1, old - 1, old * 2, old * 4, old * 16]
    sizes = {old: s.pick(thresholds if thresholds and s.chance(0.5) else usual)}
    require(old and sizes[old] != old)
    for tensor in tensors:
        count = tensor.count * (sizes[old] / old) ** tensor.shape.count(old)
        require(count <= max(_MOST_ELEMENTS, tensor.count))
    s.define(_RESIZED)
    return sizes


@rewrite(Kind.TENSORS, 6)
def change_size(s: Subject) -> None:
    """In every input that has that size, and perhaps where compiled code names it."""
    nodes = [node for nodes in _inputs(s) for node in nodes]
    sizes = _new_sizes(s, list(map(s.tensor, nodes)), s.tensor(_some_input(s)[0]))
    for node in nodes:
        if set(s.tensor(node).shape) & set(sizes):
            _change(s, node, f"resized({{}}, {sizes})")
    for number in s.compiled(ast.Constant) if s.chance(0.3) else ():
        if type(number.value) is int:
            number.value = sizes.get(number.value, number.value)


@rewrite(Kind.TENSORS, 2)
def vary_size(s: Subject) -> None:
    """An earlier call has other sizes, so that this one gets dynamic shapes."""
    call = s.pick(s.entries())
    tensors = {n: s.tensor(node) for n, node in enumerate(call.args) if s.seen(node).tensor}
    sizes = _new_sizes(s, list(tensors.values()), s.pick(tensors.values()))
    earlier = call_earlier(s, call)
    for n, tensor in tensors.items():
        source = f"resized(({ast.unparse(call.args[n])}){'.detach()' * tensor.grad}, {sizes})"
        earlier.args[n] = s.expression(source + ".requires_grad_()" * tensor.grad)


@rewrite(Kind.TENSORS, 1.5)
def change_rank(s: Subject) -> None:
    ways = ["{}[None]", "{}[..., None]", "{}[0]", "{}[:1]", "{}[..., :1]", "{}.flatten()"]
    source = s.pick([*ways, "torch.stack([{}] * 2)", "torch.stack([{}] * 3, -1)"])
    for node in _some_input(s):
        _change(s, node, source)


@rewrite(Kind.TENSORS, 3)
def change_dtype(s: Subject) -> None:
    """Of one input, or of all that have its dtype."""
    chosen = _some_input(s)
    old = s.tensor(chosen[0])
    floats = ["float16", "bfloat16", "float32", "float64"]
    new = s.pick(floats if old.grad else [*floats, "int64", "int32", "int64", "bool"])
    require(new != old.dtype)
    everything = [n for nodes in _inputs(s) for n in nodes if s.tensor(n).dtype == old.dtype]
    for node in everything if s.chance(0.6) else chosen:
        _change(s, node, f"{{}}.to(torch.{new})")


@rewrite(Kind.TENSORS, 4)
def change_layout(s: Subject) -> None:
    """An input gets other strides, becomes contiguous, or has its last two dimensions swapped."""

    def ways(node: ast.expr) -> dict[str, str]:
        shape = s.tensor(node).shape
        contiguous = {"contiguous": ".clone(memory_format=torch.contiguous_format)"}
        return layouts(shape) | contiguous | ({"swapped": ".mT"} if len(shape) > 1 else {})

    nodes = _some_input(s, lambda tensor: tensor.shape)
    names = list(ways(nodes[0]))
    (name,) = s.random.choices(names, list(map(layout_weight, names)))
    for node in nodes:
        _change(s, node, "{}" + ways(node).get(name, ""))


@rewrite(Kind.TENSORS, 1.5)
def change_values(s: Subject) -> None:
    source = s.pick(["(-{})", "({} - 3)", "({} + 1)", "({} * 3)", "({} % 2)", "{}.flip(-1)"])
    for node in _some_input(s):
        _change(s, node, source)


@rewrite(Kind.TENSORS, 3)
def alias_arguments(s: Subject) -> None:
    """One argument of a call becomes another, or a view of it."""

    def tensors(call: ast.Call) -> list[ast.expr]:
        return [node for node in call.args if s.seen(node).tensor]

    inner = [call for call in s.compiled(ast.Call) if len(tensors(call)) > 1]
    call = s.choose(inner) if inner and s.chance(0.4) else s.pick(s.entries())
    base = s.pick(node for node in tensors(call) if isinstance(node, ast.Name))
    node = s.pick(node for node in tensors(call) if node is not base)
    whole, part, name = s.tensor(base), s.tensor(node), ast.unparse(base)
    require(whole.dtype == part.dtype and 0 < part.count <= whole.count)
    if whole.shape == part.shape:
        s.replace(node, s.pick([name, name, f"{name}.view_as({name})"]))
    elif whole.shape[1:] == part.shape[1:] and part.shape:
        s.replace(node, f"{name}[{whole.shape[0] - part.shape[0]}:]")
    else:
        s.replace(node, f"{name}.view(-1)[-{part.count}:].view({part.shape})")
