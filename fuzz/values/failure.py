"""The value that the stages of a campaign hand to one another."""

from dataclasses import dataclass

from corpus import Entry
from fuzz.values.judgement import Judgement
from generators import Recipe

Features = frozenset[str]
"""Names of generator features."""


@dataclass(frozen=True)
class Failure:
    """A failing case, with all that the stages so far have found out about it."""

    judgement: Judgement
    """On the smallest case so far."""
    original: str
    """The source in which it was found."""
    recipe: Recipe | None = None
    """What generates it, unless it came from a file or turned up during a reduction."""
    features: Features = frozenset()
    """Those of the recipe's program."""
    is_trigger: bool = False
    """Whether the failure needs every one of `features`."""
    history: tuple[str, ...] = ()
    """The cases that its worker ran before it, which may explain a flaky failure."""
    stored: Entry | None = None
    """The entry of the same bug in the user's corpus."""

    @property
    def trigger(self) -> Features | None:
        return self.features if self.is_trigger else None
