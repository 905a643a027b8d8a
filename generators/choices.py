"""The source of choices: every draw is a hash of where it is made and what it asks.

A stream of random numbers would shift after any edit. Here, muting one feature leaves every other
draw as it was, so a failing program can be rebuilt without a feature to see whether it matters.
"""

import collections
import contextlib
import functools
import hashlib
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar

T = TypeVar("T")

_SWARM_SHARE = 0.7
_FAVOUR, _FAVOURED_CHANCE = 25.0, 0.55
"""How much heavier a favoured alternative is, and how likely a favoured feature is at least."""
_NO_MEANING = {"op", "aten", "prims", "native", "backward", "forward", "with", "nd", "data", "d"}


class Choices:
    """Draws for one program. A feature is a named choice that departs from the plainest program."""

    def __init__(
        self, key: str, muted: frozenset[str], favoured: frozenset[str] = frozenset()
    ) -> None:
        self.scope = self._key = key
        self.statement = 0
        self.drawn: list[tuple[int, str]] = []
        self.muted, self.favoured = muted, favoured
        self._asked: collections.Counter[str] = collections.Counter()

    @contextlib.contextmanager
    def inside(self, scope: str) -> Iterator[None]:
        """Make draws that do not depend on how many were made outside."""
        outer, self.scope = self.scope, scope
        try:
            yield
        finally:
            self.scope = outer

    def ask(self, question: str) -> str:
        """A key for this asking of the question in this scope."""
        key = f"{self.scope}/{question}"
        self._asked[key] += 1
        return f"{key}#{self._asked[key]}"

    def forget_questions(self) -> None:
        """Start this scope over, so that an attempt does not depend on those that failed."""
        prefix = f"{self.scope}/"
        for key in [key for key in self._asked if key.startswith(prefix)]:
            del self._asked[key]

    def pick(self, *options: T) -> T:
        """One of some literals. The choice is no feature."""
        return options[int(uniform(self.ask(repr(options))) * len(options))]

    def chance(self, question: str, probability: float) -> bool:
        """A coin toss that is no feature."""
        return uniform(self.ask(question)) < probability

    def maybe(self, feature: str, probability: float) -> bool:
        """Whether to use a feature here."""
        probability = max(
            probability, _FAVOURED_CHANCE * bool(probability and self.favours(feature))
        )
        wanted = self.chance(feature, probability / _SWARM_SHARE) and self.in_swarm(feature)
        return wanted and self.use(feature)

    def variant(self, group: str, options: Mapping[str, T], unusual: float = 0.5) -> T:
        """The first option, or with the probability `unusual` another, which is a feature."""
        plain, *others = options
        liked = [name for name in others if self.favours(f"{group}.{name}")]
        if not others or not self.chance(f"{group}?", max(unusual, _FAVOURED_CHANCE * bool(liked))):
            return options[plain]
        name = self.ranked(group, [(n, _FAVOUR if n in liked else 1.0) for n in others])[0]
        return options[name if self.use(f"{group}.{name}") else plain]

    def ranked(self, question: str, weighted: Sequence[tuple[str, float]]) -> list[str]:
        """Names in a random order, heavy ones early. Leaving one out does not move the rest."""
        key = self.ask(question)
        if self.favoured:
            weighted = [(n, weight * (_FAVOUR if self.favours(n) else 1)) for n, weight in weighted]
        times = {name: -math.log(uniform(f"{key}:{name}")) / weight for name, weight in weighted}
        return sorted(times, key=times.__getitem__)

    def in_swarm(self, feature: str) -> bool:
        """Each program does without some features, so that no shallow bug is in all of them."""
        return uniform(f"{self._key}/swarm/{feature}") < _SWARM_SHARE or self.favours(feature)

    def favours(self, feature: str) -> bool:
        return any(affinity(item, feature) for item in self.favoured)

    def use(self, feature: str) -> bool:
        """Note a feature as drawn, unless it is muted or skipped."""
        if self.refuses(feature):
            return False
        self.drawn.append((self.statement, feature))
        return True

    @contextlib.contextmanager
    def in_frame(self) -> Iterator[None]:
        """Draw features that bear on every statement, and so on the name of any wrong result."""
        statement, self.statement = self.statement, 0
        try:
            yield
        finally:
            self.statement = statement

    def refuses(self, feature: str) -> bool:
        return feature in self.muted or self.skips(feature)

    def skips(self, feature: str) -> bool:
        """Whether to go on to the next alternative, as if this one did not suit."""
        return skip_name(feature) in self.muted


@functools.lru_cache(maxsize=1 << 16)
def affinity(item: str, feature: str) -> float:
    """From 0 to 1, how well a feature's name fits an item of `Recipe.favoured`."""
    if "." in item and not item.startswith(("aten.", "prims.")):
        return float(item == feature)
    wanted, parts = (
        {*re.findall("[a-z]+", name.lower())} - _NO_MEANING for name in (item, feature)
    )
    shared = sum(any(_are_same_word(word, part) for part in parts) for word in wanted)
    return min(1.0, shared / max(len(wanted) + len(parts) - shared, 1))


def quotes(item: str, code: str) -> bool:
    """Whether an item of `Recipe.favoured` is a quoted word that the code has, or has in a name."""
    return item.startswith('"') and bool(re.search(rf"(?<![a-z]){item[1:-1]}(?![a-z])", code))


def _are_same_word(one: str, other: str) -> bool:
    """Whether they are forms of one word, as `pad` and `padded`, or `default` and `kwdefaults`."""
    short, long = sorted((one, other), key=len)
    inflected = re.fullmatch(rf"{short}(s|.?ed|.?ing)?", long)
    return bool(inflected) or (len(short) >= 4 and short in long)


def skip_name(feature: str) -> str:
    """The entry of `Recipe.muted` that makes a draw pass over this feature and take the next."""
    return f"skip {feature}"


def statement_name(number: int) -> str:
    """The entry of `Recipe.muted` that removes one statement, whatever its features."""
    return f"statement {number}"


def uniform(key: str) -> float:
    """A number strictly between 0 and 1 that depends on the key alone."""
    digest = hashlib.blake2b(key.encode(), digest_size=6).digest()
    return (int.from_bytes(digest, "big") + 0.5) / 2**48
