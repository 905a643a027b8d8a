"""Correct cases that are unusual pass, and a real error in each of them is still noticed."""

import contextlib

import pytest
import torch

from oracles.case import Case
from oracles.judge.calls import untouched
from oracles.judge.facts import observe
from oracles.judge.subject import CompiledSide, Side, Subject
from oracles.judge.trial import judge
from oracles.routes.torch_compile import TorchCompile
from oracles.verdict import Stage, Verdict
from oracles.worker import gpus

CORRECT = (
    "own_backend_random in_thread thread_dropout_script repeated_indices flags_set_late "
    "tf32_turned_on"
)


@pytest.mark.parametrize("name", CORRECT.split())
def test_a_correct_case_passes(any_runner, cases, name):
    outcome = any_runner.run(Case.read(cases / "trust" / f"{name}.py"))
    assert (outcome.verdict, outcome.untested) == (Verdict.PASS, None), outcome.message


@pytest.mark.parametrize(("error", "verdict"), [(0, Verdict.PASS), (1, Verdict.WRONG)])
def test_a_scatter_into_overlapping_windows_is_judged_outside_the_overlap(
    any_runner, make_case, error, verdict
):
    body = f"return x.unfold(0, 2, 1).slice_scatter(x[:3, None] * 9, 1, 1) + {error} * compiling"
    assert any_runner.run(make_case(body, backend='"inductor"')).verdict is verdict


def test_a_fault_in_a_thread_is_noticed(runner, cases):
    source = (cases / "trust" / "in_thread.py").read_text()
    wrong = source.replace("- x.var(1)", "- x.var(1) + torch.compiler.is_compiling()")
    assert runner.run(Case.parse(wrong)).verdict is Verdict.WRONG


def test_the_emulator_builds_triton_kernels_in_a_thread_too(runner, make_case):
    header = "from concurrent.futures import ThreadPoolExecutor"
    result = "ThreadPoolExecutor(1).submit(f, x.view(4, 1).long()).result()"
    case = make_case("return x.amin(-2, True) + x", header, '"inductor"', result)
    assert runner.run(case).verdict is Verdict.PASS


def test_a_fault_of_a_back_end_of_ones_own_is_not_put_down_to_torch(runner, make_case):
    outcome = runner.run(make_case("return x + 1", backend="lambda graph, _: lambda x: [x]"))
    assert (outcome.verdict, outcome.stage) == (Verdict.WRONG, Stage.BACKEND)


@pytest.mark.parametrize(
    "write",
    ["index_put((i,), v)", "index_copy(0, i, v)", "put(i, v)", "scatter(0, i, v)"],
)
@pytest.mark.parametrize(("fault", "verdict"), [(0, Verdict.PASS), (1, Verdict.WRONG)])
def test_only_a_place_that_is_written_twice_may_hold_either_value(
    any_runner, make_case, write, fault, verdict
):
    body = f"""
        i, v = torch.tensor([1, 1, 1, 2], device=x.device), x * 10
        if compiling:
            i, v = i.roll(2), v.roll(2) + {fault} * (i.roll(2) == 2)
        return x.{write}
    """
    assert any_runner.run(make_case(body)).verdict is verdict


@pytest.mark.parametrize(("edges", "verdict"), [("x", "wrong"), ("x.flip(0)", "pass")])
@pytest.mark.parametrize("search", ["searchsorted({}, x)", "bucketize(x, {})"])
def test_only_a_search_in_unsorted_data_may_end_anywhere(runner, make_case, search, edges, verdict):
    case = make_case(f"return torch.{search.format(edges)} + compiling")
    assert runner.run(case).verdict == verdict


def test_noise_in_the_inputs_is_not_taken_for_rounding(runner, cases):
    outcome = runner.run(Case.read(cases / "trust" / "unseeded_case.py"))
    assert (outcome.verdict, outcome.kind) == (Verdict.INVALID, "unstable")


@pytest.mark.parametrize(
    ("eager", "compiled", "kind"),
    [
        ("y.contiguous()", "y.mT.contiguous().mT", "memory format"),
        ("y.contiguous(memory_format=torch.channels_last)", "y.contiguous()", "memory format"),
        ("y.mT.contiguous().mT", "y.contiguous()", ""),
        ("y.contiguous(memory_format=torch.channels_last)[:0]", "y[:0]", ""),
        ("(y * 1, x)", "(y.mT.contiguous().mT, x + 1)", "values"),
    ],
)
def test_a_result_may_not_lose_its_memory_format(runner, make_case, eager, compiled, kind):
    body = f"y = x.repeat(6).view(1, 2, 3, 4)\nreturn {compiled} if compiling else {eager}"
    assert runner.run(make_case(body)).kind == kind


def test_the_judge_takes_a_live_call():
    class Live(Subject):
        def __init__(self, factor):
            self.x, self.factor = torch.linspace(0.1, 1, 99), factor

        def eager(self, *contexts, compile=untouched, launches=None):
            with contextlib.ExitStack() as stack:
                for context in contexts:
                    stack.enter_context(context)
                return Side(observe(compile(lambda x: (x + 1000) - 1000)(self.x), {}))

        def compiled(self, *contexts, last_stage=None, around=None):
            compilation = TorchCompile(None, print, None)
            return CompiledSide(observe(self.x * self.factor, {}), compilation=compilation)

    assert [judge(Live(factor)).verdict for factor in (1, 1.1)] == [Verdict.PASS, Verdict.WRONG]


@pytest.mark.parametrize(
    ("said", "fault"),
    [
        (
            "AcceleratorError: CUDA error: an illegal memory access was encountered",
            "illegal memory",
        ),
        ("RuntimeError: Triton Error [CUDA]: an illegal memory access was encountered", "illegal"),
        ("RuntimeError: CUDA driver error: misaligned address", "misaligned address"),
        ("RuntimeError: CUDA error: out of memory", None),
    ],
)
def test_a_fault_on_the_gpu_is_read_from_a_traceback(said, fault):
    assert fault in gpus.fault_in(said) if fault else gpus.fault_in(said) is None


STRAY = """
    import triton
    import triton.language as tl

    @triton.jit
    def stray(out, step):
        tl.store(out + step.to(tl.int64) * 2**30, 1.0)
"""


@pytest.mark.gpu
@pytest.mark.parametrize("backend", ['"eager"', '"inductor"'])
def test_an_illegal_access_on_the_gpu_is_named(gpu_runner, make_case, backend):
    body = "y = x + 1\nstray[(1,)](y, 99 if compiling else 0)\nreturn y"
    outcome = gpu_runner.run(make_case(body, STRAY, backend))
    assert (outcome.verdict, outcome.kind) == (Verdict.CRASH, "KernelFault"), outcome.message
    assert "illegal memory access" in outcome.message
    assert gpu_runner.run(make_case("return x + 1")).verdict is Verdict.PASS


def test_products_can_be_padded(any_runner, make_case):
    options = ', options={"force_shape_pad": True}'
    body = "y = x.repeat(105)\nreturn (y[:399].view(19, 21) @ y[:357].view(21, 17)).sum(1)"
    outcome = any_runner.run(make_case(body, backend='"inductor"', options=options))
    assert outcome.verdict is Verdict.PASS, outcome.detail
    assert "lowering:aten.constant_pad_nd" in outcome.steps
