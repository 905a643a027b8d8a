"""Calls to operations that plugins register, with operands that meet their constraints."""

from generators import plugins
from generators.builder import Builder, require
from generators.families import gradients, inputs, scalars
from generators.families.wrappers import wrapped
from generators.features import statement
from generators.model import Place
from generators.values import FLOATS, Dim, Function, Range, Shape, Tensor

Sizes = dict[str, Dim]


def _shape(b: Builder, wanted: tuple[str | int, ...], sizes: Sizes) -> Shape:
    """New names take the program's columns and rows, which may change from call to call."""
    for size in reversed(wanted):
        if isinstance(size, str) and size not in sizes:
            free = [dim for dim in (b.frame.columns, b.frame.rows) if dim not in sizes.values()]
            sizes[size] = free[0] if free else Dim("3", 3)
    return tuple(sizes[size] if isinstance(size, str) else Dim(str(size), size) for size in wanted)


def _tensor(
    b: Builder, wanted: plugins.TensorInput, dtype: str, sizes: Sizes, grad: bool
) -> Tensor:
    shape = _shape(b, wanted.shape, sizes)
    if wanted.dtypes:
        dtype = b.variant("dtype", {name: name for name in wanted.dtypes})

    def fits(t: Tensor) -> bool:
        return (t.shape, t.dtype, t.grad) == (shape, dtype, False) and t.range.bound <= 200

    in_scope = any(isinstance(value, Tensor) and fits(value) for value in b.draft.values.values())
    if in_scope and not grad and b.chance("reuse", 0.6):
        return b.find(Tensor, fits)
    return inputs.new_tensor(b, dtype, shape, grad=grad and dtype in FLOATS, finite=True)


def _number(b: Builder, wanted: plugins.NumberInput) -> str:
    expression = "2" if wanted.number == "int" else "0.5"
    if b.maybe("plugin.traced-number", 0.5):
        s = scalars.SOURCES(b)
        require(s.kind == wanted.number and s.range.held_in("float32").exact)
        expression = s.name
    if wanted.min is not None:
        expression = f"abs({expression}) + {wanted.min!r}"
    return expression if wanted.max is None else f"min({expression}, {wanted.max!r})"


@statement("tensors", 0, name="plugin")
def call_plugin(b: Builder) -> None:
    """Call a user's launcher, maybe under wrappers, and maybe differentiate it."""
    operation = b.frame.operations[b.pick(*range(len(b.frame.operations)))]
    name = b.name("operation")
    b.emit(Place.MODULE, operation.source, writes=(name,))
    b.emit(Place.MODULE, f"{name} = {operation.launcher}", name)
    grad = operation.differentiable and not b.has("mutates") and b.maybe("plugin.backward", 0.4)
    sizes: Sizes = {}
    tensors: list[Tensor] = []
    arguments = []
    for wanted in operation.inputs:
        if isinstance(wanted, plugins.NumberInput):
            arguments.append(_number(b, wanted))
        else:
            tensors.append(
                _tensor(b, wanted, tensors[0].dtype if tensors else "float32", sizes, grad)
            )
            arguments.append(tensors[-1].name + ".contiguous()" * wanted.contiguous)
    f = Function(name, Range(0), "tensor", pure=False, place=Place.MODULE)
    if b.maybe("plugin.wrapped", 0.4):
        f = wrapped(b, f, b.pick(1, 2), in_scope=False)
    first, result = tensors[0], b.name("t")
    shape = (
        first.shape if operation.result_shape is None else _shape(b, operation.result_shape, sizes)
    )
    tensor = Tensor(result, first.dtype, shape, Range(100, None), grad=first.grad)
    tensor = b.add(tensor, f"{result} = {f}({', '.join(arguments)})")
    b.note("tunes")
    b.show(result)
    if first.grad:
        gradients.differentiate(b, tensor, *(t for t in tensors if t.grad))
