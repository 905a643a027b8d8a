"""Shapes of code that Inductor's passes rewrite, each as the pass wants it or with a detail off.

An alternative that repeats is the usual form. The others are near misses, which a pass must
either leave alone or get right.
"""

from generators.builder import require
from generators.tensors.model import RESULT, Size, fixed, least
from generators.tensors.operators.products import FIRST_KEY_SEEN, width
from generators.tensors.operators.shapes import sections
from generators.tensors.proposal import Proposal
from generators.tensors.rules import EXACT, ROUNDS, Rules

rewrite = Rules("rewrites", arithmetic=EXACT, ranks=(1, 5))
rounded = rewrite.but(arithmetic=ROUNDS, portable=False, most=8)

_SPLIT_CAT = (
    *("normalization_pass", "remove_split_with_size_one_pass", "merge_getitem_cat_pass"),
    *("merge_splits_pass", "mutate_cat_pass", "split_cat_pass", "unbind_stack_pass"),
    *("split_cat_to_slices_pass", "unbind_cat_to_view_pass"),
    *("split_stack_to_cats_pass", "unbind_stack_to_slices_pass"),
    "move_reshape_out_of_split_stack_pass",
)
_SPLIT_CAT_LATER = (
    *("normalization_aten_pass", "unbind_stack_aten_pass", "split_cat_aten_pass"),
    *("select_cat_aten_pass", "move_view_after_cat_aten_pass"),
)
_BATCHED = {
    "F.linear({0}, {1}, {2})": ("batch_linear", "batch_linear_lhs"),
    "F.layer_norm({0}, ({3},), {1}[0], {2})": ("batch_layernorm",),
    "torch.tanh({0} + {2})": ("batch_tanh",),
    "F.relu({0} + {2})": ("batch_relu",),
}
"""Calls on an operand, a square weight, a bias and their size, with the passes that batch them."""


def _switch_on(p: Proposal, stage: str, passes: tuple[str, ...], share: float) -> None:
    """Ask for some passes that are off by default."""
    if p.chance(share):
        chosen = [name for name in passes if name.startswith("normal") or p.chance(0.7)] or passes
        listed = ", ".join(f'"{name}": {{}}' for name in chosen)
        p.options[f"option.{stage}-grad-fusions"] = f'"{stage}_grad_fusion_options": {{{listed}}}'


def _masked(p: Proposal, dtype: str, batch: Size, length: Size) -> str:
    """`scores` under one of the usual kinds of attention mask."""
    kind = p.pick("added", "added", "filled", "selected")
    lowest = "scores.new_full((), {-math.inf|-math.inf|-math.inf|-2.0})"
    if kind == "added":
        shape = p.pick((length, length), (batch, 1, 1, length), (batch, 1, length, length))
        return f"(scores {{+|+|+|+|-}} {p.new(shape, dtype, '({} / 2)', grad=False)})"
    if kind == "filled":
        seen = p.new((batch, length), dtype, FIRST_KEY_SEEN, grad=False)
        hidden = f"({seen} == 0).view(len({seen}), 1, 1, -1).expand_as(scores)"
        return f"scores.masked_fill({hidden}, {lowest})"
    return f"torch.where({p.new((length, length), 'bool', FIRST_KEY_SEEN)}, scores, {lowest})"


