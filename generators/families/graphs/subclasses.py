"""Tensor subclasses that change no value, as the type of a whole graph's arguments and weights.

Lines are vetted on plain tensors, so each class must give every operator its usual meaning.
"""

import ast
from dataclasses import dataclass, field

from generators.builder import Builder
from generators.model import Place, mentions
from generators.tensors.model import Given, Role, Sketch

_WRAPPER = """\
class NAME(torch.Tensor):
    @staticmethod
    def __new__(cls, held, size=None, stride=None):
        size, stride = size or held.shape, stride or held.stride()
        like = dict(dtype=held.dtype, device=held.device, storage_offset=held.storage_offset())
        return torch.Tensor._make_wrapper_subclass(cls, size, stride, **like)

    def __init__(self, held, size=None, stride=None):
        self.held = held

    def __repr__(self):
        return "wrapper"

    def __tensor_flatten__(self):
        return ["held"], None

    @staticmethod
    def __tensor_unflatten__(parts, context, size, stride):
        return NAME(parts["held"], size, stride)

    @classmethod
    def __torch_dispatch__(cls, func, types, args, kwargs):
        plain, named = tree_map_only(cls, lambda t: t.held, (args, kwargs))
        result = tree_map_only(torch.Tensor, cls, func(*plain, **named))
        return return_and_correct_aliasing(func, args, kwargs, result)"""
_OVERRIDING = """\
class NAME(torch.Tensor):
    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        return super().__torch_function__(func, types, args, kwargs)"""


@dataclass(frozen=True)
class Conversion:
    """Templates that turn an expression for a plain tensor, or for a layer, into the subclass."""

    tensor: str = "{}"
    layer: str = "{}"
    gradients: str = ""
    """The keyword of `backpropagate` that gives gradients the type which the compiler expects."""
    by_name: dict[str, str] = field(default_factory=dict)
    """Templates for single arguments, in place of `tensor`."""

    def template(self, given: Given, sketch: Sketch) -> str:
        """A view of another argument has that one's type already."""
        if given.role is Role.LAYER:
            return self.layer
        is_alias = mentions(given.sources[0]) & sketch.values.keys()
        is_own = given.name in sketch.values and not is_alias
        return self.by_name.get(given.name, self.tensor) if is_own else "{}"


def conversion(b: Builder) -> Conversion:
    """Define a subclass, unless that is muted."""
    wraps = b.chance("wraps", 0.7)
    with b.in_frame():
        if not b.use("subclass.wrapper" if wraps else "subclass.torch-function"):
            return Conversion()
    name = b.name("Boxed" if wraps else "Tagged")
    source = _WRAPPER if wraps else "class NAME(torch.Tensor):\n    pass"
    if not wraps and b.maybe("subclass.overriding", 0.5):
        source = _OVERRIDING
    b.emit(Place.MODULE, source.replace("NAME", name), name)
    if wraps:
        return Conversion(f"{name}({{}})", f"{{}}._apply({name})", f", kind={name}")
    return Conversion(f"({{}}).as_subclass({name})")


def dispatches(node: ast.ClassDef) -> bool:
    """Whether the class has `__torch_dispatch__`. An edit to any of its methods may break it."""
    return any(getattr(member, "name", "") == "__torch_dispatch__" for member in node.body)
