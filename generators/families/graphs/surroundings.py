"""Modes and settings that a whole graph runs under, none of which changes what it computes."""

import re

from generators.builder import Builder
from generators.families.graphs.backward import has_selective_checkpoint
from generators.model import Place, Step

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
    if b.has("backward") and b.maybe("around.autocast-turned-off", 0.04):
        _in_full_precision(b)


def _in_full_precision(b: Builder) -> None:
    """Autocast is on around the call, and off in the function and in the backward pass."""
    if any(step.place is Place.ENTRY for step in b.draft.steps):
        return
    entry, off = b.name("entry"), "with torch.autocast(device, enabled=False)"
    b.emit(Place.ENTRY, f"def {entry}(*args):\n    {off}:\n        return fn(*args)", entry)
    _around_each_call(b, f"torch.autocast(device, torch.{b.pick('float16', 'bfloat16')})")
    b.draft.steps.insert(0, Step(Place.AFTER, "torch.set_autocast_enabled(device, False)"))
    if not b.maybe("around.backward-as-forward", 0.3):
        b.emit(Place.SETUP, 'torch._functorch.config.backward_pass_autocast = "off"')


def maybe_in_thread(b: Builder) -> None:
    """From some call on, the compiled function runs in a new thread each time."""
    has_modes = any(step.place is Place.AROUND for step in b.draft.steps)  # a thread has its own
    if not (has_modes or b.has("ranks")) and b.maybe("around.second-thread", 0.02):
        b.change(b.pick(*range(b.frame.calls)), "f = in_thread(f)")


def _around_each_call(b: Builder, context: str) -> None:
    for call in range(b.frame.calls):
        b.change(call, context, place=Place.AROUND)