@rounded.rule(6, ranks=(4, 4), most=4)
def attention(p: Proposal) -> str:
    """On a GPU, Inductor rewrites it in float32 only where TF32 is allowed."""
    dtype = p.pick("float64", "float64", "float16", "float16", "bfloat16", p.t.dtype)
    q = "({t} / 2)" + f".to(torch.{dtype})" * (dtype != p.t.dtype)
    k, v = (str(p.new(p.t.shape, dtype, domain)) for domain in ("({} / 4)", ""))
    heads_second = p.chance(0.6)
    length = p.t.shape[1 if heads_second else 2]
    if heads_second:
        q, k, v = (f"{name}.permute(0, 2, 1, 3)" for name in (q, k, v))
    keys = k + p.pick(*[".transpose(-2, -1)"] * 6, "")
    scale = p.pick("2.0", "4.0", "3.0", "math.sqrt({t}.size(-1))", "-2.0")
    scores = p.pick(
        *[f"{q} @ {keys} / {scale}"] * 5,
        *[f"{q} @ {keys} * {{0.25|0.5|2.0}}"] * 2,
        f"({q} / {scale}) @ {keys}",
        f"{q} @ {keys} / {v}.new_full((), {scale})",
        f"{q} @ {keys}",
        f"{q} @ {keys} / {p.new((length,), dtype, 'positive', grad=False)}",
    )
    masked = _masked(p, dtype, p.t.shape[0], length) if p.chance(0.5) else "scores"
    widened = p.pick("", "", ".float()") * (dtype != "float64")
    weights = f"{masked}{widened}.softmax({{-1|-1|-1|-1|-1|-1|-2}}).type_as(scores)"
    weights = p.pick(weights, weights, f"F.dropout({weights}, 0.0)")
    also = ", weights" * p.chance(0.1)
    return f"scores = {scores}\nweights = {weights}\n{RESULT} = weights @ {v}{also}"


rounded(
    "batched-attention",
    "torch.bmm(torch.bmm({t}, {same}.transpose(1, 2)){||.mul(0.5)}.softmax({-1|-1|-1|1}), {t} + 1)",
    1,
    ranks=(3, 3),
    most=4,
)
rounded(
    "scaled-softmax",
    "({t} {*|/} {2.0|-2.0|0.5|-0.25|{divisor}}).{softmax|softmax|log_softmax}({dim})",
    2.5,
    most=4,
)
rounded(
    "written-out-softmax",
    f"shifted = ({{t}} - {{t}}.amax({{dim}}, keepdim=True)).exp()\n"
    f"{RESULT} = shifted / shifted.sum({{{{dim}}|{{dim}}|{{other_dim}}}}, keepdim=True)",
    1,
)
rounded("written-out-norm", "{t} * ({t}.square().mean({dim}, True) + {0.5|1e-3}).rsqrt() * {u}", 1)
rounded("reciprocal-root", "{{1|1|2} / {positive}.sqrt()|{positive}.sqrt().reciprocal()}", 0.8)
rounded("std-and-var", "{t}.std({dim}{|, correction=0}), {t}.var({{dim}|{dim}|0})", 0.7)
rounded("gated", "{F.silu({t})|{t}.sigmoid()|F.gelu({t})} * {u}", 0.7)
rewrite(
    "rotary",
    "torch.cat([-{t}[..., {t}.shape[-1] // 2 :], {t}[..., : {t}.shape[-1] // 2]], -1) * {u} + {t}",
    0.7,
)


@rewrite.rule(4.5, ranks=(2, 3), portable=False)
def product_plus(p: Proposal) -> str:
    """A sum that may become `addmm`, depending on its other term."""
    n, rows = width(p), p.t.shape[-2]
    product = f"{{t}} @ {p.operand((p.t.shape[-1], n))}"
    dtype = p.scene.any_dtype("f") if p.chance(0.12) else ""
    term = p.operand(p.pick((n,), (n,), (rows, n), (rows, 1), (), (2, *p.t.shape[:-1], n)), dtype)
    second = f"{{same}} @ {p.operand((p.t.shape[-1], n))}"
    return p.pick(
        *[f"{product} + {term}", f"{term} + {product}"] * 2,
        f"{term} - {product}",
        f"torch.{{add|sub}}({{{term}, {product}|{product}, {term}}}, alpha={{2|-1}})",
        f"({product} + {term}).relu()",
        f"{product} + {{number}}",
        f"{product} {{+|+|-}} {second}",
        f"{product} + {second}",
    )


@rewrite.rule(1.2, ranks=(2, 2), portable=False)
def thin_product(p: Proposal) -> str:
    """Products with a size of 1, which are decomposed or handed to another operator."""
    right = p.operand((p.t.shape[1], p.pick(1, 3)))
    return p.pick(
        f"torch.bmm({{t}}[None], {right}[None])",
        f"{{t}}[:1] @ {right}",
        f"{{t}}[:, :1] @ {right}[:1]",
        "torch.bmm({t}[:, None], {same}[:, :, None])",
    )


