"""The value that the stages of a campaign hand to one another."""

import functools
from dataclasses import dataclass

from corpus import Entry
from fuzz.triage import signatures
from fuzz.triage.judgement import Judgement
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
    feature_signature: str = ""
    """For a failure that is named after its cure, the name that its features would give it."""
    bundled: Entry | None = None
    """The bundled entry of the same bug."""
    stored: Entry | None = None
    """The entry of the same bug in the user's corpus."""

    @property
    def trigger(self) -> Features | None:
        return self.features if self.is_trigger else None

    @functools.cached_property
    def symptom(self) -> str:
        return signatures.symptom(self.judgement.case, self.judgement.outcome)

    @functools.cached_property
    def is_vague(self) -> bool:
        """Whether many bugs look like this, so that only experiments can tell which one it is."""
        case, outcome = self.judgement.case, self.judgement.outcome
        return signatures.is_vague(case, outcome) and not self.judgement.fixed_by
