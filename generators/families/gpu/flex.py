"""Flex attention, forward and backward: its operands, block mask, options and results."""

import re
from dataclasses import dataclass

from generators.builder import Builder
from generators.families.gpu import company
from generators.families.gpu.flex_mods import Problem, mask_mod, score_mod
from generators.families.graphs.backward import backward_pass
from generators.features import statement
from generators.inductor_options import Device
from generators.layouts import layouts
from generators.model import Place
from generators.values import Range

_BLOCK = 128
"""The size of a mask's blocks by default. A shorter query goes to the kernel for decoding."""
_MOST_ROWS = 800
"""With more, a program has fewer heads: measuring its rounding would take a minute."""
_HEADS_LAST = ".transpose(1, 2).contiguous().transpose(1, 2)"


@dataclass(frozen=True)
class Sizes:
    """Those that may change, on one call."""

    batch: int
    queries: int
    keys: int


@statement("flex", 0)
def attention(b: Builder) -> None:
    b.note("flex")
    sizes = _sizes(b)
    dtype = b.variant("flex-dtype", {n: n for n in ("float16", "float32", "bfloat16")}, 0.5)
    shared = b.variant("kv-heads", {"one": 1, "two": 2}, 0.5)
    group = b.variant("grouped", {"no": 1, "two": 2, "three": 3, "four": 4}, 0.4)
    if sizes[-1].batch * shared * group * sizes[-1].queries > _MOST_ROWS:
        shared, group = 1, min(group, 2)
    p = Problem(
        max(s.batch for s in sizes),
        shared * group,
        max(s.queries for s in sizes),
        max(s.keys for s in sizes),
        dtype,
        b.name("q"),
        trains=not _only_infers(b) and b.maybe("flex.backward", 0.4),
    )
    masked = b.maybe("flex.block-mask", 0.65)
    one_cache = masked and p.batch > 1 and b.maybe("flex.keys-shared-by-batch", 0.15)
    arguments = _operands(b, p, sizes, shared, one_cache)
    if b.maybe("flex.score-mod", 0.65):
        arguments.append(score_mod(b, p))
    options = _kernel_options(b, p, sizes)
    if masked:
        arguments.append(f"block_mask={_block_mask(b, p, sizes, options, one_cache)}")
    if b.maybe("flex.scale", 0.2):
        arguments.append(f"scale={b.pick(0.125, 0.3, -0.25)}")
    arguments += ["enable_gqa=True"] * (group > 1)
    arguments += [f"kernel_options={options}".replace("'", '"')] * bool(options)
    results = _results(b, p, ", ".join(arguments))
    if p.trains and p.trained:
        backward_pass(b, results, dict.fromkeys(p.trained, False), "", may_wait=False)
    if not options and b.maybe("flex.tuned", 0.1):
        b.draft.options["option.max-autotune"] = '"max_autotune": True'
    b.note("graph")
    b.note("inexact")


def _only_infers(b: Builder) -> bool:
    """The C++ template has no backward pass, and returns nothing but the output."""
    return b.frame.device is Device.CPU


def _sizes(b: Builder) -> list[Sizes]:
    batch = b.variant("batch", {"one": 1, "several": b.pick(2, 2, 3)}, 0.45)
    odd, short = b.pick(129, 130, 191, 200, 257), b.pick(2, 5, 16, 33, 64, 90, 127)
    lengths = {"block": _BLOCK, "blocks": 2 * _BLOCK, "odd": odd, "short": short, "one": 1}
    queries = b.variant("queries", lengths, 0.85)
    others = lengths | {"odd": b.pick(131, 190, 255, 300), "short": b.pick(3, 17, 64, 100)}
    keys = b.variant("keys", {"as-queries": queries} | others, 0.4 if queries >= _BLOCK else 0.8)
    steps = {"none": (0, 0, 0), "batch": (1, 0, 0), "keys": (0, 0, 1), "lengths": (0, 1, 1)}
    more = b.variant("growing", steps | {"all": (1, 1, 1)}, 0.25)
    if any(more):
        b.note("sizes vary")
    by = b.pick(1, 7, 64)
    return [
        Sizes(batch + more[0] * n, queries + more[1] * by * n, keys + more[2] * by * n)
        for n in range(b.frame.calls)
    ]


def _operands(b: Builder, p: Problem, sizes: list[Sizes], shared: int, one: bool) -> list[str]:
    """Query, key and value, as source. With `one`, all of the batch has the same keys."""
    widths = {"16": 16, "32": 32, "64": 64, "odd": b.pick(24, 40), "128": 128}
    if p.dtype == "float32":  # its products are unrolled, and wide ones take a minute to build
        del widths["128"]
    width = b.variant("head-size", widths, 0.5)
    of_value = b.variant("value-size", {"same": width, "other": b.pick(16, 32, 48)}, 0.2)

    def operand(name: str, shapes: list[tuple[int, ...]]) -> str:
        usable = {"heads-last": _HEADS_LAST} | layouts(shapes[0])
        del usable["expanded"]
        layout = b.variant("flex-layout", {"contiguous": ""} | usable, 0.15)
        layout = layout or _HEADS_LAST * b.maybe("flex-layout.as-projected", 0.2)
        trained = p.trains and not b.maybe("flex.frozen-operand", 0.15)
        p.trained += [name] * trained
        end, seed = f".div(2){layout}{'.requires_grad_()' * trained}", company.seed(b)
        company.each_call(b, name, [company.values(s, seed, p.dtype) + end for s in shapes])
        forms = {"given": "{}", "scaled": "{} * 0.5", "rotated": "{}.roll(1, -1)"}
        forms |= {"rows-reversed": "{}.flip(2)", "unpacked": "torch.stack([-{0}, {0}])[1]"}
        return b.variant("operand", forms, 0.15).format(name)

    def keys(last: int) -> list[tuple[int, ...]]:
        return [(1 if one else s.batch, shared, s.keys, last) for s in sizes]

    query = operand(p.query, [(s.batch, p.heads, s.queries, width) for s in sizes])
    if b.maybe("flex.packed", 0.15):
        both = operand(b.name("kv"), keys(width + of_value))
        both = f"({both})" if " " in both else both
        return [query, f"{both}[..., :{width}]", f"{both}[..., {width}:]"]
    key = operand(b.name("key"), keys(width))
    if width == of_value and b.maybe("flex.key-is-value", 0.08):
        return [query, key, key]
    return [query, key, operand(b.name("value"), keys(of_value))]


