"""Finds the corpora and entries that a command's arguments name."""

from collections.abc import Sequence
from pathlib import Path

from corpus import BUNDLED, Corpus, Entry
from corpus.entry import DamagedEntry
from fuzz.cli.options import DEFAULT_CORPUS, UsageError
from fuzz.reports import console

Located = tuple[Corpus, Entry]


class Lookup:
    """Reads entries, and names those that are damaged without stopping for them."""

    def __init__(self, corpus: Path | None) -> None:
        self.damaged = 0
        self.corpora: list[Corpus] = []
        """Those that were read whole."""
        self._corpus = corpus

    def entries(self, names: Sequence[str] = ()) -> list[Located]:
        """Those in the named folders or with the named ids.

        With no names, those of `--corpus`, or else of the bundled corpus and the default one.
        """
        if names:
            return [located for name in names for located in self._named(name)]
        if self._corpus is not None:
            return self.folder(self._corpus)
        return self._read(BUNDLED) + self._read(DEFAULT_CORPUS)

    def one(self, name: str) -> Located:
        found = self._named(name)
        if len(found) != 1:
            raise UsageError(f"{name} names {console.plural(len(found), 'entry')}, not one")
        return found[0]

    def folder(self, folder: Path) -> list[Located]:
        """The entries of a corpus, or the one entry whose folder this is."""
        if not folder.is_dir():
            raise UsageError(f"{folder}: {'not a folder' if folder.exists() else 'no such corpus'}")
        if not (folder / "entry.json").is_file():
            return self._read(folder)
        corpus = Corpus(folder.resolve().parent)
        try:
            return [(corpus, corpus.read(folder.resolve().name))]
        except DamagedEntry as error:
            raise UsageError(f"{folder}: {error}") from None

    def _named(self, name: str) -> list[Located]:
        if Path(name).is_dir() or "/" in name or not name:
            return self.folder(Path(name))
        for home in (self._corpus or DEFAULT_CORPUS, BUNDLED):
            folders = sorted(home.iterdir()) if home.is_dir() else []
            matches = [f for f in folders if f.name == name] or [
                f for f in folders if f.name.startswith(name) and (f / "entry.json").is_file()
            ]
            if len(matches) > 1:
                raise UsageError(f"{name} is the start of {', '.join(f.name for f in matches[:5])}")
            if matches:
                return self.folder(matches[0])
        for entry in Corpus(BUNDLED).entries():
            if name in entry.former_ids:
                return [(Corpus(BUNDLED), entry)]
        raise UsageError(f"{name}: no such folder, and no entry with that id")

    def _read(self, folder: Path) -> list[Located]:
        corpus = Corpus(folder)
        entries = corpus.entries()
        self.corpora.append(corpus)
        for problem in corpus.problems:
            console.warn(problem)
        self.damaged += len(corpus.problems)
        return [(corpus, entry) for entry in entries]
