"""Which features are different ways to the same thing, so that they do not name different bugs.

A wrong result is named after the features that it needs. Families declare here, beside their
features, those that only set the scene and those that are near-synonyms.
"""

import fnmatch
from collections.abc import Iterable

CACHE_HIT = "cache-hit"
"""Counts as a feature of a program whose wrong result needs the compile caches."""

_LABELS: dict[str, str] = {}
_OVERSHADOWED: dict[str, tuple[str, ...]] = {}


def count_as(label: str, *patterns: str) -> None:
    """Count the features that match these shell patterns as one, named `label`."""
    _LABELS.update(dict.fromkeys(patterns, label))


def incidental(*patterns: str) -> None:
    """Leave the features that match these shell patterns out of a bug's name."""
    count_as("", *patterns)


def overshadows(label: str, *patterns: str) -> None:
    """Leave these features out of the name of a bug that needs `label` too."""
    _OVERSHADOWED[label] = _OVERSHADOWED.get(label, ()) + patterns


def essence(features: Iterable[str]) -> list[str]:
    """What tells a bug that needs these features from other bugs."""
    labels = {
        next((label for p, label in _LABELS.items() if fnmatch.fnmatchcase(feature, p)), feature)
        for feature in features
    }
    hidden = [pattern for label in labels for pattern in _OVERSHADOWED.get(label, ())]
    return sorted(labels - {"", *(name for p in hidden for name in fnmatch.filter(labels, p))})
