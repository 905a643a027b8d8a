"""Configs, heuristics and prune hooks.

Every config that survives pruning gives the same result. The others add a `BIAS` of 100, so a
hook that is ignored or misapplied shows in the output.
"""

from dataclasses import dataclass

from generators.builder import Builder, require
from generators.families.kernels.draft import Kernel, constexpr
from generators.features import Group
from generators.model import Place
from generators.values import Range

_ARGUMENTS = "configs, named_args, **kwargs"


@dataclass(frozen=True)
class Pruning:
    """Entries of `prune_configs_by`, and the bias of each config that they choose from."""

    entries: dict[str, str]
    biases: tuple[int, ...] = (100, 0, 0)
    keys: tuple[str, ...] = ()
    """What the hooks read besides `n`. Eager prunes again only when a key changes."""


HOOKS: Group[[Kernel], Pruning] = Group("hook")


def _early(
    label: str, body: str, weight: float = 1.0, biases: tuple[int, ...] = (100, 0, 0)
) -> None:
    def build(b: Builder, k: Kernel) -> Pruning:
        require('["src"]' not in body or k.index)
        k.positional |= "named_args[" in body
        return Pruning({"early_config_prune": _define(b, "prune", _ARGUMENTS, body)}, biases)

    HOOKS.add(weight, label)(build)


def _define(b: Builder, stem: str, parameters: str, body: str) -> str:
    """Define a hook, maybe under a wrapper."""
    name, outer = b.name(stem), b.name("hook")
    b.emit(Place.MODULE, f"def {name}({parameters}):\n    {body}", name)
    forward = f"(*args, **kwargs):\n    return {name}(*args, **kwargs)"
    tuner = (
        "class Tuner:\n    def {}(self, *args, **kwargs):\n"
        f"        return {name}(*args, **kwargs)\n\n\n{outer} = Tuner()"
    )
    wrappers = {
        "bare": "",
        "wraps": f"@functools.wraps({name})\ndef {outer}{forward}",
        "partial": f"{outer} = functools.partial({name})",
        "lambda": f"{outer} = lambda *args, **kwargs: {name}(*args, **kwargs)",
        "method": f"{tuner.format('hook')}.hook",
        "callable-object": tuner.format("__call__"),
    }
    if wrapper := b.variant("hook-wrapper", wrappers, 0.3):
        b.emit(Place.MODULE, wrapper, outer)
    return outer if wrapper else name


_GIVEN = "{**named_args, **kwargs}"
_early("filter", 'return [c for c in configs if c.kwargs["BIAS"] == 0]', 4)
_early("slice", "return configs[1:]")
_early("single", "return [configs[-1]]")
_early("reverse", "return list(reversed(configs))[:2]")
_early("sort", 'return sorted(configs, key=lambda c: c.kwargs["BIAS"])[:2]')
_early("keep-all", "return configs", 0.5, (0, 0))
_early("by-warps", "return [c for c in configs if c.num_warps > 1]")
_early(
    "by-size",
    f'return [c for c in configs if c.kwargs["BIAS"] == {_GIVEN}["n"] % 2 * 100]',
    2,
    (100, 0, 0, 100),
)
_early(
    "by-tensor",
    f'wide = {_GIVEN}["src"].element_size() > 2\n'
    '    return [c for c in configs if (c.kwargs["BIAS"] == 0) == wide]',
)
_early(
    "rebuild",
    'return [triton.Config({**c.kwargs, "BIAS": 0}, num_warps=c.num_warps) for c in configs[:2]]',
    0.3,
)
_UNBIASED = '[c for c in configs if c.kwargs["BIAS"] == 0]'
_early("best", 'return [min(configs, key=lambda c: c.kwargs["BIAS"])]', 0.4)
_early("pop", "kept = list(configs)\n    kept.pop(0)\n    return kept", 0.4)
_early("remove", "kept = configs.copy()\n    kept.remove(configs[0])\n    return kept", 0.3)
_early("repeat", "return configs[1:] + configs[1:2]", 0.3)
_early("copy", f"return [copy.copy(c) for c in {_UNBIASED}]", 0.3)
_early("all-kwargs", 'return [c for c in configs if not c.all_kwargs()["BIAS"]]', 0.4)
_early(
    "fallback",
    f'return [c for c in {_UNBIASED} if c.kwargs["BLOCK"] <= named_args["n"]] or configs[-1:]',
)
_early(
    "by-threshold",
    'return configs[1:3] if named_args["n"] > 16 else [configs[0], configs[3]]',
    1,
    (100, 0, 0, 100),
)
_early(
    "by-dtype",
    'return configs[1:] if named_args["src"].dtype == torch.float32 else configs[:1]',
    0.6,
)
_early(
    "by-names",
    'return configs[1:] if "n" in named_args and "n" not in kwargs and named_args["n"] >= 0'
    " else configs[:1]",
    0.4,
)