def _kernel_options(b: Builder, p: Problem, sizes: list[Sizes]) -> dict[str, object]:
    options: dict[str, object] = {}
    decodes = min(s.queries for s in sizes) < _BLOCK
    if decodes and b.maybe("kernel-option.no-decoding", 0.2):
        options["FORCE_USE_FLEX_ATTENTION"], decodes = True, False
    if decodes and b.maybe("kernel-option.split", 0.2):
        options["SPLIT_KV"] = b.pick(1, 2, 3, 8)
    if not decodes and b.maybe("kernel-option.tiles", 0.25):
        options |= {"BLOCK_M": b.pick(32, 64), "BLOCK_N": b.pick(16, 32, 64)}
    if p.trains and b.maybe("kernel-option.backward-tiles", 0.25):
        small, large = b.pick((16, 32), (32, 32), (32, 64))
        options |= {"BLOCK_M1": small, "BLOCK_N1": large, "BLOCK_M2": large, "BLOCK_N2": small}
    if p.dtype == "float32" and b.maybe("kernel-option.prescale", 0.1):  # it rounds the query
        options["PRESCALE_QK"] = True
    if b.maybe("kernel-option.stages", 0.08):
        options |= {"num_stages": b.pick(1, 2), "num_warps": b.pick(4, 8)}
    return options


def _block_mask(
    b: Builder, p: Problem, sizes: list[Sizes], options: dict[str, object], by_batch: bool
) -> str:
    """It has a row for each batch and head that its function tells apart."""
    function, tests = mask_mod(b, p)
    by_batch = by_batch or bool(re.search(r"\bb\b", tests)) or b.maybe("mask.by-batch", 0.15)
    by_head = re.search(r"\bh\b", tests) or b.maybe("mask.by-head", 0.15)
    blocks: dict[str, object] = {
        "usual": "",
        "large": 256,
        "oblong": b.pick((128, 256), (256, 128)),
    }
    if "BLOCK_M" in options and not p.trains:  # a block must hold a whole number of tiles
        blocks["small"] = b.pick(64, (64, 128))
    size = b.variant("mask-blocks", blocks, 0.25)

    def made(batch: object, queries: object, keys: object) -> str:
        shape = f"{batch if by_batch else None}, {p.heads if by_head else None}, {queries}, {keys}"
        more = f", BLOCK_SIZE={size}" * bool(size)
        return f"create_block_mask({function}, {shape}, device=device{more})"

    name = b.name("mask")
    if b.maybe("mask.made-inside", 0.15):
        keys = b.name("length")
        company.each_call(b, keys, [str(s.keys) for s in sizes])
        inside = made(f"{p.query}.shape[0]", f"{p.query}.shape[2]", keys)
        b.emit(Place.BODY, f"{name} = {inside}", name)
        return name
    b.emit(Place.ARGUMENT, f"{name} = {made(*vars(sizes[0]).values())}", name)
    for call in range(1, b.frame.calls):  # the function may read a number that has changed
        if sizes[call] != sizes[call - 1] or re.search(r"\bk\d", tests):
            b.change(call, f"{name} = {made(*vars(sizes[call]).values())}", name)
    return name


def _results(b: Builder, p: Problem, arguments: str) -> list[str]:
    """Make the call, and give the names of the results that have gradients."""
    out = b.name("out")
    kinds = {
        "output": "",
        "lse": "return_lse=True",
        "aux": "return_aux=AuxRequest(lse=True)",
        "max-scores": "return_aux=AuxRequest(lse=True, max_scores=True)",
    }
    if _only_infers(b) or not (asked := b.variant("returns", kinds, 0.3)):
        call = company.through_wrappers(b, f"flex_attention({arguments})", p.query)
        b.emit(Place.BODY, f"{out} = {call}", out)
        results = [out]
    else:
        more, lse = b.name("more"), b.name("lse")
        b.emit(Place.BODY, f"{out}, {more} = flex_attention({arguments}, {asked})", out, more)
        # A row that sees no key has minus infinity.
        b.emit(Place.BODY, f"{lse} = {more}{'.lse' * ('Aux' in asked)}.clamp(min=-99)", lse)
        if "max_scores" in asked:
            b.observe(f"{more}.max_scores.detach()")
        results = [out, lse]
    endings = {
        "none": "",
        "heads-joined": "{}.transpose(1, 2).flatten(2)",
        "gated": "F.silu({}) * 2",
        "widened": "{}.float() + 1",
        "summed": "{}.sum(1)",
    }
    if ending := b.variant("after-attention", endings, 0.3):
        results[0] = b.name("out")
        b.emit(Place.BODY, f"{results[0]} = {ending.format(out)}", results[0])
    for name in results:
        b.show(name)
    if p.dtype == "float32":  # the other families take a float32 to be that precise
        company.offer(b, f"{out}[0, 0, -1, :8]", (8,), Range(8, None))
    return results
