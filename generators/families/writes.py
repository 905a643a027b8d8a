"""Shared memory: writes to inputs, to intermediates and through views, and views as outputs."""

from generators.builder import Builder, require
from generators.families import inputs
from generators.families.events import turns
from generators.features import statement
from generators.kinship import akin, incidental
from generators.model import Place
from generators.values import Range, Tensor

_EVEN = "torch.arange(0, {t}.shape[-1], 2, device={t}.device)"
# Each keeps values within the room that inputs have, even when it is repeated on every call.
_WRITES = {
    "add": "{t}.add_(1)",
    "augmented": "{t}[...] -= 2",
    "negate": "{t}.neg_()",
    "fill": "{t}.fill_(3)",
    "zero": "{t}.zero_()",
    "clamp": "{t}.clamp_(min=-1)",
    "copy-flipped": "{t}.copy_({t}.flip(-1))",
    "assign": "{t}[..., :1] = 2",
    "shift": "{t}[..., 1:] = {t}[..., :-1].clone()",
    "masked": "{t}[{t} > 0] = -1",
    "index-put": "{t}[..., torch.arange({t}.shape[-1], device={t}.device)[::2]] = 1",
    "out": "{t}.copy_(torch.neg({t}, out=torch.empty_like({t})))",
    "foreach": "torch._foreach_add_([{t}], 1)",
    "data": "{t}.data.add_(1)",
    "masked-fill": "{t}.masked_fill_({t} < 0, 2)",
    "index-fill": f"{{t}}.index_fill_(-1, {_EVEN}, 2)",
    "index-add": f"{{t}}.index_add_(-1, {_EVEN}, torch.ones_like({{t}}[..., ::2]))",
    "index-copy": f"{{t}}.index_copy_(-1, {_EVEN}, {{t}}[..., ::2].flip(-1))",
    "scatter": f"{{t}}.scatter_(-1, {_EVEN}.expand_as({{t}}[..., ::2]), 1)",
    "copy-rolled": "{t}.copy_({t}.roll(1, -1))",
    "copy-converted": "{t}.copy_({t}.double() - 1)",
    "maximum": "{t}.clamp_(min={t}.flip(0))",
    "chained": "{t}.sub_(1)[..., :2].add_(1)",
    "undone": "{t}.add_(1).sub_(1)",
    "foreach-copy": "torch._foreach_copy_([{t}], [{t}.flip(-1)])",
}
_THROUGH = {
    "itself": "",
    "slice": "[..., 1:]",
    "step": "[..., ::2]",
    "transpose": ".transpose(0, -1)",
    "unsqueeze": "[None]",
    "split": ".split(2, -1)[0]",
    "detach": ".detach()",
    "last-chunk": ".chunk(2, -1)[-1]",
    "nested": "[None][..., 1:].transpose(0, -1)",
    "moved": "[..., None].movedim(-1, 0)[0]",
    "diagonal": "[None].diagonal(0, 0, -1)",
}
# Copies that a compiler may take for the tensor itself.
_COPIES = {
    "clone": "{t}.clone()",
    "times-one": "{t} * 1",
    "minus-zero": "{t} - 0",
    "converted": "{t}.to({t}.dtype, copy=True)",
    "joined": "torch.cat([{t}])",
    "tiled": "{t}.tile(1)",
    "padded": "F.pad({t}, (0, 0))",
    "flipped-twice": "{t}.flip(0).flip(0)",
    "scattered": "{t}.slice_scatter({t})",
}


@statement("tensors", 3)
def write(b: Builder) -> None:
    """Write to a tensor whose old and new values both reach the outputs."""
    require(not b.has("grad"))
    tensor = b.find(Tensor, lambda t: t.kind != "b" and t.shape and t.range.exact)
    root = tensor.base or tensor.name
    is_input = any(s.defines == (root,) and s.place is not Place.BODY for s in b.draft.steps)
    require(not (is_input and b.has(f"writes {root}")))
    b.note(f"writes {root}")
    if b.maybe("write.read-before", 0.4):
        b.derive(tensor, b.variant("copy", _COPIES, 0.6).format(t=tensor), tensor.range)
    target = tensor.name + b.variant("write-through", _THROUGH, 0.6)
    names = b.widen(tensor, tensor.range if is_input else tensor.range + Range(3))
    b.emit(Place.BODY, b.variant("write", _WRITES, 0.85).format(t=target), writes=names)
    b.show(root)
    if b.maybe("write.read-after", 0.6):
        b.derive(tensor, f"{tensor} * 2", (tensor.range + Range(3)) * Range(2))


@statement("tensors", 1.5)
def return_views(b: Builder) -> None:
    """Return views of an input or of a result, which the compiler makes anew outside its graph."""
    tensor = inputs.new_tensor(b, finite=True, odd_layouts=0.7)
    if b.maybe("viewed.result", 0.25):
        tensor = b.derive(tensor, f"{tensor}.clone()", tensor.range)
    b.note("aliases")
    for _ in turns(b, 1, 2):
        b.observe(tensor.name + b.variant("view", _THROUGH, 0.9))


incidental("view.*")
akin("copy.no-op", "copy.*")
akin("write.indexed", "write.index-*", "write.scatter")
akin("write.copy-flipped", "write.copy-rolled", "write.foreach-copy", "write.maximum")