@rewrite.rule(1.2, ranks=(2, 3), portable=False)
def padded_product(p: Proposal) -> str:
    left, right = p.pick(0, 0, 1), p.pick(1, 2, 3, -1)
    weight = p.new((width(p), fixed(p.t.shape[-1]) + left + right))
    return f"F.linear(F.pad({{t}} * 2, ({left}, {right}, 0, 0){{||, value=1.5}}), {weight})"


@rewrite.rule(1, ranks=(3, 3), portable=False)
def permuted_product(p: Proposal) -> str:
    if p.chance(0.6):
        p.options["option.permute-fusion"] = '"permute_fusion": True'
    order = "{0, 2, 1|0, 2, 1|1, 0, 2}"
    weight, bias = p.new((3, p.t.shape[2])), p.new((3,))
    return p.pick(
        f"F.linear({{t}}, {weight}, {bias}).permute({order})",
        f"F.linear({{t}}.permute({order}), {p.new((3, p.t.shape[1]))}, {bias})",
        f"torch.matmul({{t}}.permute({order}), {{same}})",
    )


@rounded.rule(1, ranks=(3, 4))
def pointwise_convolution(p: Proposal) -> str:
    """A kernel of one element, which an option turns into a matrix product."""
    if p.chance(0.8):
        p.options["option.conv-as-product"] = '"conv_1x1_as_mm": True'
    axes, filters = p.t.rank - 2, width(p)
    weight = p.new((filters, fixed(p.t.shape[1]), *[1] * axes), domain="({} / 2)")
    bias = f", {p.new((filters,))}" if p.chance(0.6) else ""
    return f"F.conv{axes}d({{t}}, {weight}{bias}{{||||||, stride=2|, padding=1}})"


@rounded.rule(1, ranks=(2, 2))
def side_by_side(p: Proposal) -> str:
    """Like operators on like operands, which can run as one batch."""
    n = fixed(p.t.shape[1])
    form = p.scene.weighted({form: 3 if "{1}" in form else 1 for form in _BATCHED})
    _switch_on(p, "pre", _BATCHED[form], 0.7)
    operands = [p.pick("{t}", "{t}", "{same}") for _ in range(5)]
    calls = [form.format(t, p.new((n, n)), p.new((n,)), n) for t in operands]
    return f"torch.stack([{', '.join(calls)}])"


