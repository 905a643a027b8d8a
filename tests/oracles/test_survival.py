import contextlib
import threading
from pathlib import Path

import pytest

from fuzz.runner import Runner, Setup
from oracles.case import Case
from oracles.run import Run
from oracles.target import Device, SetupError, Target
from oracles.verdict import Verdict
from oracles.worker.limits import Limits
from oracles.worker.pool import Pool


@pytest.fixture(scope="module")
def strict_runner():
    with Runner(
        Setup(Target(device=Device.EMULATED), jobs=1, limits=Limits(8, 300 << 20))
    ) as runner:
        yield runner


def in_backend(make_case, code):
    header = (
        f"import ctypes, os, sys, time\n\ndef backend(graph, inputs):\n    {code}\n    return graph"
    )
    return make_case("return x + 1", header, backend="backend")


@pytest.mark.parametrize(
    ("code", "verdict", "message"),
    [
        ("ctypes.string_at(0)", Verdict.CRASH, "the process died with SIGSEGV"),
        ("os._exit(3)", Verdict.CRASH, "the process died with exit status 3"),
        ("time.sleep(600)", Verdict.TIMEOUT, "no answer after 8 s"),
        ("while True: print('x' * 10_000)", Verdict.TIMEOUT, "no answer after 8 s"),
        ("[(b'x' * 2**24, time.sleep(0.02)) for _ in range(200)]", Verdict.CRASH, "GiB of memory"),
        ("os.write(1, b'x' * 50_000_000)", Verdict.PASS, ""),
    ],
)
def test_a_fault_costs_one_worker_and_yields_a_verdict(
    strict_runner, make_case, code, verdict, message
):
    outcome = strict_runner.run(in_backend(make_case, code))
    assert outcome.verdict is verdict
    assert message in outcome.message
    assert len(outcome.detail) < 20_000
    assert strict_runner.run(make_case("return x + 1")).verdict is Verdict.PASS


def test_a_full_disk_stops_the_command_and_is_no_finding(strict_runner, make_case):
    with pytest.raises(SetupError, match="is full"):
        strict_runner.run(
            in_backend(make_case, "os.write(os.open('/dev/full', os.O_WRONLY), b'x')")
        )


def test_a_death_on_the_eager_side_is_invalid(strict_runner, make_case):
    outcome = strict_runner.run(make_case("return x", "import os\nos.abort()"))
    assert outcome.verdict is Verdict.INVALID
    assert outcome.message == "on the eager side, the process died with SIGABRT"


@pytest.mark.gpu
def test_a_sticky_cuda_error_costs_one_worker(gpu_runner, make_case):
    outcome = gpu_runner.run(make_case("return x[x.long() * (100 if compiling else 0)]"))
    assert outcome.verdict is Verdict.CRASH
    assert gpu_runner.run(make_case("return x + 1")).verdict is Verdict.PASS


def test_a_worker_that_cannot_be_restored_is_replaced(strict_runner, make_case):
    strict_runner.run(
        make_case("return x", "torch.KEPT = torch.inference_mode()\ntorch.KEPT.__enter__()")
    )
    check = make_case("return x + 1", "assert not torch.is_inference_mode_enabled()")
    assert strict_runner.run(check).verdict is Verdict.PASS


@pytest.mark.parametrize(
    "leak",
    [
        "torch._C._functorch._grad_increment_nesting()",
        "torch._C._autograd._saved_tensors_hooks_disable('left over')",
        "torch.autograd.graph.saved_tensors_hooks(torch.zeros_like, torch.clone).__enter__()",
    ],
)
def test_autograd_state_that_a_case_leaves_reaches_no_other(strict_runner, make_case, leak):
    strict_runner.run(make_case("return x + 1", "", '"eager"', f"f(x), [{leak}, 0][1]"))
    header = """
        with torch.autograd.graph.save_on_cpu():
            W = torch.ones(()).requires_grad_()
        assert torch.autograd.grad(W.exp(), W)[0] > 2
    """
    assert strict_runner.run(make_case("return x + 1", header)).verdict is Verdict.PASS


