"""Backward passes, with the gradients among the outputs."""

from generators.builder import Builder, require
from generators.families import inputs
from generators.families.operations import OPERATIONS
from generators.features import statement
from generators.model import Place
from generators.values import Range, Tensor

_FUNCTION = """\
class {name}(torch.autograd.Function):
    @staticmethod
    def forward(ctx, v):
        ctx.save_for_backward(v)
        ctx.gain = 3
        return v * v

    @staticmethod
    def backward(ctx, grad):
        (v,) = ctx.saved_tensors
        return grad * v * ctx.gain"""


@statement("tensors", 2)
def backward(b: Builder) -> None:
    """Differentiate a chain of operations with respect to a new input."""
    require(not b.has("mutates"))  # autograd refuses if what it saved was written to
    weight = tensor = inputs.new_tensor(b, b.pick("float32", "float32", "float64"), grad=True)
    if b.maybe("grad.custom-function", 0.2):
        name = b.name("Square")
        b.define(_FUNCTION.format(name=name), name)
        tensor = b.derive(tensor, f"{name}.apply({tensor})", tensor.range * tensor.range)
    if b.maybe("grad.checkpoint", 0.1):
        call = f"checkpoint(lambda v: v.relu() * 2, {tensor}, use_reentrant=False)"
        tensor = b.derive(tensor, call, tensor.range * Range(2))
    for _ in range(b.pick(1, 2, 3)):
        tensor = OPERATIONS(b, tensor)
    differentiate(b, tensor, weight)


def differentiate(b: Builder, result: Tensor, *weights: Tensor) -> None:
    """After each call, run the backward pass from `result`, and compare the weights' gradients."""
    require(result.grad)
    b.note("grad")
    b.note("inexact")
    code = f"if {result}.requires_grad:\n    {result}.sum().backward()"
    require(not b.has("backward"))  # a second pass would find the graph freed
    b.note("backward")
    b.emit(Place.AFTER, code, writes=tuple(weight.name for weight in weights))
    for tensor in (result, *weights):
        b.show(tensor.name)
