"""Backward passes, with the gradients among the outputs."""

from dataclasses import replace

from generators.builder import Builder, require
from generators.families import inputs, scalars
from generators.families.operations import OPERATIONS
from generators.features import statement
from generators.kinship import akin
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
# Writes to a fresh sum, for which autograd has saved nothing.
_WRITES = {
    "whole": "{t}.mul_(3)",
    "slice": "{t}[..., 1:].mul_(3)",
    "transposed": "{t}.mT[::2].mul_(2)",
    "assigned": "{t}[..., :1] = 2",
    "copied": "{t}[..., :1] = {t}[..., -1:] * 2",
}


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
    if b.maybe("grad.written", 0.2):
        name, write = b.name("t"), b.variant("grad-write", _WRITES, 0.8)
        code = f"{name} = {tensor} + 1\n{write.format(t=name)}"
        values = (tensor.range + Range(2)) * Range(3)
        tensor = b.add(replace(tensor, name=name, place=Place.BODY, range=values), code)
    if "item" in b.frame.families and b.maybe("grad.scaled-by-number", 0.25):
        s = scalars.SOURCES(b)
        require(s.kind != "bool" and s.range.held_in("float32").exact)
        tensor = b.derive(tensor, f"{tensor} * {s}", tensor.range * s.range)
    for _ in range(b.pick(1, 2, 3)):
        tensor = OPERATIONS(b, tensor)
    differentiate(b, tensor, weight)


def differentiate(b: Builder, result: Tensor, *weights: Tensor) -> None:
    """After each call, run the backward pass from `result`, and compare the weights' gradients."""
    require(result.grad)
    b.note("grad")
    b.note("inexact")
    # The result alone may require a gradient in a call that runs with gradients off.
    code = f"if {result}.sum().requires_grad:\n    {result}.sum().backward()"
    require(not b.has("backward"))  # a second pass would find the graph freed
    b.note("backward")
    b.emit(Place.AFTER, code, writes=tuple(weight.name for weight in weights))
    for tensor in (result, *weights):
        b.show(tensor.name)


akin("grad-write.view", "grad-write.*")
