"""Configs, heuristics and prune hooks.

Every config that survives pruning gives the same result. The others add a `BIAS` of 100, so a
hook that is ignored or misapplied shows in the output.
"""

from dataclasses import dataclass

from generators.builder import Builder, require
from generators.families.kernel_draft import Kernel, constexpr
from generators.features import Group
from generators.kinship import incidental
from generators.model import Place
from generators.values import Range

_ARGUMENTS = "configs, named_args, **kwargs"


@dataclass(frozen=True)
class Pruning:
    """Entries of `prune_configs_by`, and the bias of each config that they choose from."""

    entries: dict[str, str]
    biases: tuple[int, ...] = (100, 0, 0)


HOOKS: Group[[Kernel], Pruning] = Group("hook")


def _early(
    label: str, body: str, weight: float = 1.0, biases: tuple[int, ...] = (100, 0, 0)
) -> None:
    def build(b: Builder, k: Kernel) -> Pruning:
        require('["src"]' not in body or k.index)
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
    0.7,
)


@HOOKS.add(3)
def perf_model(b: Builder, k: Kernel) -> Pruning:
    model = _define(b, "estimate", "**kwargs", 'return kwargs["BIAS"] + kwargs["BLOCK"] / 16')
    counts = {"two": "2", "one": "1", "share": "0.7"}
    entries = {"perf_model": model, "top_k": b.variant("top-k", counts)}
    if b.maybe("hook.both", 0.3):
        entries["early_config_prune"] = _define(b, "prune", _ARGUMENTS, "return configs[1:]")
        return Pruning(entries, (-100, 100, 0, 0))
    return Pruning(entries)


def _configs(b: Builder, k: Kernel, biases: tuple[int, ...], biased: bool) -> str:
    configs = []
    stages = ", num_stages=2" * b.maybe("config.stages", 0.15)
    for position, bias in enumerate(biases):
        keywords = f'"BLOCK": {k.blocks[position % 3]}' + f', "BIAS": {bias}' * biased
        warps = 1 if position == 0 else 2 * (1 + position % 2)
        configs.append(f"triton.Config({{{keywords}}}, num_warps={warps}{stages})")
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
    options = [f"configs={configs}", 'key=["n"]', *k.tuning_options]
    if prune:
        k.parameters.append(constexpr("BIAS"))
        k.terms.append("v = v + BIAS")
        k.values += Range(100)
        entries = ", ".join(f'"{key}": {value}' for key, value in pruning.entries.items())
        options.append(f"prune_configs_by={{{entries}}}")
    k.decorators.append("@triton.autotune(\n" + "".join(f"    {o},\n" for o in options) + ")")
    if b.maybe("autotune.heuristics", 0.12):
        rules = {"size": '1 + args["n"] % 2', "config": '1 + args["BLOCK"] // 512', "constant": "2"}
        k.decorators.append(
            f'@triton.heuristics({{"SCALE": lambda args: {b.variant("heuristic", rules)}}})'
        )
        k.parameters.append(constexpr("SCALE"))
        k.terms.append("v = v * SCALE")
        k.values *= Range(2)


incidental("config.*", "heuristic.*", "top-k.one")
