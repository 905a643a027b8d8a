import pytest

from benchmarks.bundle import bundled
from corpus import BUNDLED, Corpus


def test_a_finding_is_stored_as_it_fails_now(runner, tmp_path, make_entry, make_case):
    case = make_case("return x.view(3) if compiling else x")
    files = {"case.py": case.source, "original.py": "# as found", "repro.py": ""}
    old = {"seed": 5, "recipe": {"index": 1}, "sightings": {"a": 2}, "diagnosis": {"line": 99}}
    Corpus(tmp_path).add(make_entry(**old), files)
    entry, kept = bundled(runner, tmp_path / "bug", "new_name")
    assert (entry.id, entry.verdict, entry.seed, entry.recipe) == ("new_name", "crash", 5, None)
    assert (entry.hits, len(entry.records), list(kept)) == (0, 1, ["case.py", "original.py"])
    assert "x.view(3)" in case.source.splitlines()[entry.diagnosis["line"] - 1]
    assert 'File "torch/_dynamo/' in entry.evidence["detail"]
    assert 'File "/' not in entry.evidence["detail"]


def test_a_case_that_passes_or_is_bundled_is_refused(runner, tmp_path, make_entry, make_case):
    Corpus(tmp_path).add(make_entry(), {"case.py": make_case("return x + 1").source})
    with pytest.raises(ValueError, match="is pass"):
        bundled(runner, tmp_path / "bug", "new_name")
    with pytest.raises(ValueError, match="bundled bug wrapper_of_compiled_skipped"):
        bundled(runner, BUNDLED / "wrapper_of_compiled_skipped", "new_name")
