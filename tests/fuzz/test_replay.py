import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from corpus import Corpus, Record
from fuzz import Checker, generate
from fuzz.cli.commands.bisect import failing_ranges
from fuzz.reports import repro, stored
from fuzz.triage.confirm import judge
from fuzz.triage.replay import Status, replay_entry
from oracles.target import Device
from oracles.verdict import Outcome, Stage, Verdict

BODIES = {"pass": "return x + 1", "wrong": "return x + compiling"}


@pytest.mark.parametrize(
    ("recorded", "now", "status", "worse"),
    [
        ("wrong", "wrong", Status.STILL_FAILING, False),
        ("wrong", "pass", Status.FIXED, False),
        ("pass", "wrong", Status.REGRESSED, True),
        ("pass", "pass", Status.STILL_PASSING, False),
        ("crash", "wrong", Status.CHANGED, False),
        ("graph-break", "wrong", Status.CHANGED, True),
        ("flaky", "pass", Status.FLAKY, False),
    ],
)
def test_replay_compares_with_the_record(
    runner, tmp_path, make_case, make_entry, recorded, now, status, worse
):
    entry = make_entry(records=[runner.record(Verdict(recorded), "")])
    Corpus(tmp_path).add(entry, {"case.py": make_case(BODIES[now]).source})
    replay = replay_entry(runner, Corpus(tmp_path), entry)
    assert (replay.status, replay.is_worse, replay.basis) == (status, worse, "this build's record")


@pytest.mark.parametrize(
    ("recorded", "status"),
    [
        ("crash: AssertionError, with op.any", Status.STILL_FAILING),
        ("crash: KeyError", Status.CHANGED),
    ],
)
def test_a_crash_is_held_to_its_symptom_and_not_to_what_it_needs(
    runner, tmp_path, make_case, make_entry, recorded, status
):
    header = "FUZZ = {'blame': 'op.any'}\ndef checked(flag):\n    assert not flag"
    case = make_case("return x + 1, compiling", header, '"eager"', "checked(f(x)[1])")
    entry = make_entry(records=[runner.record(Verdict.CRASH, recorded)])
    Corpus(tmp_path).add(entry, {"case.py": case.source})
    replay = replay_entry(runner, Corpus(tmp_path), entry)
    assert replay.status == status


@pytest.mark.slow
def test_a_regression_fails_replay_until_it_is_recorded(cli, tmp_path, make_case, make_entry):
    entry = make_entry(records=[Record("2.1.0", "emulated", "pass", python="3.8.1")], seed=8)
    Corpus(tmp_path / "c").add(entry, {"case.py": make_case(BODIES["wrong"]).source})
    first = cli("replay", "c", "--device", "emulated", json=True)
    (result,) = first.json["results"]
    assert (first.status, result["status"], result["seed"]) == (1, "regressed", 8)
    assert "the record of torch 2.1.0 under Python 3.8" in first.out
    assert cli("replay", "bug", "--corpus", "c", "--device", "emulated", "--record").status == 0
    assert [r.verdict for r in Corpus(tmp_path / "c").read("bug").records] == ["pass", "wrong"]


def test_a_replay_that_could_run_nothing_does_not_pass(cli):
    done = cli("replay", "cuda_graph_keeps_cpu_scalar", "--device", "emulated", "--against", "none")
    assert (done.status, done.out.splitlines()[-1]) == (2, "1 not run")


def test_without_a_record_replay_compares_with_the_other_interpreter(
    faulty_runner, tmp_path, make_case, make_entry, monkeypatch
):
    monkeypatch.setattr(
        faulty_runner, "setup", replace(faulty_runner.setup, against=sys.executable)
    )
    entry = make_entry(records=[Record("2.1.0", "emulated", "wrong")])
    Corpus(tmp_path).add(entry, {"case.py": make_case("return x.sigmoid()").source})
    replay = replay_entry(faulty_runner, Corpus(tmp_path), entry)
    assert replay.status is Status.REGRESSED
    assert "--against" in replay.basis


def run_repro(runner, case, folder, environment, *arguments):
    (path := folder / "repro.py").write_text(
        stored.files_of(runner, judge(runner, case))["repro.py"]
    )
    alone = {name: value for name, value in environment.items() if name != "PYTHONPATH"}
    alone |= {"PYTHONPYCACHEPREFIX": str(folder.parent / "bytecode"), "PYTHONDONTWRITEBYTECODE": ""}
    return subprocess.run(
        [sys.executable, path, *arguments], env=alone, capture_output=True, text=True
    )


@pytest.mark.slow
def test_a_repro_fails_while_the_bug_is_there(
    faulty_runner, make_case, tmp_path, environment, cases
):
    case = make_case("return {'y': [x.sigmoid()]}")
    there = run_repro(faulty_runner, case, tmp_path, environment, cases / "patches" / "faulty.py")
    assert there.returncode == 1
    assert "eager: {'y'" in there.stdout
    assert "compiled: {'y'" in there.stdout
    assert run_repro(faulty_runner, case, tmp_path, environment).returncode == 0


def test_a_repro_stops_at_the_stage_that_it_describes(runner, make_case, tmp_path, environment):
    case = make_case("return x + compiling", backend='"inductor"', options=', mode="default"')
    done = run_repro(runner, case, tmp_path, environment | {"CXX": "no-such-compiler"})
    assert (done.returncode, "not close" in done.stderr) == (1, True), done.stderr


