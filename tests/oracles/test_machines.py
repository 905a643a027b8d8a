"""Containers, hidden GPUs, and drivers that do not survive a fork."""

import contextlib
import json
import os
import threading

import pytest

from corpus import Record
from oracles.target import Build, Device, Target
from oracles.worker import gpus
from oracles.worker.limits import Limits
from oracles.worker.pool import Pool
from oracles.worker.resources import default_jobs

GIB = 1 << 30
# Two GPUs that only a process which imported torch itself can open.
FORK_HOSTILE_DRIVER = """
import os, sys

if sys.argv[0].endswith("zygote.py"):
    import torch._inductor.compile_fx

    importer, zeros = os.getpid(), torch.zeros

    def opening(*sizes, device=None, **keywords):
        if device == "cuda" and os.getpid() != importer:
            raise RuntimeError("Cannot re-initialize CUDA in forked subprocess")
        return zeros(*sizes, **keywords)

    torch.zeros = opening
    torch.cuda.is_available = lambda: sys._getframe(1).f_code.co_name == "set_up"
    torch.cuda.device_count = lambda: len(os.environ["CUDA_VISIBLE_DEVICES"].split(","))
"""


@pytest.fixture
def nvidia_smi(tmp_path, monkeypatch):
    (tool := tmp_path / "nvidia-smi").write_text(
        "#!/bin/sh\nprintf '0, GPU-aa11, 100\\n1, GPU-bb22, 8000\\n2, GPU-cc33, 6000\\n"
        "3, GPU-dd44, [N/A]\\n'"
    )
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")


@pytest.mark.parametrize(
    ("groups", "files", "jobs"),
    [
        ("0::/", {"memory.max": "max", "cpu.max": "max 100000"}, 56),
        ("0::/", {"memory.max": 6 * GIB}, 4),
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/job/step", {"job/memory.max": 3 * GIB, "job/step/memory.max": "max"}, 2),
        ("4:memory:/docker/1f", {"memory/memory.limit_in_bytes": 9 * GIB}, 6),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": 500, "cpu/cpu.cfs_period_us": 100}, 5),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100}, 56),
        ("0::/", {"memory.max": 1000}, 1),
    ],
)
def test_jobs_follow_the_limits_of_a_container(tmp_path, monkeypatch, groups, files, jobs):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    monkeypatch.setattr(os, "sysconf", lambda _: 1 << 20)
    named = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (named | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert default_jobs(None, tmp_path) == jobs


@pytest.mark.parametrize(
    ("visible", "count", "mebibytes"),
    [("1", 1, 8000), ("2, 1", 2, 12000), ("GPU-bb", 1, 8000), ("1,-1,0", 1, 8000), ("", 2, 200)],
)
def test_hidden_gpus_do_not_count(nvidia_smi, monkeypatch, visible, count, mebibytes):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert gpus.free_memory(count, rocm=False) == mebibytes << 20


@pytest.mark.parametrize(("visible", "rocm"), [("MIG-1f", False), ("3", False), ("1", True)])
def test_torch_is_asked_where_the_driver_cannot_tell(nvidia_smi, monkeypatch, visible, rocm):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    monkeypatch.setattr(gpus, "_ASK_TORCH", "print(123)")
    assert gpus.free_memory(1, rocm) == 123


@pytest.mark.parametrize(
    ("rocm", "given", "second"),
    [
        (False, {}, {"CUDA": "1"}),
        (False, {"CUDA": "5,3", "HIP": "0"}, {"CUDA": "3"}),
        (True, {"HIP": "4,6"}, {"HIP": "6"}),
        (True, {"CUDA": "4,6"}, {"CUDA": "6"}),
        (True, {"HIP": "4,6", "CUDA": "4,6"}, {"HIP": "6", "CUDA": "6"}),
        (True, {"ROCR": "4,6"}, {"HIP": "1"}),
    ],
)
def test_workers_take_only_visible_gpus(rocm, given, second):
    def spelled(variables):
        return {f"{name}_VISIBLE_DEVICES": value for name, value in variables.items()}

    assert gpus.only(3, 2, rocm, spelled(given)) == spelled(second)


@pytest.mark.slow
def test_workers_start_afresh_if_a_fork_cannot_open_the_gpu(nvidia_smi, tmp_path, monkeypatch):

    (tmp_path / "sitecustomize.py").write_text(FORK_HOSTILE_DRIVER)
    (patch := tmp_path / "patch.py").write_text(
        f"import json, os; json.dump(dict(os.environ), open({str(tmp_path / 'env')!r}, 'w'))"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1,2")
    target = Target(device=Device.CUDA, patches=(patch,))
    pool = Pool(target, Limits(memory=64 << 20), threading.Event(), False, 1)
    with contextlib.closing(pool), pool.worker() as worker:
        assert worker.coverage_points()
    assert json.loads((tmp_path / "env").read_text())["CUDA_VISIBLE_DEVICES"] == "2"


@pytest.mark.parametrize(
    ("version", "release"),
    [
        ("2.11.0+cu130", "2.11.0"),
        ("2.9.1+rocm6.4", "2.9.1"),
        ("2.12.0.dev20260101+cpu", "2.12.0.dev20260101"),
        ("2.12.0a0+git1f2e3d4", "2.12.0a0+git1f2e3d4"),
        ("2.9.0+rocm7.0.2.git1f2e3d4", "2.9.0+rocm7.0.2.git1f2e3d4"),
        ("2.9.0a0+50eac811a6.nv25.09", "2.9.0a0+50eac811a6.nv25.09"),
    ],
)
def test_a_build_is_known_by_its_commit_and_not_by_its_hardware(version, release):
    assert Build(version, "", "", Device.CPU, ()).release == release
    assert Record(version, "cpu", "pass").release == release


def test_each_source_build_has_its_own_record(make_entry):
    def record(commit, verdict="pass", time=0.0):
        return Record(f"2.12.0a0+git{commit}", "cpu", verdict, time=time)

    entry = make_entry().with_records([record("b", "wrong", 2.0), record("f", "pass", 1.0)])
    assert [entry.record_for(record(c)).verdict for c in "bfc"] == ["wrong", "pass", "wrong"]
