"""Failures that are not yet findings or hits. They are on disk, so no end of a run loses them."""

import collections
from dataclasses import replace

from corpus import Corpus, Entry
from fuzz.reports import stored
from fuzz.runner import Runner
from fuzz.values import identity
from fuzz.values.failure import Failure


class Waiting:
    """One campaign's part of `Corpus.waiting`. Nothing there counts as a known bug."""

    def __init__(self, runner: Runner, corpus: Corpus) -> None:
        self._runner, self._corpus = runner, corpus.waiting
        self._names: collections.Counter[str] = collections.Counter()
        self._cleared: set[str] = set()

    def __len__(self) -> int:
        return len(self._names)

    @property
    def unexamined(self) -> int:
        """How many wait, apart from those that are known to fail no gate."""
        return len(self._names.keys() - self._cleared)

    def add(self, failure: Failure) -> None:
        name, recipe = name_of(failure), failure.recipe
        entry = Entry(name, "", failure.judgement.symptom, "", name, "fuzzer")
        if recipe is not None:
            entry = replace(entry, seed=recipe.seed, recipe=recipe.to_json())
        entry = stored.described(entry, self._runner, failure.judgement)
        self._corpus.add(entry, {"case.py": failure.original})
        self._names[name] += 1

    def clear_for_gate(self, failure: Failure) -> None:
        self._cleared.add(name_of(failure))

    def remove(self, failure: Failure) -> None:
        name = name_of(failure)
        self._names[name] -= 1
        if not self._names[name]:
            del self._names[name]
            self._corpus.remove(name)


def name_of(failure: Failure) -> str:
    return identity.identifier(failure.original)
