"""An `nn.Module` that keeps state: what its `forward` writes, and what its caller then edits."""

from generators.builder import Builder
from generators.families.breaks import maybe_break
from generators.families.events import class_source, turns
from generators.features import statement
from generators.model import Place
from generators.render import indent

_RELU, _CLIP = "torch.nn.ReLU()", "torch.nn.Hardtanh(-4, 4)"
_ONES = "torch.ones(2, device=device)"
_WEIGHT = f"torch.nn.Parameter({_ONES} * {{}}, requires_grad=False)"
_BUFFER = f'self.register_buffer("total", {_ONES})'
_HOOK = f"self.act = {_RELU}\nself.act.register_forward_"
_TABLE = f"self.table = torch.nn.ModuleDict(dict(b={_RELU}, a={_CLIP}))"

# What `__init__` sets up, what `forward` does with it, and how the caller may change it.
_PARTS = {
    "counter": ("self.steps = 0", "self.steps += 1\nv = v + self.steps", "{o}.steps = 0"),
    "buffer-in-place": (_BUFFER, "self.total.add_(1)\nv = v + self.total", "{o}.total.zero_()"),
    "buffer-augmented": (_BUFFER, "self.total += 1\nv = v + self.total", f"{{o}}.total = {_ONES}"),
    "buffer-rebound": (
        _BUFFER,
        "old = self.total\nself.total = old + 1\nv = v + old",
        "{o}.double()",
    ),
    "buffer-when-training": (
        _BUFFER,
        "if self.training:\n    self.total.copy_(self.total + 1)\nv = v - self.total",
        "{o}.eval()",
    ),
    "buffer-registered": (
        "",
        'if not hasattr(self, "table_of_ones"):\n'
        '    self.register_buffer("table_of_ones", torch.ones_like(v), persistent=False)\n'
        "v = v + self.table_of_ones + len(list(self.buffers()))",
        "{o}.double()",
    ),
    "buffer-filled": (
        'self.register_buffer("mask", None)',
        "if self.mask is None:\n    self.mask = v + 1\nv = v + self.mask",
        "{o}.mask = None",
    ),
    "cache-grown": (
        "self.past = None",
        "self.past = v + 1 if self.past is None else torch.cat([self.past, v])\n"
        "v = v + len(self.past)",
        "{o}.past = None",
    ),
    "cache-by-key": (
        "self.cache = {}",
        "if v.dtype not in self.cache:\n    self.cache[v.dtype] = v + 1\n"
        "v = v + self.cache[v.dtype]",
        "{o}.cache.clear()",
    ),
    "history": (
        "self.history = []",
        "self.history.append(v + 1)\nv = v + self.history[0] + len(self.history)",
        "{o}.history.pop(0)",
    ),
    "attribute-deleted": (
        "self.pending = 3",
        'v = v + getattr(self, "pending", 0)\nif hasattr(self, "pending"):\n    del self.pending',
        "{o}.pending = 5",
    ),
    "mode-switched": (
        f"self.inner = {_RELU}",
        "v = v + self.inner.training\nself.inner.train(not self.inner.training)",
        "{o}.train()",
    ),
    "children-swapped": (
        f"self.one, self.other = {_RELU}, {_CLIP}",
        "self.one, self.other = self.other, self.one\nv = self.one(v)",
        "{o}.one = torch.nn.Identity()",
    ),
    "parameter-written": (
        f"self.weight = {_WEIGHT.format(2)}",
        "with torch.no_grad():\n    self.weight.add_(1)\nv = v + self.weight",
        f"{{o}}.weight = {_WEIGHT.format(5)}",
    ),
    "parameter-list": (
        f"self.weights = torch.nn.ParameterList([{_WEIGHT.format(2)}])",
        "for weight in self.weights:\n    v = v + weight",
        f"{{o}}.weights.append({_WEIGHT.format(5)})",
    ),
    "parameter-dict": (
        f"self.named = torch.nn.ParameterDict(dict(a={_WEIGHT.format(2)}))",
        'v = v + self.named["b" if "b" in self.named else "a"]',
        f'{{o}}.named["b"] = {_WEIGHT.format(5)}',
    ),
    "named-parameters": (
        f"self.first = self.second = {_WEIGHT.format(2)}",
        "for name, weight in self.named_parameters():\n    v = v + weight + len(name)",
        f"{{o}}.second = {_WEIGHT.format(5)}",
    ),
    "named-modules": (
        f"self.block = torch.nn.Sequential(*[{_RELU}] * 2)",
        "v = v + len([name for name, _ in self.block.named_modules()])",
        f"{{o}}.block[1] = {_RELU}",
    ),
    "dict-looped": (
        _TABLE,
        "for layer in self.table.values():\n    v = layer(v) - 2",
        '{o}.table["b"] = {o}.table.pop("b")',
    ),
    "dict-looked-up": (
        _TABLE,
        'v = self.table["c"](v) if "c" in self.table else v + len(self.table)',
        f"{{o}}.table.update(dict(c={_CLIP}))",
    ),
    "sliced": (
        f"self.stack = torch.nn.Sequential({_RELU}, {_CLIP}, {_RELU})",
        "v = self.stack[1:](v)",
        "del {o}.stack[1]",
    ),
    "hook-recording": (
        f"self.taken = []\n{_HOOK}hook(lambda module, args, out: self.taken.append(out + 1))",
        "v = self.act(v) + len(self.taken)",
        "{o}.taken.clear()",
    ),
    "hook-on-inputs": (
        f"self.shift = 1\n{_HOOK}pre_hook(\n"
        "    lambda module, args, kwargs: ((args[0] + self.shift,), kwargs), with_kwargs=True\n)",
        "v = self.act(v)",
        "{o}.shift = 3",
    ),
}
_CALLS = {
    "called": "{o}({v})",
    "twice": "{o}({o}({v}))",
    "forward": "{o}.forward({v})",
    "keyword": "{o}(v={v})",
}


