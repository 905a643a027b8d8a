"""Calls to operations that plugins register, with operands that meet their constraints."""

from generators import contracts, plugins
from generators.builder import Builder, require
from generators.families import inputs
from generators.families.numbers import scalars
from generators.families.wrappers import wrapped
from generators.features import statement
from generators.model import Place
from generators.values import FLOATS, Function, Range, Shape, Tensor

Sizes = list[dict[str, int]]
"""The named sizes on each call."""


def _sizes(b: Builder, operation: plugins.Operation) -> Sizes:
    """The first two free names take the program's columns and rows, which may change."""
    free = [name for name in operation.size_names if name not in operation.sizes]
    chosen = {name: b.pick(*allowed) for name, allowed in operation.sizes.items()}
    chosen |= {name: b.pick(3, 3, 2, 1) for name in free[2:]}
    return [chosen | dict(zip(free, sizes[::-1], strict=False)) for sizes in b.frame.sizes]


def _shape(b: Builder, wanted: tuple[plugins.Formula, ...], sizes: Sizes) -> Shape:
    return tuple(b.frame.dim([plugins.evaluate(size, named) for named in sizes]) for size in wanted)


def _tensor(
    b: Builder, wanted: plugins.TensorInput, dtype: str, sizes: Sizes, grad: bool, writes: bool
) -> tuple[Tensor, str]:
    """An operand, and the expression that passes it."""
    shape = _shape(b, wanted.shape, sizes)
    if wanted.dtypes:
        dtype = b.variant("dtype", {name: name for name in wanted.dtypes})

    def fits(t: Tensor) -> bool:
        return (t.shape, t.dtype, t.grad) == (shape, dtype, False) and t.range.bound <= 16

    unlimited = wanted.min is None and wanted.max is None
    in_scope = any(isinstance(value, Tensor) and fits(value) for value in b.draft.values.values())
    if shared := unlimited and in_scope and not grad and b.chance("reuse", 0.6):
        tensor = b.find(Tensor, fits)
    else:
        limits = [contracts.within_limits(wanted, dtype, named) for named in sizes]
        grad = grad and dtype in FLOATS
        tensor = inputs.new_tensor(b, dtype, shape, grad=grad, finite=True, each_call=limits)
        b.forget(tensor)
        b.observe(tensor.name, place=Place.AFTER)  # with what was written, and its gradient
    copied = writes and (shared or tensor.grad)
    return tensor, tensor.name + ".clone()" * copied + ".contiguous()" * wanted.contiguous


def _number(b: Builder, wanted: plugins.NumberInput) -> str:
    expression = "2" if wanted.number == "int" else "0.5"
    if b.maybe("plugin.traced-number", 0.5):
        s = scalars.SOURCES(b)
        require(s.kind == wanted.number and s.range.held_in("float32").exact)
        expression = s.name
    return contracts.number_within(wanted, expression)


def _made(b: Builder, operation: plugins.Operation) -> str:
    """Arguments from the user's own function, made anew for each call."""
    name = b.name("given")
    code = f"{name} = tuple({operation.make_inputs}(device))"
    b.emit(Place.ARGUMENT, code, name)
    b.emit(Place.MODULE, operation.source, writes=(name,))
    for call in range(1, b.frame.calls):
        b.change(call, code, name)
    b.observe(name, place=Place.AFTER)
    return name


@statement("tensors", 0, name="plugin")
def call_plugin(b: Builder) -> None:
    """Call a user's launcher, maybe under wrappers, and maybe differentiate it."""
    operation = b.frame.operations[b.pick(*range(len(b.frame.operations)))]
    name, sizes = b.name("operation"), _sizes(b, operation)
    choices = [item.one_of for item in operation.inputs if isinstance(item, plugins.ConstantInput)]
    b.emit(Place.MODULE, operation.source, writes=(name,))
    b.emit(Place.MODULE, contracts.entry(name, operation, [b.pick(*c) for c in choices]), name)
    may_differentiate = operation.differentiable is not False and not b.has("backward")
    grad = may_differentiate and not b.has("mutates") and b.maybe("plugin.backward", 0.4)
    tensors: list[Tensor] = []
    made = _made(b, operation) if operation.make_inputs else ""
    arguments = [f"*{made}"] * bool(made)
    for wanted in operation.inputs:
        if isinstance(wanted, plugins.NumberInput):
            arguments.append(_number(b, wanted))
        elif isinstance(wanted, plugins.TensorInput):
            dtype = tensors[0].dtype if tensors else "float32"
            tensor, passed = _tensor(b, wanted, dtype, sizes, grad, operation.writes is not False)
            tensors.append(tensor)
            arguments.append(passed)
    f = Function(name, Range(0), "tensor", pure=False, place=Place.MODULE)
    # Some wrappers compute on the result, so it has to be one tensor.
    if operation.result_shape is not None and b.maybe("plugin.wrapped", 0.4):
        f = wrapped(b, f, b.pick(1, 2), in_scope=False)
    given = (made,) if made else tuple(tensor.name for tensor in tensors)
    call = f"{f}({', '.join(arguments)})"
    if operation.result_shape is None:
        results = _use_any_result(b, call, given)
    else:
        shape = _shape(b, operation.result_shape, sizes)
        result = Tensor(b.name("t"), tensors[0].dtype, shape, Range(100, None), grad=grad)
        results = [b.add(result, f"{result} = {call}", writes=given).name]
    for trait in ("tunes", "inexact", "aliases", *["grad", "backward"] * grad):
        b.note(trait)
    for output in results:
        b.show(output)
    if grad:
        b.emit(Place.AFTER, f"backpropagate(*tree_leaves([{', '.join(results)}]))", writes=given)


def _use_any_result(b: Builder, call: str, given: tuple[str, ...]) -> list[str]:
    """The outputs for a result of unknown form: itself, what is computed from it, or both."""
    result = b.name("result")
    b.emit(Place.BODY, f"{result} = {call}", result, writes=given)
    if not b.maybe("plugin.result-used", 0.6):
        return [result]
    use = b.pick("part * 2 + 1", "part.flatten().flip(0)", "part.clone()", "part - part.sum()")
    used = b.observe(f"tree_map_only(torch.Tensor, lambda part: {use}, {result})")
    return [used, result] if b.chance("both", 0.5) else [used]
