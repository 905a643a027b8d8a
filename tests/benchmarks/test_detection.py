import collections
import sys
from pathlib import Path

from benchmarks import detection, planted
from benchmarks.edited_install import Edit, as_diff
from oracles import diffs


def selected(*words):
    return detection.selected(detection.make_parser().parse_args(words))


def finding(seconds, reference="pass", verdict="wrong"):
    return {"first_seconds": seconds, "reference": reference, "verdict": verdict, "title": "t"}


def test_the_halves_are_equal_and_each_has_every_area():
    seen, unseen = selected("--half", "seen"), selected("--half", "unseen")
    assert len(seen) == len(unseen) == 12
    assert {fault.area for fault in seen} == {fault.area for fault in unseen}
    assert list(collections.Counter(fault.area for fault in seen + unseen).values()) == [3] * 8


def test_every_edit_has_its_own_witness():
    witnesses = [fault.witness for fault in planted.edit_faults()]
    assert sorted(witnesses) == sorted((planted.FOLDER / "witnesses").glob("*.py"))


def test_criteria_narrow_each_other_and_own_patches_are_added(tmp_path):
    assert [f.name for f in selected("top_k", "--area", "prune")] == ["prune_top_k"]
    assert selected("top_k", "--group", "seen") == []
    patch = tmp_path / "mine.py"
    patch.write_text('"""My slip."""')
    assert [f.description for f in selected("--patch", str(patch))] == ["My slip."]
    assert [f.name for f in selected("top_k", "--patch", str(patch))] == ["prune_top_k", "mine"]


def test_only_a_steady_failure_that_the_reference_passes_detects_a_fault():
    (fault,) = selected("top_k")
    others = [finding(1, reference="wrong"), finding(2, verdict="flaky"), finding(3, None)]
    missed = detection.detection_in({"programs": 9, "findings": others}, fault)
    found = detection.detection_in(
        {"programs": 9, "findings": [*others, finding(8), finding(5)]}, fault
    )
    assert (missed.seconds, found.seconds) == (None, 5)
    assert detection.totals([missed, found]) == {"kernels": {"detected": 1, "planted": 2}}


def test_an_edit_given_as_a_diff_makes_the_same_source(tmp_path):
    edit = Edit("torch/nn/functional.py", "relu", "torch.relu(input)", "torch.abs(input)")
    (path := tmp_path / "fault.diff").write_text(as_diff(sys.executable, edit))
    installed = Path(diffs.location(edit.file)).read_text()
    assert diffs.patched_sources([path]) == {edit.file: edit.applied_to(installed)}
    assert [fault.patch for fault in selected("--patch", str(path))] == [path]