def test_a_repro_keeps_its_sides_apart(runner, make_case, tmp_path, environment):
    body = "return x + (compiling and 'SEEN' not in os.environ)"
    case = make_case(body, "import os", result="f(x), os.environ.update(SEEN='1')")
    assert run_repro(runner, case, tmp_path, environment).returncode == 1


@pytest.mark.parametrize("slots", [True, False])
def test_a_repro_compares_an_object_too_damaged_to_print(
    runner, make_case, tmp_path, environment, slots
):
    header = f"""
        import dataclasses

        @dataclasses.dataclass(slots={slots})
        class Box:
            held: int

        @torch.compiler.disable
        def made(damaged):
            return Box.__new__(Box) if damaged else Box(1)
    """
    done = run_repro(
        runner, make_case("return x + 1, made(compiling)", header), tmp_path, environment
    )
    assert "eager True, compiled False" in done.stderr
    assert "compiled: cannot be printed" in done.stdout


@pytest.mark.parametrize(("recorded", "status"), [("KeyError", 1), ("NameError", 2)])
def test_a_repro_of_gpu_code_takes_no_other_failure_on_the_cpu_for_its_bug(
    make_case, tmp_path, environment, recorded, status
):
    case = make_case("return x + 1", backend="lambda graph, inputs: {}[0]")
    crash = Outcome(Verdict.CRASH, recorded, stage=Stage.INDUCTOR)
    (path := tmp_path / "repro.py").write_text(repro.script(case, crash, Device.EMULATED, False))
    done = subprocess.run(
        [sys.executable, path], env=environment | {"CUDA_VISIBLE_DEVICES": ""}, capture_output=True
    )
    assert done.returncode == status, done.stderr


KERNEL = """
    import triton, triton.language as tl

    @triton.autotune([triton.Config({"GAIN": gain}) for gain in (0, 1)], key=[])
    @triton.jit
    def fill(out, value, GAIN: tl.constexpr):
        tl.store(out, value * GAIN)
"""


def test_a_repro_with_a_kernel_needs_a_gpu(any_runner, make_case, tmp_path, environment):
    case = make_case("fill[(1,)](x, 2 + compiling)\nreturn x", KERNEL)
    on_gpu = any_runner.build.device == "cuda"
    done = run_repro(
        any_runner, case, tmp_path, environment | ({} if on_gpu else {"CUDA_VISIBLE_DEVICES": ""})
    )
    assert done.returncode == (1 if on_gpu else 2), done.stderr
    assert ("not close" in done.stderr) if on_gpu else ("python -m fuzz check" in done.stdout)


READS_PAST_THE_END = """
    import triton, triton.language as tl

    @triton.jit
    def peek(src, out, index):
        tl.store(out, tl.load(src + index))
"""


@pytest.mark.gpu
@pytest.mark.skipif(not shutil.which("compute-sanitizer"), reason="needs compute-sanitizer")
@pytest.mark.usefixtures("gpu_runner")
@pytest.mark.parametrize(("index", "status"), [("3 + 4 * compiling", 1), ("3", 0)])
def test_a_repro_shows_a_stray_load_that_changes_no_result(make_case, tmp_path, index, status):
    case = make_case(f"peek[(1,)](x, x.clone(), {index})\nreturn x + 1", READS_PAST_THE_END)
    fault = Outcome(Verdict.CRASH, "KernelFault", stage=Stage.DYNAMO)
    (path := tmp_path / "repro.py").write_text(repro.script(case, fault, Device.EMULATED, False))
    done = subprocess.run([sys.executable, path], capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    assert ("Invalid __global__ read" in done.stdout) == bool(status)


def test_the_api_generates_checks_and_replays(tmp_path, make_case, make_entry):
    wrong = make_case(BODIES["wrong"]).source
    Corpus(tmp_path).add(make_entry(), {"case.py": wrong})
    assert generate(1, 2) == generate(1, 2) != generate(1, 3)
    with Checker(device="emulated") as checker:
        assert checker.check(wrong).verdict == "wrong"
        assert checker.check_file(tmp_path / "missing.py").verdict == "invalid"
        assert [(r.verdict, r.status) for r in checker.replay(tmp_path)] == [
            ("wrong", "unrecorded")
        ]


def test_bisect_finds_each_range():
    assert failing_ranges(list(zip("abcde", [True, False, True, True, False], strict=True))) == [
        {"last_good": None, "first_bad": "a", "last_bad": "a", "fixed_in": "b"},
        {"last_good": "b", "first_bad": "c", "last_bad": "d", "fixed_in": "e"},
    ]


@pytest.mark.slow
def test_bisect_names_the_subsystem_of_an_inductor_failure(cli, tmp_path, make_case):
    header = """
        from torch._inductor import lowering
        table, aten = lowering.lowerings, torch.ops.aten
        table[aten.erfc.default] = table[aten.erf.default]
    """
    (tmp_path / "case.py").write_text(make_case("return x.erfc()", header, '"inductor"').source)
    done = cli("bisect", "case.py", "--python", sys.executable, "--device", "emulated", json=True)
    assert done.json["results"][0]["subsystem"].startswith("lowerings")
    assert "no later build passes" in done.out
