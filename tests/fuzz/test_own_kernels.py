import json
import math
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from corpus import Corpus
from fuzz.kernels import results
from fuzz.kernels.hunt import Budget, hunt
from fuzz.kernels.overflow import look_for_overflow
from fuzz.kernels.subject import Fault, subjects_of
from fuzz.reports import entries, issue, repro
from fuzz.triage.replay import Status, replay_entry
from fuzz.values.judgement import Judgement
from generators import plugins
from generators.kernel_cases.call import elements
from generators.kernel_cases.draws import Knowledge, draw, plainest
from oracles.case import Case
from oracles.target import Device
from oracles.verdict import OVERFLOW, Outcome, Verdict

FILE = Path(__file__).parents[1] / "cases" / "own_code" / "kernels.py"
SUBJECTS = {subject.name: subject for subject in subjects_of(plugins.read(FILE), FILE)}


def called(runner, name, layout="", **changes):
    subject = SUBJECTS[name]
    call = plainest(subject.operation, 3)
    sizes = {size: changes.pop(size, 3) for size in call.sizes}
    arguments = (replace(call.arguments[0], layout=layout), *call.arguments[1:])
    call = replace(call, sizes=sizes, arguments=arguments, **changes)
    return Fault(call, subject.judged(runner, call), minimized=True)


def hunted(runner, name, cases=40):
    budget = Budget(math.inf, cases, overflow=False)
    return hunt(runner.limited(math.inf, jobs=1), [SUBJECTS[name]], 1, budget)[0]


FAULTS = [
    ("row_max_masked_zero", {"values": "negative"}, "values", "reference in float64"),
    ("row_max_unit_stride", {"layout": "transposed"}, "values", "with strides (1, 3)"),
    ("total_in_half", {"rows": 64, "columns": 600}, "values", "bfloat16[64, 600]"),
    ("total_one_bad_config", {"columns": 5, "config": 1}, "configs", "BLOCK=2"),
    ("total_never_reset", {}, "autotuning", "reset_to_zero"),
    ("CubeWrongSlope.apply", {}, "gradient", "the gradient of input 1"),
    ("CubeDenseGradient.apply", {"gradient_layout": "strided"}, "gradient", "wrong gradient"),
    ("cube_floor_grid", {"n": 9}, "unwritten", "never written"),
    ("cube_spoils_input", {}, "written input", "overwrites input 1"),
    ("cube_in_float32", {}, "dtype", "has float32, and from the reference float16"),
]


@pytest.mark.parametrize(("name", "changes", "kind", "said"), FAULTS, ids=[f[0] for f in FAULTS])
def test_a_slip_is_named_and_its_script_shows_it(any_runner, name, changes, kind, said):
    judgement = called(any_runner, name, **changes).judgement
    outcome = judgement.outcome
    assert (outcome.verdict, outcome.kind) == (Verdict.WRONG, kind), outcome.message
    assert judgement.title.startswith(name) and said in outcome.detail
    assert "AssertionError" in run_script(any_runner, judgement).message


def run_script(runner, judgement, mend=("", "")):
    script = repro.pasted(judgement.case, judgement.outcome, runner.build.device).replace(*mend)
    assert "FUZZ" not in script and "import oracles" not in script
    return runner.run(Case.parse(f"{script}\nif False:\n    torch.compile\n"), fresh=True)


def test_a_script_passes_once_the_kernel_is_mended(any_runner):
    judgement = called(any_runner, "CubeWrongSlope.apply").judgement
    assert run_script(any_runner, judgement, ("3.01", "3.0")).verdict is Verdict.PASS


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("total", {"rows": 64, "columns": 600}),
        ("total_one_bad_config", {"columns": 4, "config": 1}),
        ("Cube.apply", {"gradient_layout": "expanded", "layout": "strided", "values": "large"}),
        ("cube_in_place", {}),
        ("product", {}),
        ("pick", {"m": 5, "values": "large"}),
    ],
)
def test_a_correct_twin_passes(any_runner, name, changes):
    outcome = called(any_runner, name, **changes).judgement.outcome
    assert (outcome.verdict, outcome.untested) == (Verdict.PASS, None), outcome.detail
    assert ("TF32" in "".join(outcome.notes)) == (name == "product")


