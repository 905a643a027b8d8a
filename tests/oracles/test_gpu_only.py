"""CUDA graphs, streams and huge tensors: what is said of them, and that a fault in each is seen."""

import subprocess
import sys

import pytest

from oracles.case import Case
from oracles.verdict import Verdict
from oracles.worker import gpu_memory, gpus

REPLAYED = """
from unittest import mock

import torch
from torch._inductor.cudagraph_trees import CUDAGraphNode


def scenario(compile, device):
    f, out = compile(lambda x: x * 2, mode="reduce-overhead"), []
    with mock.patch.object(CUDAGraphNode, "run_graph", {run_graph}):
        for n in range({calls}):
            out.append(f(torch.full((4,), n + 1.0, device=device)).clone())
    return out
"""
ONLY_ONCE = "lambda node: out[1:] or node.graph.replay()"

STREAMED = """
import torch


def scenario(compile, device):
    side, x, out = torch.cuda.Stream(), torch.zeros(4, device=device), []

    def fn(x):
        if {waits}:
            torch._dynamo.graph_break()
            side.synchronize()
            torch._dynamo.graph_break()
        return x + {added}

    f = compile(fn, backend="eager")
    for _ in range(4):
        torch.cuda.synchronize()
        with torch.cuda.stream(side):
            torch.ones(2**18, 2, device=device).cumsum(0)
            x.add_(1)
        out.append(f(x))
    return out
"""

HUGE = """
from unittest import mock

import torch
from torch._inductor.codegen.simd import SIMDScheduling

FUZZ = {{"exact": True, "gpu_memory": {gib}}}


def scenario(compile, device):
    x = torch.ones(2**19 + 8, 4096, dtype=torch.bfloat16, device=device)
    x[-1] = 2
    fits = {fits}
    with mock.patch.object(SIMDScheduling, "can_use_32bit_indexing", staticmethod(fits)):
        return compile(lambda x: x[:, :2] + 1)(x)
"""
STOCK = "SIMDScheduling.can_use_32bit_indexing"


def replayed(calls, run_graph="CUDAGraphNode.run_graph"):
    return Case.parse(REPLAYED.format(calls=calls, run_graph=run_graph))


def huge(gib, fits=STOCK):
    source = HUGE.format(gib=gib, fits=fits)
    return Case.parse(source)


def test_without_a_gpu_no_graph_is_replayed_and_a_huge_case_is_skipped(runner):
    outcome = runner.run(replayed(4))
    assert (outcome.cuda_graph_replays, outcome.skipped_cuda_graphs) == (0, True)
    outcome = runner.run(huge(6))
    assert (outcome.verdict, outcome.message[:22]) == (Verdict.SKIPPED, "needs a GPU with 6 GiB")


@pytest.mark.gpu
def test_replays_are_counted_and_a_case_with_none_says_so(gpu_runner):
    outcome = gpu_runner.run(replayed(5))
    assert (outcome.verdict, outcome.cuda_graph_replays) == (Verdict.PASS, 3)
    assert "no CUDA graph was replayed" in gpu_runner.run(replayed(2)).notes[0]


@pytest.mark.gpu
def test_a_replay_that_does_nothing_is_seen(gpu_runner):
    outcome = gpu_runner.run(replayed(4, ONLY_ONCE))
    assert (outcome.verdict, outcome.where) == (Verdict.WRONG, "result[2]")


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("waits", "added", "verdict"),
    [
        ("True", "1", Verdict.PASS),
        ("not torch.compiler.is_compiling()", "1", Verdict.WRONG),
        ("False", "torch.compiler.is_compiling() / 2", Verdict.INVALID),
    ],
    ids=["kept", "lost", "never-written"],
)
def test_a_lost_wait_is_wrong_and_a_race_in_the_case_is_invalid(gpu_runner, waits, added, verdict):
    outcome = gpu_runner.run(Case.parse(STREAMED.format(waits=waits, added=added)))
    assert outcome.verdict is verdict, outcome.message


@pytest.mark.gpu
def test_offsets_of_32_bits_into_a_huge_tensor_are_seen(gpu_runner):
    assert gpu_runner.run(huge(6)).verdict is Verdict.PASS
    assert gpu_runner.run(huge(6, "lambda *args: True")).verdict.fails


@pytest.mark.gpu
@pytest.mark.parametrize(("gib", "said"), [(2, "does not fit"), (10_000, "a case may have")])
def test_a_case_that_does_not_fit_is_skipped(gpu_runner, gib, said):
    outcome = gpu_runner.run(huge(gib))
    assert outcome.verdict is Verdict.SKIPPED
    assert said in outcome.message


def test_only_a_request_for_more_than_the_whole_gpu_is_no_shortage():
    error = "CUDA out of memory. Tried to allocate {}. GPU 0 has a total capacity of 79.18 GiB of"
    assert "4.00 GiB" in gpus.shortage_in(error.format("4.00 GiB"))
    assert gpus.shortage_in(error.format("512.00 MiB"))
    assert gpus.shortage_in(error.format("4096.00 GiB")) is None


def test_a_share_of_memory_waits_for_its_holder_who_may_be_killed(tmp_path):
    holds = "import fcntl, sys; f = open(sys.argv[1], 'a'); fcntl.lockf(f, 2, 6); print(); input()"
    path, waits = tmp_path / "memory", []
    with subprocess.Popen(
        [sys.executable, "-uc", holds, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        holder.stdout.readline()
        with path.open("a") as shares:
            gpu_memory.take(shares, 4, 10, lambda: waits.append("small"))
        with path.open("a") as shares:
            gpu_memory.take(shares, 5, 10, lambda: (waits.append("large"), holder.kill()))
            with pytest.raises(gpu_memory.DoesNotFit):
                gpu_memory.take(shares, 11, 10, print)
    assert set(waits) == {"large"}