@rewrite.rule(6, kinds="fi")
def split_and_join(p: Proposal) -> str:
    _switch_on(p, "pre", _SPLIT_CAT, 0.35)
    _switch_on(p, "post", _SPLIT_CAT_LATER, 0.15)
    n = fixed(p.size)
    require(n <= 64)  # some forms make a node of each slice
    sizes = sections(p, n, p.pick(2, 3, 3, 4))
    step = p.pick(*(k for k in (1, 2, 3, 4) if n % k == 0 and n // k <= 6))
    source = p.pick("{t}", "({t} * 2)")
    split = p.pick(
        *[f"torch.split({source}, {sizes}, {{dim}})"] * 3,
        *[f"{source}.split({step}, {{dim}})"] * 2,
        f"{source}.unbind({{dim}})" if n <= 6 else f"{source}.chunk(2, {{dim}})",
    )
    parts = p.pick(
        *["parts"] * 2,
        "parts[::-1]",
        "parts[1:]",
        "parts[:-1]",
        "[parts[1], parts[0], *parts[2:]]",
        "[*parts, parts[0]]",
        "[parts[0] * 2, *parts[1:]]",
        "[part.relu() for part in parts]",
        "[part.squeeze({dim}) for part in parts]",
        "[*parts[0].split(1, {dim}), *parts[1:]]",
        "[piece for part in parts for piece in torch.split(part, 1, {dim})]",
        "[part.reshape(part.shape[0], -1) for part in parts]",
        "[part.clamp(max=1).detach() for part in parts]",
    )
    joined = f"torch.{{cat|cat|cat|stack}}({parts}, {{{{dim}}|{{dim}}|{{dim}}|0|-1}})"
    return f"parts = {split}\n{RESULT} = {joined}{{| + 1| + 1|, parts[0] + 1}}"


@rewrite.rule(2.5, kinds="fi")
def join_and_split(p: Proposal) -> str:
    n, extra = fixed(p.size), p.between(1, 4)
    other = p.operand(p.resized(extra))
    sizes = p.pick([n, extra], [n, extra], [extra, n], [n + extra - 1, 1], [1, n - 1, extra])
    joined = f"torch.cat([{{t}}, {other}], {{dim}})"
    return f"[part * 2 for part in {joined}.split({sizes}, {{dim}})]"


@rewrite.rule(2, kinds="fi", ranks=(2, 4))
def join_slice_join(p: Proposal) -> str:
    n = least(p.t.shape[1])
    span = p.pick(f":{p.between(1, n)}", f":{p.between(1, n)}", f":{n + 1}", "1:2", ":-1", ":4:2")
    joined = "torch.cat([{t}, {same}], 1)"
    return f"joined = {joined}\n{RESULT} = torch.cat([joined, joined[:, {span}]], 1)"


rewrite("join-then-pointwise", "torch.cat([{t}, {same}], {dim}){|.view(-1)}.relu()", 0.6)
rewrite(
    "nearly-no-op",
    "({{t} + 0|0 + {t}|{t} - 0|0 - {t}|{t} * 1|{t} * 1.0|{t} / 1|{t} ** 1|{t} * -1|{t} + 0.0"
    "|torch.add({t}, 0, alpha=2)}) {+|*} {u}",
    2,
    kinds="fi",
)
rewrite(
    "with-constant",
    "({{t} {+|-|*|/} CONSTANT|CONSTANT {+|-|*} {t}}) + 1".replace(
        "CONSTANT",
        "torch.{ones|zeros}({{t}.shape|{t}.shape|(2, *{t}.shape)|()}, "
        "{{like}|{like}|dtype=torch.float64, device={t}.device})",
    ),
    3,
    kinds="fi",
)
rewrite(
    "folded-constant",
    "{t} + (torch.full({t}.shape, {number}, {like}) {* 2 + 1|- 3|* 0.5|> 0}){|.sum({dim}, True)|.flip(0)}",  # noqa: E501
    1.5,
    kinds="fi",
)
rewrite(
    "nearly-whole",
    "{{t}[{before}{0:|:{size}|1:|:-1|::2|0:2**62}]|{t}.repeat({1|1, 1|1, 2|1, 1, 1})"
    "|F.pad({t}, {(0, 0)|(1, -1)|(-1, 1)|(0, 0, 1, -1)})|{t}.slice_scatter({same}, {dim})"
    "|{t}.roll({size}, {dim})|{t}.expand(1, *{t}.shape)|torch.cat([{t}, {t}[:0]])} * 2",
    3,
    kinds="fi",
)
rewrite(
    "unchanged-beside-its-source",
    f"kept = {{{{t}} * 2|{{t}} + {{u}}|{{t}}}}\n{RESULT} = kept, "
    "{kept.clone()|kept.repeat([1] * kept.dim())|F.pad(kept, (0, 0))|torch.cat([kept])|kept ** 1"
    "|kept.to(kept.dtype, copy=True)|kept.flip(0).flip(0)|kept[:].clone()|kept[None].clone()}",
    2,
    kinds="fi",
)
rewrite(
    "cumsum-of-constant",
    "torch.full({{t}.shape|(2, 5)|(1, 4)}, {{number}|1|True|2.5}, "
    "{{like}|device={t}.device|dtype=torch.int32, device={t}.device}).cumsum({-1|0|{dim}})",
    1.5,
    kinds="fi",
)
rewrite("converted-twice", "{t}.to({floats}).to(torch.{float32|float64|float16}) * 2", 1.2)
rewrite(
    "converted-there-and-back",
    "({t} * {1.5|0.75}).to(torch.{int32|int64|bool|float64}).to({t}.dtype) * 2",
    1.5,
    jumps=True,
)


@rewrite.rule(1.5, ranks=(2, 5))
def permuted_twice(p: Proposal) -> str:
    order, other = (p.scene.random.sample(range(p.t.rank), p.t.rank) for _ in range(2))
    inverse = [order.index(dim) for dim in range(p.t.rank)]
    return f"{{t}}.permute({order}).permute({p.pick(inverse, inverse, order, other)}) + 1"


rewrite(
    "transposed-twice",
    "{t}.transpose({dim}, {other_dim}).transpose({0|{dim}}, {-1|{other_dim}}) + 1",
    1,
    ranks=(2, 5),
)
rewrite("reshaped-twice", "({t} + 1).reshape(-1).view({{t}.shape|{t}.shape[::-1]}) * 2", 1.2)
rewrite(
    "scatter-on-constant",
    "torch.full({t}.shape, {number}, {like}).scatter({dim}, {spread}.narrow({dim}, 0, 1), {5|-4})"
    " {+|*} {t}",
    1.2,
)
rewrite(
    "many-readers",
    f"shared = {{t}} * {{u}} + 1\n"
    f"{RESULT} = shared.sum({{dim}}), shared.flip({{dim}}) - shared, shared.amax({{dims}})",
    1.2,
)


@rewrite.rule(2, kinds="fi")
def update_and_read_old(p: Proposal) -> str:
    """An update that may be done in place only if nothing reads the old values afterwards."""
    updated = p.about(p.t).fill(
        "{index_put({put_arguments})|index_add({dim}, {index}, {rows})"
        "|scatter({dim}, {spread}, {number})|select_scatter({same}.select({dim}, 0), {dim}, -1)}"
    )
    old = "{old|old.flip(0)|old[:1]|1}"
    return f"old = {{{{t}} + 1|{{t}}|{{t}}.clone()}}\n{RESULT} = old.{updated} - {old} * 2"


@rounded.rule(1.5, ranks=(2, 4))
def folded_into_weights(p: Proposal) -> str:
    """A layer and what follows it, which freezing or evaluation mode folds into its weights."""
    require(p.t.rank != 3)
    if p.t.rank == 2:
        layer, constant = p.layer("nn.Linear({features}, 4)"), "4"
    else:
        layer, constant = p.layer("nn.Conv2d({channels}, 4, {convolution})"), "4, 1, 1"
    if p.chance(0.5):
        p.options["option.conv-bn-eval"] = '"efficient_conv_bn_eval_fx_passes": True'
        norm = p.layer(f"nn.BatchNorm{p.t.rank // 2}d(4{{|, eps=0.5}})", training=p.chance(0.2))
        return f"{norm}({layer}({{t}}))"
    other = f"torch.arange(1, 5, {{like}}).view({constant})"
    return f"{layer}({{t}}) {{+|-|*|/}} {{{other}|{{number}}}}"


rewrite("added-quotient", "{t} + {u} / {divisor} * {number}", 0.7, arithmetic=ROUNDS)
rewrite(
    "partial-and-whole", "{t}.{amax({dim}, True) + {t}.{max|max|min}()|amin({dim}) - {t}.min()}", 1
)
rewrite(
    "shuffled-rows",
    "{{t}[torch.randperm(len({t}), device={t}.device){|[:2]}]"
    "|{t}.index_add(0, torch.randperm(len({t}), device={t}.device)[:2], {same}[:2])}",
    0.4,
    final=True,
    jumps=True,
)


@rewrite.rule(1, ranks=(3, 3), portable=False)
def batched_product_plus(p: Proposal) -> str:
    n, (batch, rows, inner) = width(p), p.t.shape
    bias, right = p.operand(p.pick((n,), (batch, rows, n))), p.operand((batch, inner, n))
    return f"torch.baddbmm({bias}, {{t}}, {right}{{|{{factors}}}}).{{relu()|neg()}}"


@rewrite.rule(1, ranks=(2, 2), portable=False)
def projections(p: Proposal) -> str:
    """Layers on one input, which freezing joins."""
    constructor = p.fill("nn.Linear({features}, 4{|, bias=False})")
    return ", ".join(f"{p.layer(constructor)}({{t}})" for _ in range(p.pick(2, 3, 3)))
