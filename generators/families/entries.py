"""The callable that a program compiles: its function, or something that wraps that."""

from generators.builder import Builder
from generators.model import Place

_FORWARD = "(self, *args):\n        return fn(*args)"
_ENTRIES = {
    "function": "",
    "module": f"class Net(torch.nn.Module):\n    def forward{_FORWARD}\n\n{{name}} = Net()",
    "callable-object": f"class Runner:\n    def __call__{_FORWARD}\n\n{{name}} = Runner()",
    "method": f"class Runner:\n    def step{_FORWARD}\n\n{{name}} = Runner().step",
    "partial": "{name} = functools.partial(fn)",
    "lambda": "{name} = lambda *args: fn(*args)",
    "staticmethod": "{name} = staticmethod(fn)",
    "enable-grad": "{name} = torch.enable_grad()(fn)",
    "wraps": "@functools.wraps(inner)\ndef {name}(*args):\n    return inner(*args)",
}


def wrap_entry(b: Builder) -> None:
    """Maybe compile a wrapper of `fn`, which may itself be compiled already."""
    if "wrappers" not in b.frame.families:
        return
    code = b.variant("entry", _ENTRIES, 0.1)
    inner = "fn"
    if code and b.maybe("entry.already-compiled", 0.3):
        inner = f'compile(fn, backend="{b.frame.backend}")'
    if code:
        name = b.name("entry")
        code = code.format(name=name).replace("fn", "inner")
        code = code.replace("inner", "fn") if inner == "fn" else f"inner = {inner}\n{code}"
        b.emit(Place.ENTRY, code, name)
