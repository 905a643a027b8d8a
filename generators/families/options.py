"""The arguments of `compile`, and the settings around it. Each is a feature, and can be muted."""

import re

from generators.builder import Builder
from generators.families.graphs.surroundings import surround
from generators.kinship import count_as
from generators.model import Place

# Each has its share of the programs with a tensor graph. All exist in torch 2.9 to 2.16.
OPTIONS: dict[str, tuple[float, dict[str, object]]] = {
    "block-pointers": (0.03, {"triton.use_block_ptr": True}),
    "nd-tiling": (0.025, {"triton.prefer_nd_tiling": True}),
    "tiled-reductions": (0.015, {"triton.tile_reductions": True, "triton.prefer_nd_tiling": True}),
    "combo-kernels": (0.03, {"combo_kernels": True}),
    "looped-reductions": (0.04, {"triton.persistent_reductions": False}),
    "no-unrolling": (0.03, {"unroll_reductions_threshold": 1}),
    "no-split-reductions": (0.005, {"split_reductions": False}),
    "aggressive-fusion": (0.015, {"aggressive_fusion": True}),
    "small-fusions": (0.01, {"max_fusion_size": 3}),
    "no-epilogues": (0.005, {"epilogue_fusion": False}),
    "memory-planning": (0.015, {"memory_planning": True}),
    "no-buffer-reuse": (0.005, {"allow_buffer_reuse": False, "inplace_buffers": False}),
    "padded-strides": (0.02, {"padding_stride_threshold": 4}),
    "channels-last-convolutions": (0.015, {"force_layout_optimization": True}),
    "pointwise-cat": (0.01, {"force_pointwise_cat": True}),
    "conv-as-product": (0.01, {"conv_1x1_as_mm": True}),
    "emulated-casts": (0.02, {"emulate_precision_casts": True}),
    "no-online-softmax": (0.005, {"online_softmax": False}),
    "tuned-pointwise": (0.01, {"max_autotune_pointwise": True}),
}
# The emulator skips these, so there they are drawn for a twentieth as many programs.
_OPTIONS_OF_A_GPU: dict[str, tuple[float, dict[str, object]]] = {
    "max-autotune": (0.02, {"max_autotune": True}),
    "triton-templates": (
        0.015,
        {"max_autotune": True, "max_autotune_gemm_backends": "TRITON,ATEN"}
        | {"max_autotune_conv_backends": "TRITON"},
    ),
    "coordinate-descent": (0.01, {"coordinate_descent_tuning": True}),
    "cpp-wrapper": (0.01, {"cpp_wrapper": True}),
    "cooperative-reductions": (0.02, {"triton.cooperative_reductions": True}),
    "multi-kernel": (0.015, {"triton.multi_kernel": 1}),
    "padded-products": (0.025, {"force_shape_pad": True}),
}


def of_compile(b: Builder) -> tuple[str, ...]:
    """The keyword arguments, as source."""
    keywords = [f'backend="{b.frame.backend}"']
    # One refusal under `fullgraph` hides all else, and a long program has more to hide.
    long = b.has("deep graph") or len({number for number, _ in b.drawn}) > 4
    if not b.has("breaks") and b.maybe("option.fullgraph", 0.25 if long else 0.6):
        keywords.append("fullgraph=True")
    shapes = {"automatic": [], "dynamic": ["dynamic=True"], "static": ["dynamic=False"]}
    # Where sizes vary, that is one compile instead of two.
    if b.draft.traits & {"sizes vary", "symbolic"} and b.maybe("option.dynamic", 0.6):
        keywords += shapes["dynamic"]
    elif not b.has("deep graph"):
        keywords += b.variant("option", shapes, 0.25)
    if b.has("backward") and b.has("deep graph") and b.maybe("option.memory-budget", 0.15):
        budget = b.pick(0.0, 0.2, 0.5, 0.8)
        b.emit(Place.SETUP, f"torch._functorch.config.activation_memory_budget = {budget}")
    if b.has("deep graph") and _needs_no_autograd(b) and b.maybe("option.inference-mode", 0.12):
        for call in range(b.frame.calls):
            b.change(call, "torch.inference_mode()", place=Place.AROUND)
    if b.has("deep graph"):
        surround(b)
    if b.frame.backend == "inductor":
        keywords += _of_inductor(b)
    return tuple(keywords)


def _needs_no_autograd(b: Builder) -> bool:
    """Some need no gradients, and still what inference tensors lack: a version counter."""
    code = "\n".join(step.code for step in b.draft.steps)
    counted = r"torch\.(func|nested)\.|enable_grad|__torch_dispatch__"
    return not b.has("grad") and not re.search(counted, code)


def _of_inductor(b: Builder) -> list[str]:
    """A mode or some options: `compile` takes only one of the two."""
    replayable = b.frame.gpu and not b.draft.traits & {"grad", "aliases", "layers change"}
    if replayable and b.maybe("option.cuda-graphs", 0.05):
        return ['mode="reduce-overhead"']
    if not b.has("deep graph"):
        return []
    on_device = 1 if b.frame.gpu else 0.05
    if b.maybe("option.max-autotune-mode", 0.01 * on_device):
        return ['mode="max-autotune-no-cudagraphs"']
    chosen: dict[str, object] = {}
    for options, scale in ((OPTIONS, 1), (_OPTIONS_OF_A_GPU, on_device)):
        for name, (share, settings) in options.items():
            if b.maybe(f"option.{name}", share * scale):
                chosen |= settings
    constant = b.has("layers") and not b.draft.traits & {"grad", "layers change"}
    if constant and b.maybe("option.freezing", 0.25):
        # A setting, since Dynamo has to know of it before it meets the weights.
        b.emit(Place.SETUP, "torch._inductor.config.freezing = True")
        for call in range(b.frame.calls):
            b.change(call, "torch.no_grad()", place=Place.AROUND)
    listed = [f"{name!r}: {value!r}".replace("'", '"') for name, value in chosen.items()]
    listed += b.draft.options
    return [f"options={{{', '.join(listed)}}}"] if listed else []


count_as("option.max-autotune", "option.max-autotune-mode", "option.triton-templates")
count_as("option.nd-tiling", "option.tiled-reductions")
