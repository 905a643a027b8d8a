"""The rest of `torch.nn.functional`: norms, pooling, resampling, losses and dropout."""

from generators.builder import require
from generators.tensors.model import fixed, least
from generators.tensors.operators.products import keywords, per_axis
from generators.tensors.proposal import Proposal, hole
from generators.tensors.rules import EXACT, MOVES, Rules

norm = Rules("norms", portable=False, most=64)
_EPS = "{|, eps=0.5|, eps=0.1|, eps=2.0}"


def _affine(p: Proposal, shape: tuple[int, ...], *names: str) -> str:
    chosen = [name for name in names if p.chance(0.7)]
    if chosen == ["bias"] and p.scene.differentiated:  # CUDA's backward raises for a lone bias
        chosen = list(names)
    return "".join(f", {name}={p.new(shape)}" for name in chosen)


def _trailing(p: Proposal) -> tuple[int, ...]:
    return tuple(map(fixed, p.t.shape[-p.pick(1, 1, 1, 2) :]))


@norm.rule(4, ranks=(1, 5))
def layer_norm(p: Proposal) -> str:
    shape = _trailing(p)
    return f"F.layer_norm({{t}}, {shape}{_affine(p, shape, 'weight', 'bias')}{_EPS})"


@norm.rule(2, ranks=(1, 5))
def rms_norm(p: Proposal) -> str:
    shape = _trailing(p)
    return (
        f"F.rms_norm({{t}}, {shape}{_affine(p, shape, 'weight')}{{, eps=1e-6|, eps=0.5|, eps=2.0}})"
    )


@norm.rule(2.2, ranks=(2, 5))
def group_norm(p: Proposal) -> str:
    channels = fixed(p.t.shape[1])
    groups = p.pick(*(n for n in range(1, channels + 1) if channels % n == 0))
    return f"F.group_norm({{t}}, {groups}{_affine(p, (channels,), 'weight', 'bias')}{_EPS})"


def _statistics(p: Proposal, *, updated: bool) -> str:
    shape, dtype = (fixed(p.t.shape[1]),), p.t.dtype
    require(not (updated and p.scene.style.plain))
    mean = p.scene.argument(shape, dtype, grad=False, written=updated)
    variance = p.scene.argument(shape, dtype, domain="positive", grad=False, written=updated)
    return f"{mean}, {variance}"


@norm.rule(3.5, ranks=(2, 5))
def batch_norm(p: Proposal) -> str:
    training = p.chance(0.6)
    statistics = "None, None" if training and p.chance(0.2) else _statistics(p, updated=training)
    affine = _affine(p, (fixed(p.t.shape[1]),), "weight", "bias")
    mode = ", training=True{|, momentum=0.25|, momentum=0.75}" * training
    return f"F.batch_norm({{t}}, {statistics}{affine}{mode}{_EPS})"


@norm.rule(1, ranks=(3, 5))
def instance_norm(p: Proposal) -> str:
    statistics = f", {_statistics(p, updated=True)}" if p.chance(0.3) else ""
    affine = _affine(p, (fixed(p.t.shape[1]),), "weight", "bias")
    return f"F.instance_norm({{t}}{statistics}{affine}{_EPS})"


norm("normalize", "F.normalize({t}, {2|2|1|3}, {dim}{|, eps=4.0})", 1.2, ranks=(1, 5))
norm(
    "local-response-norm",
    "F.local_response_norm({t}, {2|3}, 0.5, {0.75|1}, {1|2})",
    0.3,
    ranks=(3, 4),
)
norm("cosine-similarity", "F.cosine_similarity({t}, {same}, {dim}{|, eps=3.0})", 0.7, ranks=(1, 5))
norm(
    "pairwise-distance",
    "F.pairwise_distance({t}, {same}, {2|1|3}, 0.25{keepdim})",
    0.3,
    ranks=(1, 3),
)
norm("renorm", "{t}.renorm({1|2}, {dim}, {2.2|5.3})", 0.2, ranks=(2, 4))
norm("cdist", "torch.cdist({t}, {same} + 0.25, {1|2})", 0.2, ranks=(2, 3))