@HOOKS.add(1.5)
def by_keyword(b: Builder, k: Kernel) -> Pruning:
    """The hook follows a keyword of the launch, which changes between calls."""
    wanted = b.name("WANTED")
    b.emit(Place.MODULE, f"{wanted} = 0", wanted)
    b.change(b.later_call(), f"{wanted} = 100", wanted)
    k.parameters.append(constexpr("LEVEL", wanted))
    k.changes = True
    reads = {
        "kwargs": (_ARGUMENTS, 'kwargs["LEVEL"]'),
        "parameter": ("configs, named_args, LEVEL, **kwargs", "LEVEL"),
        "global": (_ARGUMENTS, wanted),
    }
    parameters, level = b.variant("hook-reads", reads, 0.6)
    body = f'return [c for c in configs if c.kwargs["BIAS"] == {level}]'
    hook = _define(b, "prune", parameters, body)
    return Pruning({"early_config_prune": hook}, (100, 0, 0, 100), ("LEVEL",))


@HOOKS.add(3)
def perf_model(b: Builder, k: Kernel) -> Pruning:
    models = {
        "usual": ("**kwargs", 'kwargs["BIAS"] + kwargs["BLOCK"] / 16'),
        "parameters": ("BIAS, num_warps, **kwargs", "BIAS + num_warps"),
        "by-size": ("n, BIAS, BLOCK, **kwargs", "BIAS + triton.cdiv(n, BLOCK) % 7 / 8"),
        "ties": ("BIAS, **kwargs", "BIAS"),
        "infinite": ("BIAS, BLOCK, **kwargs", "math.inf if BIAS > 0 else BIAS + 1 / BLOCK"),
    }
    parameters, estimate = b.variant("estimate", models)
    model = _define(b, "estimate", parameters, f"return {estimate}")
    counts = {"two": "2", "one": "1", "share": "0.7"}
    entries = {"perf_model": model, "top_k": b.variant("top-k", counts)}
    if b.maybe("hook.both", 0.3):
        entries["early_config_prune"] = _define(b, "prune", _ARGUMENTS, "return configs[1:]")
        return Pruning(entries, (-100, 100, 0, 0))
    return Pruning(entries)


def _shared_keyword(b: Builder, k: Kernel) -> str:
    """An entry that every config has, and that is no positive integer."""
    entries = {
        "none": ("", ""),
        "float": ("0.5", "v = v + TUNED"),
        "negative": ("-1", "v = v + TUNED"),
        "bool": ("True", "if TUNED:\n    v = v + 1"),
        "text": ('"on"', 'if TUNED == "on":\n    v = v + 1'),
        "null": ("None", "if TUNED is None:\n    v = v + 1"),
        "dtype": ("tl.float32", "v = v.to(TUNED) + 1"),
        "over-default": ("1", "v = v + TUNED"),
    }
    value, code = b.variant("config-entry", entries, 0.15)
    if not value:
        return ""
    k.parameters.append(constexpr("TUNED", default="0" * (value == "1")))
    k.terms += code.splitlines()
    k.values += Range(1, 1)
    return f', "TUNED": {value}'