def test_a_stray_access_has_its_line_in_the_users_file(runner):
    outcome = called(runner, "cube_unmasked").judgement.outcome
    line = next(n for n, text in enumerate(FILE.read_text().split("\n"), 1) if "not MASKED" in text)
    assert f"out-of-bounds load (in power_kernel, line {line}: values = " in outcome.message
    assert "oracles" not in outcome.detail


def test_a_correct_kernel_passes_at_the_edges_of_its_blocks(any_runner):
    record = hunted(any_runner, "Cube.apply", 25)
    assert (record.fault, record.passed, record.known.blocks) == (None, 25, {8})
    assert 0 < record.differentiated < 25


@pytest.mark.parametrize(
    ("name", "sizes", "config"),
    [
        ("row_max_masked_zero", {"rows": 1, "columns": 3}, 0),
        ("total_one_bad_config", {"rows": 1, "columns": 5}, 1),
    ],
)
def test_a_finding_is_the_smallest_shape_and_config(runner, tmp_path, name, sizes, config):
    fault = hunted(runner, name).fault
    assert (fault.call.sizes, fault.call.config, fault.minimized) == (sizes, config, True)
    assert not fault.call.has_layouts
    finding = results.saved(runner, corpus := Corpus(tmp_path), fault, 1)
    assert (finding.entry.stage, finding.entry.severity) == ("kernel", "high")
    assert replay_entry(runner, corpus, finding.entry).status is Status.STILL_FAILING
    assert "The fault is in the kernel" in issue.write(corpus, finding.entry)
    for written in (entries.repro_file, entries.regression_test):
        compile(written(corpus, finding.entry), "script", "exec")


def test_strides_matter_only_with_a_reference(runner):
    assert hunted(runner, "row_max_unit_stride").fault.call.arguments[0].layout
    record = hunted(runner, "row_max_needs_contiguous", 15)
    assert record.fault is None
    assert "needs input 1 to be contiguous" in "".join(record.notes)


def test_what_cannot_be_judged_is_counted_and_is_no_pass(runner):
    record = hunted(runner, "cube_of_even", 12)
    assert record.fault is None and 0 < record.passed < 12
    assert any("declines them: ValueError" in said for said in results.caveats(record, False))
    assert "the reference raises AttributeError" in hunted(runner, "cube_of_floats", 3).doubt


def test_an_overflow_is_found_with_the_size_from_which_it_fails(runner):
    overflow = look_for_overflow(runner, SUBJECTS["pick_in_32_bits"])
    assert overflow.is_promised
    assert "overflows a 32-bit offset from n = 4,194,305" in overflow.fault.judgement.title
    correct = look_for_overflow(runner, SUBJECTS["pick"])
    assert (correct.fault, correct.untried) == (None, "")


def test_an_overflow_that_needs_two_open_sizes_is_only_a_warning(runner):
    overflow = look_for_overflow(runner, SUBJECTS["row_max"])
    assert overflow.fault and not overflow.is_promised


@pytest.mark.gpu
def test_a_gpu_shows_an_overflow_on_a_large_tensor(gpu_runner):
    assert look_for_overflow(gpu_runner, SUBJECTS["pick_in_32_bits"]).is_promised
    correct = look_for_overflow(gpu_runner, SUBJECTS["pick"])
    assert (correct.fault, correct.untried) == (None, "")


