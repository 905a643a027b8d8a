"""Inductor compiles for the emulator as for a GPU. On a GPU, the same tests check that claim."""

import time

import pytest

from fuzz.triage import hardware
from fuzz.values import symptoms
from fuzz.values.judgement import Judgement
from oracles.case import Case
from oracles.emulator.errors import EmulatorLimit
from oracles.verdict import Verdict

CASE = """
import torch, torch.nn.functional as F
from torch._inductor.utils import run_and_get_code
{header}

def scenario(compile, device):
    inputs = [
        (torch.arange(torch.Size(s).numel(), device=device) % 7.0).view(s) / 4 for s in {shapes}
    ]
    result, codes = run_and_get_code(compile(lambda x, y=None, z=None: {body}, {options}), *inputs)
    code = "".join(codes)
    return result, not codes or bool({claim})
"""


def case(body, shapes, claim="True", options=None, header=""):
    return Case.parse(CASE.format(**locals() | {"options": f"options={options}"}))


@pytest.mark.parametrize(
    ("body", "shapes", "claim"),
    [
        ("(x + 1) @ y", [(8, 1025), (1025, 8)], "'(1056, 1)' in code"),
        ("torch.cat([x + 1, x.cos()]) * 2", [(4, 8)], "code.count('.run(') == 1"),
        ("F.linear(x, y, z).relu()", [(8, 8), (8, 8), (8,)], "'extern_kernels.mm' in code"),
        ("F.conv2d(x, y, z)", [(1, 2, 5, 5), (2, 2, 3, 3), (2,)], "'bias=None' in code"),
        ("x @ y", [(1, 8), (8, 1)], "'extern_kernels.mm' in code"),
        ("x.softmax(-1)", [(2, 2000)], "'online_softmax' in code"),
        ("x.sum(1)", [(16, 20000)], "code.count('.run(') == 2"),
        ("x.sum(1)", [(4, 8)], "'multi_processor_count=132' in code or device == 'cuda'"),
    ],
    ids="padding cat addmm convolution mm softmax split properties".split(),
)
def test_inductor_makes_the_choices_that_it_makes_for_a_gpu(any_runner, body, shapes, claim):
    outcome = any_runner.run(case(body, shapes, claim))
    assert outcome.verdict is Verdict.PASS, outcome.detail
    assert outcome.compiled


def test_loops_are_reordered_for_fusion(any_runner):
    body = "(x.sum(-1).T.contiguous(), x.amax(-1))"
    options = {"loop_ordering_after_fusion": True}
    outcome = any_runner.run(case(body, [(6, 10, 32)], "code.count('.run(') == 1", options))
    assert outcome.verdict is Verdict.PASS, outcome.detail


def test_programs_that_wait_for_each_other_finish(any_runner):
    options = {"triton.cooperative_reductions": True}
    outcome = any_runner.run(case("x.sum()", [(40000,)], "'x_grid_barrier' in code", options))
    assert outcome.verdict is Verdict.PASS, outcome.detail


@pytest.mark.parametrize(
    ("body", "options", "reason"),
    [
        ("x + 1", {"cpp_wrapper": True}, "cpp_wrapper"),
        ("(x + 1).sum(0)", {"benchmark_fusion": True}, "benchmark_fusion"),
        ("x + 1", {"triton.store_cubin": True}, "store_cubin"),
        ("x.view(-1).expand(40000, -1).amax(1)", None, "too large"),
    ],
)
def test_what_only_a_gpu_can_do_is_skipped(runner, body, options, reason):
    outcome = runner.run(case(body, [(256, 256)], options=options))
    assert outcome.verdict is Verdict.SKIPPED, outcome.detail
    assert reason in outcome.message


def test_max_autotune_without_templates_runs(any_runner):
    outcome = any_runner.run(case("x.cos() + x.T", [(40, 40)], options={"max_autotune": True}))
    assert outcome.verdict is Verdict.PASS, outcome.detail


def test_a_slow_loop_is_given_up_long_before_its_deadline(monkeypatch):
    from oracles.emulator.limits import Pace

    clock = iter([0.0, 0.2, 0.2])
    monkeypatch.setattr(time, "thread_time", lambda: next(clock))
    pace = Pace(1000, time.monotonic() + 100)
    pace.check(500)
    with pytest.raises(EmulatorLimit):
        pace.check(1)


BUILT = """
import torch
from unittest import mock
from torch._inductor.runtime.triton_heuristics import CachingAutotuner
FUZZ = {{"winner": {winner}}}

def scenario(compile, device):
    build, x = CachingAutotuner._precompile_config, torch.ones(1000, device=device)
    with mock.patch.object(CachingAutotuner, "_precompile_config", autospec=True) as spy:
        spy.side_effect = build
        compile(lambda x: x + 1)(x)
    return [call.args[1].kwargs["XBLOCK"] for call in spy.call_args_list] in ([], [{block}])
"""


@pytest.mark.parametrize(("winner", "block"), [(0, 256), (1, 128), (2, 256)])
def test_the_winner_is_the_only_pointwise_config_built(any_runner, winner, block):
    outcome = any_runner.run(Case.parse(BUILT.format(winner=winner, block=block)))
    assert outcome.verdict is Verdict.PASS, outcome.detail
    assert outcome.compiled


STRAY = """
import torch, triton, triton.language as tl
{padding}
@triton.jit
def fetch(at):
    return tl.load(at)

@triton.jit
def {name}(x, out, shift):
    i = tl.arange(0, 4)
    tl.store(out + i, fetch(x + i + shift))

def scenario(compile, device):
    def fn(x):
        out = torch.empty_like(x)
        {name}[(1,)](x, out, 4 * torch.compiler.is_compiling())
        return out
    return compile(fn, backend="eager")(torch.ones(4, device=device))
"""


def test_a_stray_access_names_its_kernel_and_line_but_not_in_its_signature(runner):
    seen = set()
    for name, padding, line in (("shifted", "", 11), ("moved", "\n\n", 13)):
        stray = Case.parse(STRAY.format(name=name, padding=padding))
        outcome = runner.run(stray)
        assert f"(in {name}, line {line}: tl.store(out + i, fetch(" in outcome.message
        seen.add(symptoms.symptom(stray, outcome).partition(" in torch")[0])
    assert seen == {"crash: KernelFault: a kernel made an out-of-bounds load"}


ONLY_WITH = """
import torch

def scenario(compile, device):
    result = compile(lambda x: x + 1, backend={backend!r})(torch.ones(4, device=device))
    return result + (compile is torch.compile and torch._inductor.config.cpu_backend in {on})
"""


@pytest.mark.parametrize(
    ("backend", "on", "verdict"),
    [
        ("inductor", ["triton", "cpp"], "wrong"),
        ("inductor", ["triton"], "pass"),
        ("eager", ["triton", "cpp"], "wrong"),
    ],
)
@pytest.mark.slow
def test_an_emulated_failure_is_tried_on_the_cpu(runner, make_entry, backend, on, verdict):
    failing = Case.parse(ONLY_WITH.format(backend=backend, on=on))
    record = hardware.real_record(runner, Judgement(failing, runner.run(failing)))
    assert (record.device, record.verdict) == ("cpu", verdict)
    entry = make_entry().with_records([runner.record(Verdict.WRONG, ""), record])
    assert entry.confirmed_on == ["cpu"] * (verdict == "wrong")