def test_a_trace_that_fails_inside_inference_mode_reaches_no_other_case(strict_runner, make_case):
    header = """
        @torch.compiler.allow_in_graph
        def step(x):
            assert type(x).__name__ != "FunctionalTensor", "gave up"
            return x + 1
    """
    body = "with torch.inference_mode():\n    return step(x)"
    assert "gave up" in strict_runner.run(make_case(body, header, '"aot_eager"')).message
    header = "import gc\nassert not torch.is_inference_mode_enabled()\ngc.collect()"
    assert strict_runner.run(make_case("return x + 1", header)).verdict is Verdict.PASS


def test_a_spoilt_worker_costs_the_search_one_program(strict_runner, make_case):
    strict_runner.search(make_case("return x + 1", "torch.tril = None"))
    cases = [make_case(f"return torch.tril(x[None] + {n})") for n in (1, 2)]
    verdicts = [strict_runner.search(case)[0].verdict for case in cases]
    assert verdicts == [Verdict.INVALID, Verdict.PASS]


def test_an_operator_may_have_another_schema_than_in_an_earlier_case(strict_runner, make_case):
    for kind, given in (("torch.Tensor", "y"), ("list[torch.Tensor]", "[y]")):
        header = f"""
            @torch.library.custom_op("case::bump", mutates_args=["dst"])
            def bump(dst: {kind}) -> None:
                dst[0].add_(1)
        """
        case = make_case(f"y = x + 1\nbump({given})\nreturn y", header, backend='"inductor"')
        assert strict_runner.run(case).verdict is Verdict.PASS


@pytest.mark.parametrize(("room", "cache"), [(1, "kernels-2"), (1000, "kernels-0")])
def test_a_worn_worker_takes_its_files_and_a_full_cache_with_it(
    tmp_path, monkeypatch, make_case, room, cache
):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr("oracles.worker.pool._CASES_PER_WORKER", 2)
    monkeypatch.setattr("oracles.worker.spawning._KERNELS_PER_CACHE", room)
    pool = Pool(Target(device=Device.EMULATED), Limits(), threading.Event(), False, 0)
    try:
        for gain in range(2, 7):
            with pool.worker() as worker:
                worker.run(Run(make_case(f"return x * {gain}", backend='"inductor"')))
        kept = sorted(path.name for path in tmp_path.glob("*/*-[0-9]"))
        assert kept == [cache, "worker-2"]
    finally:
        pool.close()
    assert list(tmp_path.iterdir()) == []


def test_killed_workers_do_not_pile_up_as_zombies(wait_for):
    pool = Pool(Target(device=Device.EMULATED), Limits(), threading.Event(), False, 0)
    statuses = []
    with contextlib.closing(pool):
        for _ in range(5):
            with pool.worker(fresh=True) as worker:
                statuses.append(Path(f"/proc/{worker._pid}/status"))
            wait_for(lambda: "zombie" in statuses[-1].read_text())
        assert not any(status.exists() for status in statuses[:3])


def test_a_patch_that_raises_is_a_setup_error(tmp_path, make_case):
    (patch := tmp_path / "bad.py").write_text("import no_such_module")
    with pytest.raises(SetupError, match=r"bad\.py raised ModuleNotFoundError"):
        Runner(Setup(Target(device=Device.EMULATED, patches=(patch,)), against="none"))


@pytest.mark.parametrize("eager_bytes", ["2**32", "2**28"])
def test_tensors_too_large_for_the_emulator_are_skipped(strict_runner, make_case, eager_bytes):
    header = f"""
        import time

        def hold(compile):
            size = 2**32 if compile is torch.compile else {eager_bytes}
            for _ in range(size >> 24):
                yield torch.ones(2**24, dtype=torch.int8), time.sleep(0.02)
    """
    outcome = strict_runner.run(make_case("return x", header, result="len([*hold(compile)])"))
    assert outcome.verdict is Verdict.SKIPPED
    assert "--memory" in outcome.message


def test_a_script_past_the_memory_limit_is_refused_with_advice(strict_runner):
    source = """import time, torch
f = torch.compile(lambda x: x + 1, backend="eager")
kept = []
while True:
    kept.append(f(torch.rand(2**23))), time.sleep(0.1)
"""
    outcome = strict_runner.run(Case.parse(source))
    assert outcome.verdict is Verdict.INVALID
    assert "raise --memory, or stop it sooner with --calls" in outcome.message