@statement("guards", 3.5)
def stateful_module(b: Builder) -> None:
    """Call a module of several stateful parts, in the trace or compiled on its own."""
    cls, o, v = b.name("Net"), b.name("net"), b.name("given")
    b.note("aliases")
    setups, steps = ["super().__init__()"], []
    edits: list[str] = []
    for _ in turns(b, 1, 1, 2):
        with b.inside(b.ask("part")):
            setup, step, edit = b.variant("net-part", _PARTS, 0.95)
            setups += [setup] * bool(setup and setup not in setups)
            steps.append(maybe_break(b, "net.across-break", 0.08) + step)
            edits += [edit.format(o=o)] * (b.maybe("net.edited", 0.6) and not edits)
    methods = {"__init__(self)": setups, "forward(self, v)": [*steps, "return v * 2"]}
    members = (f"def {head}:\n" + indent("\n".join(lines)) for head, lines in methods.items())
    b.define(class_source(f"{cls}(torch.nn.Module)", *members), cls, latest=Place.SETUP)
    b.emit(b.pick(Place.SETUP, Place.ARGUMENT), f"{o} = {cls}()", o)
    b.emit(Place.ARGUMENT, f"{v} = torch.tensor([-7.0, 6.0], device=device)", v)
    for edit in edits:
        b.change(b.later_call(), edit, o)
    call = b.variant("net-call", _CALLS, 0.3)
    if b.maybe("net.compiled-apart", 0.2):
        fast = b.name("compiled")
        b.emit(Place.SETUP, f'{fast} = compile({o}, backend="{b.frame.backend}")', fast)
        b.observe(call.format(o=fast, v=v), place=Place.AFTER)
    else:
        b.observe(call.format(o=o, v=v))
    b.observe(f"[(name, kept + 0) for name, kept in {o}.named_buffers()]", place=Place.AFTER)