def _configs(b: Builder, k: Kernel, biases: tuple[int, ...], biased: bool) -> str:
    configs, shared = [], _shared_keyword(b, k)
    fields = ", num_stages=2" * b.maybe("config.stages", 0.15)
    fields += ", maxnreg=128" * b.maybe("autotune.register-limit", 0.04)
    blocks = sorted(k.blocks, reverse=True) if b.maybe("config.descending", 0.4) else k.blocks
    for position, bias in enumerate(biases):
        keywords = f'"BLOCK": {blocks[position % 3]}' + f', "BIAS": {bias}' * biased + shared
        warps = 1 if position == 0 else 2 * (1 + position % 2)
        configs.append(f"triton.Config({{{keywords}}}, num_warps={warps}{fields})")
    return f"[{', '.join(configs)}]"


def _named_configs(b: Builder, listed: str) -> str:
    """A global list of configs. Kernels that would have equal lists share one."""
    for step in b.draft.steps:
        if step.code.endswith(f" = {listed}"):
            return step.defines[0]
    name = b.name("CONFIGS")
    b.emit(Place.MODULE, f"{name} = {listed}", name)
    return name


def autotune(b: Builder, k: Kernel, *, prune: bool) -> None:
    """Let an autotuner choose `BLOCK`."""
    require(k.tunable)
    b.note("tunes")
    k.set(constexpr("BLOCK"))
    pruning = (
        HOOKS(b, k)
        if prune
        else Pruning({}, b.variant("configs", {"two": (0, 0), "one": (0,)}, 0.2))
    )
    configs = _configs(b, k, pruning.biases, prune)
    if b.maybe("config.named-list", 0.4):
        configs = _named_configs(b, configs)
    keys = ", ".join(f'"{key}"' for key in ("n", *pruning.keys))
    if not prune and b.maybe("config.no-key", 0.15):
        keys = ""
    options = [f"configs={configs}", f"key=[{keys}]", *k.tuning_options]
    if prune:
        k.parameters.append(constexpr("BIAS"))
        k.terms.append("v = v + BIAS")
        k.values += Range(100)
        entries = ", ".join(f'"{key}": {value}' for key, value in pruning.entries.items())
        options.append(f"prune_configs_by={{{entries}}}")
    k.decorators.append("@triton.autotune(\n" + "".join(f"    {o},\n" for o in options) + ")")
    if b.maybe("autotune.warps-as-parameter", 0.04):
        k.parameters.append(constexpr("num_warps"))
        k.preamble.append("tl.static_assert(num_warps >= 1)")
    if b.maybe("autotune.heuristics", 0.15):
        _heuristics(b, k)


def _heuristics(b: Builder, k: Kernel) -> None:
    """A heuristic must give a constant, so those that read a size branch on it."""
    rules = {
        "size": '2 if args["n"] % 2 else 1',
        "config": '1 + args["BLOCK"] // 512',
        "constant": "2",
        "choice": '2 if args["n"] > 16 else 1',
        "float": "0.5",
    }
    entries = [f'"SCALE": lambda args: {b.variant("heuristic", rules)}']
    k.parameters.append(constexpr("SCALE"))
    k.terms.append("v = v * SCALE")
    if b.maybe("heuristics.by-config", 0.5):  # adds nothing if it was given the right config
        entries.append('"HALF": lambda args: args["BLOCK"] // 2')
        k.parameters.append(constexpr("HALF"))
        k.terms.append("v = v + (HALF * 2 - BLOCK)")
    if b.maybe("heuristics.second", 0.4):
        flags = {"size": 'False if args["n"] % 4 else True', "chained": 'args["SCALE"] == 2'}
        entries.append(f'"EVEN": lambda args: {b.variant("heuristics", flags)}')
        k.parameters.append(constexpr("EVEN"))
        k.terms += ["if EVEN:", "    v = v + 1"]
    if not b.maybe("heuristics.stacked", 0.3):
        entries = [", ".join(entries)]
    k.decorators += [f"@triton.heuristics({{{entry}}})" for entry in entries]
    k.values = k.values * Range(2, 1) + Range(1)
