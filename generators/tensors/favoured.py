"""Which rules give the operators, features and words that a recipe favours."""

import functools
import inspect
import re

from generators.choices import affinity, quotes
from generators.tensors.catalogue import catalogue
from generators.tensors.rules import RULES, Rule

_LISTED = "listed-operator"
_MENTIONED = 0.4
"""The affinity of a rule that has the item in its code or as its group, though not in its name."""
_TOGETHER = 4
"""The share of the rules that call several of the operators, where that of one item is 1."""


@functools.lru_cache(maxsize=256)
def favoured_rules(favoured: frozenset[str]) -> dict[str, float]:
    """With weights. Each item that any rule fits has an equal share."""
    weights: dict[str, float] = {}
    for item in sorted(favoured):
        fits = {name: _fit(item, rule) ** 3 for name, rule in sorted(RULES.items())}
        fits[_LISTED] = 0.5 * bool(favoured_listed(frozenset([item])))
        total = sum(fits.values())
        weights |= {name: weights.get(name, 0) + fit / total for name, fit in fits.items() if fit}
    together = [name for name, rule in sorted(RULES.items()) if _calls_several(favoured, rule)]
    return weights | {name: weights.get(name, 0) + _TOGETHER / len(together) for name in together}


def _calls_several(favoured: frozenset[str], rule: Rule) -> bool:
    """A pass matches its operators only where they come together, as such a rule has them."""
    return rule.group == "rewrites" and sum(_mentions(item, rule) for item in favoured) > 1


@functools.lru_cache(maxsize=256)
def favoured_listed(favoured: frozenset[str]) -> list[str]:
    """The operators of torch's own tables that are named just so."""
    names = {_stem(item) for item in favoured if item.startswith(("aten.", "prims.", "op."))}
    return [name for name in catalogue().operators if _stem(name) in names] if names else []


def _stem(name: str) -> str:
    """Such as `elu`, for `aten.elu_backward` and for `F.elu`."""
    short = name.rpartition(".")[2].strip("_")
    return re.sub("^(native|special|linalg)_|_(backward|forward|with).*", "", short)


def _fit(item: str, rule: Rule) -> float:
    of_group = "." not in item and rule.group.removesuffix("s") == item.removesuffix("s")
    return max(affinity(item, rule.feature), _MENTIONED * (of_group or _mentions(item, rule)))


def _mentions(item: str, rule: Rule) -> bool:
    if item.startswith('"'):
        return quotes(item, _code(rule))
    is_operator = item.startswith(("aten.", "prims."))
    return is_operator and bool(re.search(rf"\b{_stem(item)}_?[(|}}]", _code(rule)))


@functools.cache
def _code(rule: Rule) -> str:
    return rule.template or inspect.getsource(rule.propose)
