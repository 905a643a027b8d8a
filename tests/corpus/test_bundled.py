import pytest

from corpus import BUNDLED, Corpus
from fuzz import checking
from fuzz.checking import Status

ENTRIES = Corpus(BUNDLED).entries()


def test_every_bundled_entry_is_whole():
    assert len(ENTRIES) == sum(path.is_dir() for path in BUNDLED.iterdir()) >= 49
    for entry in ENTRIES:
        files = Corpus(BUNDLED).files(entry)
        assert files["repro.py"].startswith(files["case.py"])
        assert any(record.verdict != "pass" for record in entry.records)


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.id)
def test_a_bundled_entry_does_what_its_record_says(any_lab, entry):
    replay = checking.replay(any_lab, Corpus(BUNDLED), entry)
    assert replay.status is not Status.NOT_RUN, replay.judgement.title
    if replay.basis == "this build's record":
        assert replay.judgement.verdict is replay.expected
