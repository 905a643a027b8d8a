"""The names of the switches that turn a part of the compiler off, and what each means to a user.

A switch is `KIND:WHAT`. The settings and the snippets use private names of torch 2.9 to 2.16. A
worker ignores a setting that its torch lacks.
"""

import re

from oracles.verdict import Stage

PASS, LOWERING, DECOMPOSITION, OPTION = "pass:", "lowering:", "decomposition:", "option:"
"""These turn off one step. An outcome's `steps` name those that a compilation took."""
SETTING = "setting:"
"""Assigns to a config, as in `setting:_inductor.config.split_reductions=False`."""
STATIC_SHAPES, NO_REUSE = "dynamo:static-shapes", "dynamo:no-reuse"

_GENERAL_PASS = re.compile(r"pass:.*(no_?op|reinplace|reorder|normaliz|group_batch|constant_fold)")

_SCHEDULER = r"_inductor/(scheduler|dependencies|memory)"
_REDUCTIONS = r"_inductor/(choices|ir\.py:\w*(Reduction|Scan)|codegen/(simd|triton))"
_AUTOGRAD = r"_functorch/"

_SETTINGS = {
    Stage.DYNAMO: {
        "_dynamo.config.specialize_float=True": ("symbolic floats", r"_dynamo/|tensorify"),
    },
    Stage.AOT: {
        "_functorch.config.view_replay_for_aliased_outputs=False": ("output views", _AUTOGRAD),
        "_functorch.config.cse=False": ("common subexpression elimination", _AUTOGRAD),
        "_functorch.config.donated_buffer=False": ("donated buffers", _AUTOGRAD),
        "_functorch.config.backward_pass_autocast='off'": ("autocast in backward", _AUTOGRAD),
        "_functorch.config.activation_memory_budget=1.0": ("recomputation", _AUTOGRAD),
    },
    Stage.INDUCTOR: {
        f"_inductor.config.{setting}": (subsystem, home)
        for setting, subsystem, home in [
            ("fx_graph_cache=False", "the graph cache", r"codecache|autograd_cache"),
            ("triton.mix_order_reduction=False", "mixed-order reductions", r"[mM]ix_?[oO]rder"),
            ("comprehensive_padding=False", "stride padding", r"_inductor/(ir|graph)\."),
            ("inplace_padding=False", "in-place padding", r"_inductor/lowering"),
            ("layout_optimization=False", "layout optimization", r"_inductor/(graph|kernel/)"),
            ("loop_ordering_after_fusion=False", "loop ordering", rf"{_SCHEDULER}|loop_body"),
            ("split_reductions=False", "split reductions", _REDUCTIONS),
            ("unroll_reductions_threshold=1", "unrolled reductions", _REDUCTIONS),
            ("triton.persistent_reductions=False", "persistent reductions", _REDUCTIONS),
            ("triton.max_tiles=1", "tiling", r"_inductor/(tiling_utils|codegen/(simd|triton))"),
            ("reorder_for_peak_memory=False", "reordering for memory", _SCHEDULER),
            ("max_fusion_size=1", "fusion", rf"{_SCHEDULER}|codegen/simd"),
            ("inplace_buffers=False", "in-place buffers", rf"{_SCHEDULER}|codegen/wrapper"),
            ("allow_buffer_reuse=False", "buffer reuse", rf"{_SCHEDULER}|codegen/wrapper"),
        ]
    },
}
"""What each turns off, and where that lies. Of two that may cure a bug, the narrower is first."""

_PARTS = {SETTING + name: part for table in _SETTINGS.values() for name, part in table.items()}
_PARTS[STATIC_SHAPES] = "dynamic shapes", r"[sS]ym|sizevars|[gG]uard"
_PARTS[NO_REUSE] = "guards", r"_dynamo/.*([gG]uard|variables/)"
_HOMES = {
    PASS: r"fx_passes/|fx/passes/|constant_folding",
    LOWERING: r"_inductor/(lowering|kernel/|ir\.py:\w+\.create|codegen/triton)",
    DECOMPOSITION: r"_decomp/|_refs/|_inductor/decomposition",
    Stage.DYNAMO: r"_dynamo/(variables/(?!builder)|side_effects|symbolic_convert|codegen|polyf)",
    Stage.AOT: r"_functorch/|functional_tensor",
    Stage.INDUCTOR: r"_inductor/|partitioners",
    Stage.BACKEND: r"_dynamo/backends/",
}
_ADVICE = {
    STATIC_SHAPES: "compile with dynamic=False",
    NO_REUSE: "call torch.compiler.reset() between the calls",
}
_FALL_BACK = "torch._inductor.lowering.make_fallback({op}, warn=False, override_decomp=True)"
_UNDECOMPOSE = (
    "torch._decomp.remove_decompositions(torch._inductor.decomposition.decompositions, [{op}]); "
    "torch._inductor.decomposition.fast_random_decomps.cache_clear()"
)


def settings(stage: Stage) -> list[str]:
    """The switches for the settings of this stage."""
    return [SETTING + name for name in _SETTINGS.get(stage, ())]


def is_general(switch: str) -> bool:
    """Whether it is a pass that deals with many operators, or prepares them for other passes."""
    return bool(_GENERAL_PASS.match(switch))


def subsystem(switch: str) -> str:
    """What the switch turns off, such as `lowerings (aten.var)` or `fusion`."""
    kind, _, what = switch.partition(":")
    if switch in _PARTS:
        return _PARTS[switch][0]
    return f"{kind}{'s' * switch.startswith(LOWERING)} ({what})"


def home(switch: str, stage: Stage | None) -> str:
    """A pattern for the `FILE:FUNCTION` names in what the switch turns off, else in the stage."""
    if switch in _PARTS:
        return _PARTS[switch][1]
    return _HOMES.get(switch.partition(":")[0] + ":", _HOMES[stage or Stage.DYNAMO])


def operator(switch: str) -> str | None:
    """The operator whose lowering or decomposition the switch turns off."""
    return switch.partition(":")[2] if switch.startswith((LOWERING, DECOMPOSITION)) else None


def advice(switch: str) -> str | None:
    """How a user does just what the switch does, if there is a way."""
    what = switch.partition(":")[2]
    if switch.startswith(SETTING):
        return f"torch.{what.replace('=', ' = ')}"
    return (
        f"compile without the option {what}" if switch.startswith(OPTION) else _ADVICE.get(switch)
    )


def snippets(switch: str) -> list[str]:
    """Lines of Python that may do what the switch does, if they run before anything is compiled."""
    what = switch.partition(":")[2]
    if not re.fullmatch(r"[\w.]+", what):
        return []
    if switch.startswith(PASS):
        config = "import torch._inductor.config; torch._inductor.config"
        return [f'{config}.disabled_passes = "{what}"', f"{config}.pattern_matcher = False"]
    lines = {LOWERING: [_FALL_BACK], DECOMPOSITION: [_UNDECOMPOSE, _FALL_BACK]}
    code = "; ".join(lines.get(switch.removesuffix(what), []))
    return [f"import torch._inductor.lowering; {code}".format(op=f"torch.ops.{what}")] * bool(code)
