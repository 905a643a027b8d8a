"""The arguments of `compile`, and the settings around it. Each is a feature, and can be muted."""

import re

from generators.builder import Builder
from generators.families import routes
from generators.families.gpu.cuda_graphs import replay_options
from generators.families.graphs.surroundings import maybe_in_thread, surround
from generators.inductor_options import Device, Has, usable_options
from generators.model import Place


def of_compile(b: Builder) -> tuple[str, ...]:
    """The keyword arguments, as source."""
    if b.frame.exports:
        return routes.of_export(b)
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
    is_partitioned = b.has("backward") and b.frame.backend != "eager"
    if is_partitioned and b.has("deep graph") and b.maybe("option.memory-budget", 0.15):
        budget = b.pick(0.0, 0.2, 0.5, 0.8)
        b.emit(Place.SETUP, f"torch._functorch.config.activation_memory_budget = {budget}")
    if b.has("deep graph") and _needs_no_autograd(b) and b.maybe("option.inference-mode", 0.12):
        for call in range(b.frame.calls):
            b.change(call, "torch.inference_mode()", place=Place.AROUND)
    if b.has("deep graph"):
        surround(b)
    if b.frame.backend == "inductor":
        keywords += _of_inductor(b)
    if not any("reduce-overhead" in keyword for keyword in keywords):  # those belong to a thread
        maybe_in_thread(b)
    return tuple(keywords)


def _needs_no_autograd(b: Builder) -> bool:
    """Some need no gradients, and still what inference tensors lack: a version counter."""
    code = "\n".join(step.code for step in b.draft.steps)
    counted = r"torch\.(func|nested)\.|enable_grad|__torch_dispatch__|distribute_tensor|forward_ad"
    return not b.has("grad") and not re.search(counted, code)


def _of_inductor(b: Builder) -> list[str]:
    """A mode or some options: `compile` takes only one of the two."""
    device, has = b.frame.device, b.draft.contents
    if b.has("replayed"):
        return [replay_options(b)]
    unfit = {"grad", "aliases", "layers change", "streams"}
    replayable = b.frame.gpu and not (b.draft.traits & unfit or b.draft.gpu_memory)
    if replayable and b.maybe("option.cuda-graphs", 0.05):
        return ['mode="reduce-overhead"']
    if not b.has("deep graph"):
        return _listed([code for feature, code in b.draft.options.items() if b.use(feature)])
    if b.has("grad"):  # in another statement, perhaps
        has &= ~Has.NO_GRADIENTS
    usable = usable_options(device, has)
    if "max-autotune" in usable and b.maybe("option.max-autotune-mode", 0.025):
        return ['mode="max-autotune-no-cudagraphs"']
    chosen: dict[str, object] = {}
    for name, option in usable.items():
        agrees = all(chosen.get(key, value) == value for key, value in option.settings.items())
        share = option.share * (
            5 if option.lowers_a_threshold and b.has("for the scheduler") else 1
        )
        if agrees and b.maybe(f"option.{name}", share):
            chosen |= option.settings
    of_lines = dict(b.draft.options)
    constant = b.has("layers") and not b.draft.traits & {"grad", "layers change"}
    if constant and b.maybe("option.freezing", 0.25):
        # A setting, since Dynamo has to know of it before it meets the weights.
        b.emit(Place.SETUP, "torch._inductor.config.freezing = True")
        for call in range(b.frame.calls):
            b.change(call, "torch.no_grad()", place=Place.AROUND)
        of_lines.pop("option.conv-bn-eval", None)  # freezing switches that pass off
    if device is Device.CPU:
        of_lines.pop("option.permute-fusion", None)
    listed = [f"{name!r}: {value!r}".replace("'", '"') for name, value in chosen.items()]
    listed += [code for feature, code in of_lines.items() if b.use(feature)]
    return _listed(listed)


def _listed(entries: list[str]) -> list[str]:
    return [f"options={{{', '.join(entries)}}}"] if entries else []
