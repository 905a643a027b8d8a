import pytest

from corpus import BUNDLED, Corpus
from fuzz.reports import builds
from fuzz.runner import Runner, Setup
from fuzz.triage.replay import Status, replay_entry
from fuzz.values import identity, symptoms
from oracles.case import Case
from oracles.target import Device, Target
from oracles.verdict import Verdict

ENTRIES = Corpus(BUNDLED).entries()


def needs_gpu(entry):
    """Its bug is in what the emulator lacks, such as CUDA graphs or a second device."""
    return builds.device(entry) is Device.CUDA


def test_every_bundled_entry_is_whole():
    assert len(ENTRIES) == sum(path.is_dir() for path in BUNDLED.iterdir()) >= 49
    for entry in ENTRIES:
        assert "repro.py" not in Corpus(BUNDLED).files(entry), "it is written on demand"
        assert any(record.verdict != "pass" for record in entry.records)
        assert entry.severity in ("high", "normal", "low"), entry.id
        assert entry.severity_reason
        assert entry.recipe is None, "it would give another program once the generators change"


def test_no_bundled_traceback_names_a_folder_of_the_machine_that_met_it():
    named = [entry.id for entry in ENTRIES if 'File "/' in entry.evidence.get("detail", "")]
    assert named == []


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.id)
def test_a_bundled_entry_does_what_its_record_says(any_runner, entry):
    if needs_gpu(entry) and any_runner.record(Verdict.PASS, "").device != "cuda":
        assert replay_entry(any_runner, Corpus(BUNDLED), entry).status is Status.NOT_RUN
        return
    case = Case.read(Corpus(BUNDLED).case_path(entry))
    outcome = any_runner.run(case)
    assert outcome.verdict not in (Verdict.SKIPPED, Verdict.INVALID), outcome.message
    now = any_runner.record(outcome.verdict, "")
    record = entry.record_for(now)
    if not (record and record.release == now.release):
        pytest.skip(f"it runs, but has no record of torch {now.release} to compare with")
    assert now.verdict == record.verdict
    if outcome.verdict is Verdict.CRASH:  # or `replay` would say that it has changed
        assert symptoms.symptom(case, outcome) in map(identity.symptom_in, entry.signatures)


_HIDDEN_BY_ANOTHER_BUG = {
    "2.9.0": {"flex_squared_size_is_float"},
    "2.11.0": {
        *("block_view_overlap_missed", "failed_repr_leaks_dispatch_keys", "item_index_of_reshape"),
        "stop_iteration_subclass_in_generator",  # under Python 3.12
        "attention_mask_must_be_one",  # on a GPU, where the fused kernel's result is not contiguous
    },
}


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.id)
def test_each_fix_cures_its_own_bug_and_no_fix_breaks_another_case(any_runner, entry):
    build, now = any_runner.build, any_runner.record(Verdict.PASS, "")
    record = entry.record_for(now)
    if not (record and record.release == now.release and record.python_minor == now.python_minor):
        pytest.skip(f"it has no record of torch {now.release} under this Python")
    has_fix = entry.fixed_by in build.fixes
    if record.fails and (not has_fix or entry.id in _HIDDEN_BY_ANOTHER_BUG.get(now.release, ())):
        pytest.skip("this torch has no fix for it")
    for file in ("case", *entry.former_ids):
        case = Case.read(BUNDLED / entry.id / f"{file}.py")
        fixed = any_runner.with_fixes(build.fixes).run(case)
        assert fixed.verdict is Verdict.PASS, fixed.detail
        if record.fails and entry.fixed_by not in fixed.acted:  # another has come before it
            assert any_runner.with_fixes([entry.fixed_by]).run(case).verdict is Verdict.PASS


@pytest.mark.slow
def test_a_bug_of_the_cpp_back_end_alone_fails_there_until_its_fix_is_on():
    own = list(filter(builds.needs_cpp_backend, ENTRIES))
    assert own
    with Runner(Setup(Target(device=Device.CPU), jobs=1)) as runner:
        for entry in own:
            replay = replay_entry(runner, Corpus(BUNDLED), entry)
            assert (replay.status, replay.judgement.fixed_by) == (Status.STILL_FAILING, entry.id)


def test_each_bug_that_the_fuzzer_found_is_explained_and_recorded():
    for entry in (entry for entry in ENTRIES if entry.origin == "fuzzer"):
        releases = {record.release for record in entry.records if record.device == "emulated"}
        assert entry.cause
        if needs_gpu(entry):
            assert not releases, f"a pass where it cannot fail would call {entry.id} fixed"
            assert "2.16.0" in entry.cause, f"no record says whether that release has {entry.id}"
        else:
            assert releases >= {"2.9.0", "2.11.0", "2.14.1", "2.16.0"}, entry.id
        assert entry.seed is not None
