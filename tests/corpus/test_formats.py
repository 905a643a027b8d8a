"""Each `tests/cases/format-N` was stored by a campaign in that format, and is never edited."""

import json
from dataclasses import asdict

import pytest

from corpus import Corpus
from corpus.entry import FORMAT


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_corpus_of_each_format_opens_whole(cases, cli, tmp_path, version):
    stored = cases / f"format-{version}"
    assert cli("merge", stored, "--corpus", "merged").status == 0
    merged = Corpus(tmp_path / "merged")
    entries = merged.entries()
    assert len(entries) == len(list(stored.glob("*/entry.json"))) > 1
    for entry in entries:
        files = {path.name: path.read_text() for path in (stored / entry.id).glob("*.*")}
        record = json.loads(files.pop("entry.json"))
        assert record.pop("format") == version
        assert record.items() <= json.loads(entry.dumps()).items()
        assert merged.files(entry) == files
    (log,), (path,) = merged.campaigns(), stored.glob(".campaigns/*")
    assert json.loads(path.read_text()).items() <= asdict(log).items()
