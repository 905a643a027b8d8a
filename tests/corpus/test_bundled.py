import re

import pytest

from corpus import BUNDLED, Corpus
from fuzz.values import identity, symptoms
from generators.kinship import essence
from oracles.case import Case
from oracles.verdict import Verdict

ENTRIES = Corpus(BUNDLED).entries()


def test_every_bundled_entry_is_whole():
    assert len(ENTRIES) == sum(path.is_dir() for path in BUNDLED.iterdir()) >= 49
    for entry in ENTRIES:
        files = Corpus(BUNDLED).files(entry)
        assert files["repro.py"].startswith(files["case.py"])
        assert any(record.verdict != "pass" for record in entry.records)
        assert entry.severity in ("high", "normal", "low"), entry.id
        assert entry.severity_reason
        assert entry.recipe is None, "it would give another program once the generators change"


def test_no_bundled_traceback_names_a_folder_of_the_machine_that_met_it():
    named = [entry.id for entry in ENTRIES if 'File "/' in entry.evidence.get("detail", "")]
    assert named == []


def test_bundled_names_keep_up_with_the_kinship_of_features():
    blamed = [
        (entry, found)
        for entry in ENTRIES
        for name in entry.signatures
        if (found := re.fullmatch(r"(wrong in \w+: )([\w. -]*\.[\w. -]*)", name))
    ]
    assert len(blamed) > 50
    for entry, found in blamed:
        labels = found[2].split()
        assert found[1] + " ".join(essence(labels) or labels) in entry.signatures, entry.id


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.id)
def test_a_bundled_entry_does_what_its_record_says(any_runner, entry):
    case = Case.read(Corpus(BUNDLED).case_path(entry))
    outcome = any_runner.run(case)
    assert outcome.verdict not in (Verdict.SKIPPED, Verdict.INVALID), outcome.message
    now = any_runner.record(outcome.verdict, symptoms.signature(case, outcome, None, None))
    record = entry.record_for(now)
    if not (record and record.release == now.release):
        pytest.skip(f"it runs, but has no record of torch {now.release} to compare with")
    assert now.verdict == record.verdict
    if outcome.verdict is Verdict.CRASH:  # of the same kind, or campaigns would call it new
        assert identity.symptom_in(now.signature) in map(identity.symptom_in, entry.signatures)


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
        assert re.findall(r"^## (\w+)", listing[: listing.index(row)], re.M)[-1].lower() == (
            entry.severity
        )
        assert entry.cause
        assert entry.seed is not None