@pytest.mark.parametrize(("wrong_from", "is_overflow"), [(1, False), (1 << 31, True)])
def test_on_a_gpu_only_what_passes_at_a_small_size_is_an_overflow(wrong_from, is_overflow):
    operation = SUBJECTS["pick"].operation
    overflow = Outcome(Verdict.WRONG, OVERFLOW, "overflows a 32-bit offset")

    def judged(runner, call):
        is_wrong = elements(operation, call.sizes) >= wrong_from
        return Judgement(None, overflow if is_wrong else Outcome(Verdict.PASS))

    on_gpu = SimpleNamespace(build=SimpleNamespace(device=Device.CUDA))
    found = look_for_overflow(on_gpu, SimpleNamespace(operation=operation, judged=judged))
    assert (bool(found.fault), bool(found.untried)) == (is_overflow, not is_overflow)


def test_calls_keep_to_the_registration_and_cover_it():
    text = """def f(): ...
FUZZ_OPERATIONS = [{"launcher": "f", "reference": "f", "sizes": {"d": [2, 6]}, "inputs": [
    {"shape": ["n", "d // 2"], "dtypes": ["float32", "float16"]},
    {"shape": ["300 - n"], "contiguous": True}, {"number": "int", "min": 4, "max": 5}]}]"""
    (operation,), known = plugins.operations(text), Knowledge(frozenset({32}), 3, {"n": 512})
    calls = [draw(operation, 1, index, known) for index in range(600)]
    assert all(elements(operation, call.sizes) and call.sizes["n"] < 300 for call in calls)
    assert {call.sizes["n"] for call in calls} >= {1, 31, 32, 33, 63, 64, 65}
    assert {(c.sizes["d"], c.arguments[2].value) for c in calls} == {(2, 4), (2, 5), (6, 4), (6, 5)}
    assert len({(c.arguments[0].dtype, c.arguments[0].layout) for c in calls}) == 16
    assert {(c.arguments[1].layout, c.config) for c in calls} == {("", 0), ("", 1), ("", 2)}


@pytest.fixture
def plugin(tmp_path):
    def write(*names):
        listed = [SUBJECTS[name].operation for name in names]
        (tmp_path / "mine.py").write_text(plugins.registering(FILE.read_text(), listed))
        return "mine.py"

    return write


def test_the_command_saves_a_finding_and_exits_with_1(cli, plugin):
    file = plugin("row_max_masked_zero")
    done = cli("kernel", file, "--device", "emulated", "--jobs", 1, "--seed", 1, json=True)
    assert done.status == 1, done.out + done.err
    assert "row_max_masked_zero gives wrong values" in done.out
    shown = cli("show", done.json["findings"][0]["id"], "--format", "script").out
    assert "actual = run(row_max_masked_zero)" in shown


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x = 1", "defines no FUZZ_OPERATIONS"),
        (
            'f = 1\nFUZZ_OPERATIONS = [{"launcher": "f", "inputs": [[2]], "reference": "g()"}]',
            "the reference 'g()' is not defined",
        ),
    ],
)
def test_the_command_refuses_a_bad_file_at_once(cli, tmp_path, text, cause):
    (tmp_path / "mine.py").write_text(text)
    done = cli("kernel", "mine.py")
    assert done.status == 2 and cause in done.err


def test_a_campaign_holds_a_plugin_to_its_reference(runner, tmp_path, plugin):
    text = (tmp_path / plugin("CubeWrongSlope.apply", "cube_unmasked")).read_text()
    (finding,) = results.before_a_campaign(runner, Corpus(tmp_path / "c"), [text], 1, math.inf)
    assert "wrong gradient" in finding.entry.title
    assert finding.meets("new") and not finding.meets("regression")


@pytest.mark.slow
def test_pytest_has_one_test_for_each_operation(tmp_path, environment, plugin):
    words = ["--fuzz-kernel", plugin("cube_unmasked", "cube_in_place"), "--fuzz-time=5s"]
    words += ["--fuzz-device=emulated", "--fuzz-json=result.json"]
    command = [sys.executable, "-m", "pytest", "-p", "fuzz.pytest_plugin", *words]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert "1 failed, 1 passed" in done.stdout, done.stdout + done.stderr
    assert len(json.loads((tmp_path / "result.json").read_text())["operations"]) == 2
    assert len(Corpus(tmp_path / "fuzz-corpus").entries()) == 1
