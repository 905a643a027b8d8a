"""Modes and settings that a whole graph runs under, none of which changes what it computes."""

import re

from generators.builder import Builder
from generators.families.graphs.backward import has_selective_checkpoint
from generators.model import Place

_PASSING_ON = """\
class {name}(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, func, types, args=(), kwargs=None):
        return func(*args, **(kwargs or {{}}))"""


def surround(b: Builder) -> None:
    """Draw them for a program that has a deep graph."""
    if b.maybe("around.deterministic", 0.05):
        b.emit(Place.SETUP, "torch.use_deterministic_algorithms(True, warn_only=True)")
    if b.maybe("around.default-device", 0.03):
        _around_each_call(b, "torch.device(device)")
    if b.maybe("around.function-mode", 0.02):
        b.emit(Place.MODULE, _PASSING_ON.format(name=(name := b.name("Watching"))), name)
        _around_each_call(b, f"{name}()")
    # The transforms of `torch.func` refuse to run under these hooks.
    functional = any(re.search(r"torch\.func\.", step.code) for step in b.draft.steps)
    may_hook = b.has("backward") and not functional and not has_selective_checkpoint(b)
    if may_hook and b.maybe("around.saved-tensor-hooks", 0.06):
        hooks = "saved_tensors_hooks(lambda t: t.detach().clone(), lambda t: t)"
        _around_each_call(b, f"torch.autograd.graph.{b.pick(hooks, 'save_on_cpu()')}")


def _around_each_call(b: Builder, context: str) -> None:
    for call in range(b.frame.calls):
        b.change(call, context, place=Place.AROUND)
