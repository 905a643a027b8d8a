"""Which bugs are known on a build: those of the bundled corpus, and those of the user's."""

from collections.abc import Iterable
from dataclasses import replace

from corpus import Entry, Record
from oracles.verdict import Verdict


class KnownBugs:
    """The entries that are expected to fail on a build. One that came back is news, not known."""

    def __init__(self, bundled: Iterable[Entry], stored: Iterable[Entry], build: Record) -> None:
        bundled = [entry for entry in bundled if _is_expected(entry, build)]
        self._entries = bundled + [entry for entry in stored if _is_expected(entry, build)]
        self._bundled: dict[str, Entry] = {}
        for entry in bundled:
            record = _nearest(entry, build)  # on other builds, other bugs may have come first
            signature = record.signature if record else entry.signature
            for name in (signature, *entry.aliases, entry.group):
                self._bundled.setdefault(name, entry)
        self._names = {name for e in self._entries for name in (*e.signatures, e.group)}

    @property
    def triggers(self) -> set[frozenset[str]]:
        return {frozenset(trigger) for entry in self._entries for trigger in entry.triggers}

    def bundled(self, name: str) -> Entry | None:
        """The bundled bug that has this signature or group. No user's corpus changes the answer."""
        return self._bundled.get(name)

    def includes(self, signature: str, group: str) -> bool:
        return signature in self._names or group in self._names


def _is_expected(entry: Entry, build: Record) -> bool:
    record = _nearest(entry, build)
    return record is None or record.verdict != Verdict.PASS


def _nearest(entry: Entry, build: Record) -> Record | None:
    record = entry.record_for(build)
    for device in sorted({other.device for other in entry.records}):
        record = record or entry.record_for(replace(build, device=device))
    return record
