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


def test_each_bug_that_the_fuzzer_found_is_explained_recorded_and_listed(cases):
    listing = (cases.parents[1] / "docs" / "bugs.md").read_text()
    found = [entry for entry in ENTRIES if entry.origin == "fuzzer"]
    assert f"holds {len(found)} bugs" in listing
    for entry in found:
        (row,) = [line for line in listing.splitlines() if line.startswith(f"| [`{entry.id}`]")]
        verdicts = {r.release: r.verdict for r in entry.records if r.device == "emulated"}
        assert ", ".join(verdicts[v] for v in ("2.9.0", "2.11.0", "2.14.1", "2.16.0")) in row
        assert verdicts["2.16.0"] in ("wrong", "crash")
        assert (entry.upstream or "no public report found") in row
        assert entry.cause
        assert entry.seed is not None
