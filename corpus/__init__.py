"""Findings on disk: the entry format, the store, and the bundled bugs. Nothing here runs a case."""

from corpus.entry import Entry, Record
from corpus.store import BUNDLED, Corpus, CorpusError

__all__ = ["BUNDLED", "Corpus", "CorpusError", "Entry", "Record"]