spatial = Rules("pooling", portable=False, ranks=(3, 5), most=4096)


def _axes(p: Proposal) -> int:
    """How many of the last dimensions count as space. The batch may be left out."""
    return p.pick(*{3: (1, 2, 2), 4: (2, 2, 2, 2, 3), 5: (3,)}[p.t.rank])


def _window(p: Proposal, axes: int, *, dilated: bool) -> str:
    sizes = [least(size) for size in p.t.shape[-axes:]]
    kernel = tuple(
        min(k, n + 1) for k, n in zip(per_axis(p, axes, 2, 2, 3, 3, 4, 6), sizes, strict=True)
    )
    padding = tuple(
        min(n, k // 2) for n, k in zip(per_axis(p, axes, 0, 1, 1, 2), kernel, strict=True)
    )
    stride = per_axis(p, axes, 1, 2, 2, 3) if p.chance(0.75) else None
    dilation = per_axis(p, axes, 1, 1, 2) if dilated else 1
    named = keywords(
        stride=(stride, None),
        padding=(padding, 0),
        dilation=(dilation, 1),
        ceil_mode=(p.chance(0.45), False),
    )
    return f"{kernel}{named}"


@spatial.rule(4, arithmetic=EXACT)
def max_pool(p: Proposal) -> str:
    axes = _axes(p)
    return f"F.max_pool{axes}d({{t}}, {_window(p, axes, dilated=True)})"


@spatial.rule(1.2, arithmetic=EXACT, fragile=True, jumps=True)
def max_pool_indices(p: Proposal) -> str:
    axes = _axes(p)
    return f"F.max_pool{axes}d({{t}}, {_window(p, axes, dilated=True)}, return_indices=True)"


@spatial.rule(5)
def avg_pool(p: Proposal) -> str:
    axes = _axes(p)
    divisor = "{||, divisor_override={2|3|5}}" * (axes > 1)
    counted = "{|, count_include_pad=False}"
    return f"F.avg_pool{axes}d({{t}}, {_window(p, axes, dilated=False)}{counted}{divisor})"


def _output_size(p: Proposal, axes: int) -> tuple[int, ...]:
    return tuple(p.between(1, min(least(size) + 1, 7)) for size in p.t.shape[-axes:])


@spatial.rule(2.5)
def adaptive_avg_pool(p: Proposal) -> str:
    axes = _axes(p)
    return f"F.adaptive_avg_pool{axes}d({{t}}, {p.pick(1, *[_output_size(p, axes)] * 4)})"


@spatial.rule(1.3, arithmetic=EXACT, fragile=True)
def adaptive_max_pool(p: Proposal) -> str:
    axes = _axes(p)
    return f"F.adaptive_max_pool{axes}d({{t}}, {_output_size(p, axes)}{{|, return_indices=True}})"


@spatial.rule(0.25, arithmetic=EXACT, fragile=True, ranks=(4, 5))
def fractional_max_pool(p: Proposal) -> str:
    axes = p.t.rank - 2
    size = tuple(p.between(1, fixed(n) - 2) for n in p.t.shape[2:])
    draws = p.new((*p.t.shape[:2], axes), domain="({} / 17 + 0.501)", grad=False)
    return f"F.fractional_max_pool{axes}d({{t}}, 2, {size}, _random_samples={draws})"


spatial("lp-pool", "F.lp_pool2d({positive}, {2|3|1}, 2{|, 1}, ceil_mode={flag})", 0.3, ranks=(3, 4))
spatial(
    "max-unpool",
    "F.max_unpool2d(*F.max_pool2d({t}, 2, return_indices=True), 2)",
    0.3,
    arithmetic=EXACT,
    fragile=True,
    ranks=(3, 4),
)


def _new_size(p: Proposal, *, whole_ratio: bool) -> str:
    """With `whole_ratio`, no source position is a rounded number close to a whole one."""
    sizes = p.t.shape[2:]
    # A backward pass divides the other way round, which only a power of two leaves exact.
    if p.chance(0.5) or (whole_ratio and p.scene.differentiated):
        factors = (2, 2, 4, 0.5) if whole_ratio else (2, 2, 3, 1.5, 0.5, 0.75, 1.7)
        chosen = tuple(float(p.pick(*factors)) for _ in sizes)
        return f"scale_factor={chosen}" + p.pick("", "", ", recompute_scale_factor=True") * (
            not whole_ratio
        )
    if whole_ratio:
        return f"size={tuple(p.pick(1, 2, 4, 8, 16) for _ in sizes)}"
    return f"size={tuple(p.between(1, min(2 * least(size) + 1, 12)) for size in sizes)}"


@spatial.rule(2.2, arithmetic=MOVES)
def upsample_nearest(p: Proposal) -> str:
    size = _new_size(p, whole_ratio=True)
    return f'F.interpolate({{t}}, {size}, mode="{{nearest|nearest|nearest-exact}}")'


@spatial.rule(3)
def interpolate(p: Proposal) -> str:
    mode = p.pick(*{3: ["linear"], 4: ["bilinear"] * 3 + ["bicubic"], 5: ["trilinear"]}[p.t.rank])
    smoothed = ", antialias=True" * (p.t.rank == 4 and p.chance(0.1))
    size = _new_size(p, whole_ratio=False)
    return f'F.interpolate({{t}}, {size}, mode="{mode}", align_corners={{flag}}{smoothed})'


@spatial.rule(0.7, ranks=(4, 4))
def grid_sample(p: Proposal) -> str:
    grid = p.new((p.t.shape[0], 3, 2, 2), domain="({} * 0.3 + 0.013)", grad=False)
    modes = 'padding_mode="{zeros|border|reflection}", align_corners={flag}'
    return f"F.grid_sample({{t}}, {grid}, {modes})"


moved = spatial.but(arithmetic=MOVES, ranks=(4, 4))
moved("pixel-shuffle", "F.pixel_shuffle({t}{|.repeat(1, 4, 1, 1)[..., :3, :3]}, 2)", 0.6)
moved(
    "pixel-unshuffle",
    "F.pixel_unshuffle({t}{|[..., :2, :4]|[..., :4, :2]|.repeat(1, 1, 2, 2)}, 2)",
    0.4,
)
moved("channel-shuffle", "F.channel_shuffle({t}, {2|3})", 0.2)


@hole
def patches(p: Proposal) -> str:
    """The last arguments of `unfold` and `fold`."""
    named = keywords(
        dilation=(per_axis(p, 2, 1, 1, 2), 1),
        padding=(per_axis(p, 2, 0, 1), 0),
        stride=(per_axis(p, 2, 1, 2), 1),
    )
    return f"{per_axis(p, 2, 1, 2, 2, 3)}{named}"


moved("im2col", "F.unfold({t}, {patches})", 0.8)
moved("col2im", "F.fold(F.unfold({t}, {patches}), {t}.shape[2:], {patches})", 0.5, arithmetic=EXACT)

loss = Rules("losses", portable=False, ranks=(1, 4), most=16)


@hole
def reduction(p: Proposal) -> str:
    return p.fill('{||, reduction="sum"|, reduction="none"}')


@hole
def signs(p: Proposal) -> object:
    return p.new(p.t.shape, domain="({}.gt(0) * 2.0 - 1).to(torch." + p.t.dtype + ")", grad=False)


@hole
def probabilities(p: Proposal) -> object:
    return p.new(p.t.shape, domain="probability", grad=False)


loss("mse-loss", "F.mse_loss({t}, {same}{reduction})", 2)
loss("l1-loss", "F.l1_loss({t}, {same}{reduction})", 1)
loss(
    "smooth-l1-loss",
    "F.smooth_l1_loss({t}, {same}{reduction}{|, beta=2.0|, beta=0.75|, beta=3.0})",
    1.5,
)
loss(
    "huber-loss", "F.huber_loss({t}, {same}{reduction}{|, delta=2.0|, delta=0.5|, delta=3.0})", 1.5
)
loss("soft-margin-loss", "F.soft_margin_loss({t}, {signs}{reduction})", 0.4)
loss("hinge-loss", "F.hinge_embedding_loss({t}, {signs}, {1.25|2.25}{reduction})", 0.3)
loss("ranking-loss", "F.margin_ranking_loss({t}, {same}, {signs}, {0.25|1.25}{reduction})", 0.3)
loss("poisson-loss", "F.poisson_nll_loss({unit}, {probabilities}, full={flag}{reduction})", 0.2)
loss(
    "triplet-loss",
    "F.triplet_margin_loss({t}, {same}, {t}.flip(0) + 1, 2.3, swap={flag}{reduction})",
    0.2,
)
loss(
    "kl-div",
    'F.kl_div({t}.log_softmax(-1), {probabilities}, reduction="{batchmean|sum|none}", log_target={flag})',  # noqa: E501
    0.8,
)


def _weight(p: Proposal, name: str, shape: tuple[object, ...], share: float = 0.5) -> str:
    return f", {name}={p.new(shape, domain='positive', grad=False)}" if p.chance(share) else ""  # type: ignore[arg-type]


@loss.rule(1)
def binary_cross_entropy(p: Proposal) -> str:
    weight = _weight(p, "weight", p.t.shape[-1:])
    return f"F.binary_cross_entropy({{unit}} / 2 + 0.5, {{probabilities}}{weight}{{reduction}})"


@loss.rule(1.8)
def binary_cross_entropy_with_logits(p: Proposal) -> str:
    weights = _weight(p, "weight", p.t.shape[-1:]) + _weight(p, "pos_weight", p.t.shape[-1:])
    return f"F.binary_cross_entropy_with_logits({{t}}, {{probabilities}}{weights}{{reduction}})"


def _classes(p: Proposal) -> str:
    classes = p.t.shape[1]
    target = p.indices((p.t.shape[0], *p.t.shape[2:]), classes)
    ignored = f", ignore_index={p.between(0, min(least(classes) - 1, 2))}" * p.chance(0.55)
    return f"{target}{_weight(p, 'weight', (classes,))}{ignored}{{reduction}}"


@loss.rule(4, ranks=(2, 4))
def cross_entropy(p: Proposal) -> str:
    target = "{probabilities}{reduction}" if p.chance(0.15) else _classes(p)
    return f"F.cross_entropy({{t}}, {target}{{|, label_smoothing={{0.25|0.1}}}})"


@loss.rule(2.2, ranks=(2, 4))
def nll_loss(p: Proposal) -> str:
    return f"F.nll_loss({{t}}, {_classes(p)})"


@loss.rule(0.3, ranks=(2, 2))
def multi_margin_loss(p: Proposal) -> str:
    target = p.indices(p.t.shape[:1], p.t.shape[1])
    return f"F.multi_margin_loss({{t}}, {target}, {{1|2}}, {{1.25|0.75}}{{reduction}})"


# The oracle gives both sides the same random numbers. What they are is not known here.
random = Rules("random", final=True, jumps=True, ranks=(1, 5), portable=False)
random("dropout", "F.dropout({t}, {0.5|0.25|0.75|0.1}){| * {u}| + {u}|.tanh()}", 3)
random("dropout-of-channels", "F.{dropout1d|alpha_dropout}({t}, 0.25, True)", 0.3, ranks=(2, 3))
random(
    "recomputed-dropout",
    "checkpoint(lambda v: {F.dropout(v, 0.5)|v * torch.rand_like(v)}{.tanh()| * v}, {t},"
    " use_reentrant=False){| * F.dropout({t}, 0.25)}",
    1,
    grad=True,
    recomputes=True,
)
random("noise", "{t} {+|*} torch.{rand_like|randn_like}({t})", 1)
random("random-tensor", "torch.{rand|randn}({t}.shape, {like}) + {t}", 0.5)
random("random-integers", "torch.randint({0|-3}, {5|9}, {t}.shape, device={t}.device) + {t}", 0.4)
random("bernoulli", "torch.bernoulli({unit}.detach() / 2 + 0.5)", 0.3)
random("shuffled", "{t}[torch.randperm(len({t}), device={t}.device){|[:2]}]", 0.3)
loss("dropout-off", "F.dropout({t}, {0.5, training=False|0.0|1.0}) + {u}", 0.7, arithmetic=EXACT)
