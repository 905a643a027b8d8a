"""What is known of torch's folders and words: which programs get to which code."""

import random
import re
from dataclasses import dataclass, replace

from generators import FAMILIES, Recipe
from oracles.aim import Aim

_DECOMPOSED = "aot_eager_decomp_partition"
_PYTHON = "guards", "wrappers"
_GRAPHS = ("tensors",)
SCHEDULING = r"scheduler|codegen/|dependencies|loop_body|_inductor/runtime/"
"""The files of Inductor that no screen runs."""


@dataclass(frozen=True)
class Area:
    """Programs of these families get to the files that match, under one of these back ends."""

    files: str
    families: tuple[str, ...]
    backends: tuple[str, ...]
    """The first is the quickest. An empty one leaves the choice to the program."""
    favoured: tuple[str, ...] = ()


_AREAS = (
    Area(r"^/", _GRAPHS, ("inductor",)),  # a user's pass or back end
    Area(r"^triton/|triton_kernel_wrap|_library/triton", ("triton", "prune"), ("",)),
    Area(r"flex_attention|kernel/flex/", ("flex",), ("inductor",)),
    Area(r"cudagraph", ("cuda-graphs",), ("inductor",)),
    Area(r"/streams\.py", ("streams",), ("inductor",)),
    Area(r"_dynamo/variables/(higher_order|torch\.|tensor\.)", _GRAPHS, ("aot_eager", "")),
    Area(r"_dynamo/", _PYTHON, ("eager",)),
    Area(r"fx/experimental/|_sympy/|sizevars", _GRAPHS, ("inductor",), ("tensors.changing-sizes",)),
    Area(r"fx/experimental/|_sympy/|fx/passes/|_inductor/codegen/wrapper", ("item",), ("",)),
    Area(r"reinplace|functional|runtime_wrappers", _GRAPHS, ("",), ("tensors.memory",)),
    Area(r"_functorch/|autograd", _GRAPHS, (_DECOMPOSED, "aot_eager"), ("graph.backward",)),
    Area(r"_decomp/|_refs/|_prims|decomposition", _GRAPHS, (_DECOMPOSED, "inductor")),
    Area(r"fx_passes/|pattern_matcher|constant_folding", _GRAPHS, ("",), ("tensors.rewrites",)),
    Area(SCHEDULING, _GRAPHS, ("inductor",), ("tensors.fusion",)),
    Area(r"_inductor/|_meta_registrations|_subclasses/|_higher_order_ops/", _GRAPHS, ("inductor",)),
)
_BY_WORD = {
    "triton autotuner prune configs": Area("", ("triton", "prune"), ("",)),
    "unbacked item scalar symfloat": Area("", ("item",), ("",)),
}
_FAVOURED_BY_WORD = {
    "backward grad gradient tangent tangents saved": "graph.backward",
    "mutation mutated mutations inplace alias aliases reuse storage": "tensors.memory",
    "dynamic symbolic sym symint guard hint modular": "tensors.changing-sizes",
    "split tiling persistent threshold welford multilayer padding": "tensors.large",
}
_COMMON = set(
    "self none true false the len get args kwargs torch impl helper inner check match var obj "
    "isinstance variable tracker node call aten make create user defined graph value".split()
)
_LARGE = 32
"""A number from here on may be a size that small tensors do not reach."""


def led(recipe: Recipe, aim: Aim, chance: random.Random) -> Recipe:
    """The recipe, turned towards one of the aim's files and a few of its operators and words."""
    file = chance.choice(sorted(aim.files) or ["torch/_inductor/"])
    areas = [area for area in _AREAS if re.search(area.files, file)][:2]
    areas = areas[:1] * 2 + areas[1:] * ("_dynamo" not in file or "variables" in file)
    # The `triton` of codegen/triton.py means no user's kernel, and `aten.split` no large tensor.
    telling = set(aim.words) - set(re.findall("[a-z]+", " ".join([file, *aim.operators])))
    areas += [area for words, area in _BY_WORD.items() if set(words.split()) & telling]
    area = chance.choice(areas or [Area("", recipe.focus, ("",))])
    favoured = chance.sample(aim.operators, min(len(aim.operators), 3))
    for known, share in (
        (aim.names, 0.4 if favoured else 0.85),
        (aim.words, 0.15 if favoured else 0.5),
    ):
        words = sorted(set(known) - _COMMON) if chance.random() < share else []
        favoured += chance.sample(words, min(len(words), chance.randint(2, 4)))
    if aim.strings and chance.random() < 0.8:
        favoured.append(f'"{chance.choice(aim.strings)}"')
    styles = [f for named, f in _FAVOURED_BY_WORD.items() if set(named.split()) & telling]
    styles += ["tensors.large"] * any(number >= _LARGE for number in aim.numbers)
    favoured += [f for f in (*area.favoured, *styles) if chance.random() < 0.6]
    favoured += ["graph.backward"] * any("backward" in name for name in favoured)
    backend = area.backends[0] if chance.random() < 0.6 else chance.choice(area.backends)
    return narrowed(recipe, area.families, backend, frozenset(favoured))


def narrowed(
    recipe: Recipe, families: tuple[str, ...], backend: str, favoured: frozenset[str]
) -> Recipe:
    """The user's own `--focus` and `--backend` come first."""
    focus = tuple(family for family in FAMILIES if family in families and family in recipe.focus)
    backend = recipe.backend or backend
    return replace(recipe, focus=focus or recipe.focus, backend=backend, favoured=favoured)


def is_past_the_screens(aim: Aim) -> bool:
    return any(re.search(SCHEDULING, file) for file in aim.files)


def ends_in_dynamo(aim: Aim) -> bool:
    """Whether the rest of the compiler has no part in the aim."""
    return bool(aim.files) and all("/_dynamo/" in file for file in aim.files)
