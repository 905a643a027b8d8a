"""Export, AOTInductor, warm caches and ranks: a planted fault shows, and no refusal counts."""

import copy
import os
import subprocess
import sys
import textwrap
from dataclasses import replace
from pathlib import Path

import pytest

from corpus import Corpus
from fuzz.campaign.campaign import Campaign
from fuzz.reports import repro
from fuzz.runner import Runner, Setup
from fuzz.search.plan import Plan
from fuzz.triage.confirm import judge
from fuzz.values.excuses import unexcused
from oracles import twins
from oracles.case import Case, InvalidCase
from oracles.target import Device, Target
from oracles.verdict import DEADLOCK, DECLINED, Outcome, Stage, Verdict
from oracles.worker.limits import Limits

COMPILING = "torch.compiler.is_compiling()"
RANKS = """
    import os
    import torch.distributed as dist
    from torch.distributed.tensor import DTensor, Shard, distribute_tensor, init_device_mesh
"""


def case_of(body, calls="f(x)", header="", options="", **hints):
    lines = textwrap.indent(textwrap.dedent(body).strip(), " " * 8)
    return Case.parse(
        f"import torch\n{textwrap.dedent(header)}\nFUZZ = {hints!r}\n\n\n"
        f"def scenario(compile, device):\n    def fn(x):\n{lines}\n\n"
        f"    f = compile(fn{options})\n    x = torch.arange(-2.0, 4.0, device=device)\n"
        f"    return {calls}\n"
    )


def on_ranks(body, calls="f(x)", backend="eager"):
    return case_of(body, calls, RANKS, f", backend={backend!r}", ranks=2)


SAVED = case_of("return x * 0.375", route="export")
UNGUARDED = case_of(
    "return x * 2 if len(x) > 4 else x * 3", "f(x), f(x[:3])", "", ", dynamic=True", route="export"
)
STALE = {"body": "return x * (7.25 if TWIN else 6.25)", "header": "TWIN = False"}
SECOND_RANK = on_ranks("return x.relu()")


@pytest.fixture(scope="module")
def patch(cases):
    return cases / "patches" / "on_routes.py"


@pytest.fixture(scope="module")
def planted_runner(patch):
    with Runner(Setup(Target(device=Device.EMULATED, patches=(patch,)), "none", 1)) as started:
        yield started


def test_a_case_remembers_the_route_that_it_was_sent_by():
    case = case_of("return x + 1", exact=True).sent_by("export")
    hints = Case.parse(case.source).hints
    assert (hints.route, hints.exact) == ("export", True)
    with pytest.raises(InvalidCase, match="is one of"):
        case.sent_by("onnx")
    with pytest.raises(InvalidCase, match="takes --route"):
        Case.parse("import torch\ntorch.compile(abs)").sent_by("export")


def test_each_twin_has_its_own_source_on_the_same_lines():
    source = "y = 'é', (x - 1 if TWIN else x + (2 if TWIN else 3))\nz = (4\n  if TWIN else 5)\nw\n"
    assert twins.resolved(source, twin=True) == "y = 'é', (x - 1)\nz = ((4\n))\nw\n"
    assert twins.resolved(source, twin=False) == "y = 'é', (x + (3))\nz = ((5\n))\nw\n"


@pytest.mark.parametrize(
    ("case", "stage"),
    [
        (SAVED, Stage.DYNAMO),
        (UNGUARDED, Stage.DYNAMO),
        (case_of("return torch.nn.functional.silu(x)", route="export"), Stage.AOT),
    ],
    ids=["saving", "new inputs", "decompositions"],
)
def test_a_fault_of_export_shows_at_its_step(planted_runner, runner, case, stage):
    found = judge(planted_runner, case)
    assert (found.verdict, found.outcome.stage) == (Verdict.WRONG, stage)
    assert stage.export_step in found.title
    assert runner.run(case).untested is None


def test_state_that_export_builds_in_is_no_difference(runner):
    header = "STEPS = [torch.neg, 2]\nnorm = torch.nn.BatchNorm1d(1)"
    calls = "f(x), STEPS.append(3), f(x), STEPS.__setitem__(0, torch.abs), f(x), f(x[::2]), norm"
    case = case_of(
        "return STEPS[0](norm(x[:, None])) * STEPS[-1]",
        calls,
        header,
        ", dynamic=False",
        route="export",
    )
    assert runner.run(case).untested is None


@pytest.mark.parametrize(
    ("body", "calls", "hints"),
    [
        ("return x if x.sum() > 0 else -x", "f(x)", {}),
        ("LOG.append(1)\nreturn x + 1", "f(x)", {}),
        ("LOG.append(1)\nreturn x + 1", "f(x)", {"strict": True}),
        ("return x + 1", "f(x.requires_grad_()).sum().backward()", {}),
        ("x[0].add_(1)\nreturn x[1] * 2", "f([x, x[:]])", {}),
        ("x[0].add_(1)\nreturn x[1] * 2", "f([x, x[1:]])", {"saved": False}),
    ],
)
def test_what_export_refuses_by_design_is_skipped(runner, body, calls, hints):
    outcome = runner.run(case_of(body, calls, "LOG = []", route="export", **hints))
    assert (outcome.verdict, outcome.kind) == (Verdict.SKIPPED, DECLINED)


@pytest.mark.parametrize(
    ("body", "calls", "verdict"),
    [
        ("return x[0] + x[1]", "f([x, x[:]])", Verdict.PASS),
        ("return x.data * 2", "f(x)", Verdict.CRASH),
    ],
    ids=["shared memory that is only read", "a tensor that the tracer loses"],
)
def test_what_only_resembles_a_refusal_is_judged(runner, body, calls, verdict):
    assert runner.run(case_of(body, calls, route="export", saved=False)).verdict is verdict


def test_a_refusal_that_a_patch_brings_on_is_a_regression(faulty_runner, tmp_path, examine):
    case = case_of("return x.erfinv()", route="export", saved=False, decompositions="none")
    campaign = Campaign(faulty_runner, Corpus(tmp_path), Plan(1), gate="regression")
    finding = examine(campaign, case, faulty_runner.search(case)[0])
    assert finding.meets("regression")
    assert "erfinv is not supported" in finding.judgement.title
    old = case_of("return x if x.sum() > 0 else -x", route="export")
    assert faulty_runner.run(old).verdict is Verdict.SKIPPED


def test_a_doubt_about_eager_dtensors_hides_no_regression(faulty_runner):
    sharded = "distribute_tensor(x, init_device_mesh(device, (2,)), [Shard(0)])"
    body = "return (x.to_local() if isinstance(x, DTensor) else x[:3] + 4).relu()"
    case = on_ranks(body, f"f({sharded})")
    assert faulty_runner.alone().run(case).kind == "eager DTensor"
    found = judge(faulty_runner, case)
    assert (found.verdict, found.is_introduced) == (Verdict.WRONG, True)
    assert "Dynamo" in found.title


@pytest.mark.parametrize(("kind", "is_held"), [("broken promise", True), ("NameError", False)])
def test_only_a_doubt_that_torch_can_cause_is_held_to_the_reference(kind, is_held):
    assert bool(unexcused(SECOND_RANK, Outcome(Verdict.INVALID, kind))) == is_held


@pytest.mark.parametrize("artifacts", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_stale_graph_from_the_twin_is_put_down_to_the_cache(planted_runner, artifacts):
    outcome = planted_runner.run(case_of(**STALE, route="warm-cache", artifacts=artifacts))
    assert (outcome.verdict, outcome.needs_cache) == (Verdict.WRONG, True)
    assert planted_runner.run(case_of(**STALE)).verdict is Verdict.PASS


def test_a_fault_in_a_cast_to_float8_shows(planted_runner):
    case = case_of("return (x * 1.125).to(torch.float8_e4m3fn).float()")
    assert planted_runner.run(case).verdict is Verdict.WRONG


def test_a_fault_on_the_second_rank_alone_shows(planted_runner, runner):
    outcome = planted_runner.run(SECOND_RANK)
    assert (outcome.verdict, outcome.where) == (Verdict.WRONG, "rank 1's result")
    assert runner.run(SECOND_RANK).untested is None


def test_beside_a_gpu_ranks_run_on_the_emulator(runner):
    beside_a_gpu = copy.copy(runner)
    beside_a_gpu.build = replace(runner.build, device=Device.CUDA)
    assert beside_a_gpu.run(SECOND_RANK).untested is None
    assert beside_a_gpu.record(Verdict.PASS, "", SECOND_RANK).device == "emulated"


def test_a_deadlock_is_a_verdict_and_leaves_no_rank(runner, tmp_path):
    body = f"if not ({COMPILING} and dist.get_rank()):\n    dist.all_reduce(x)\nreturn x + 1"
    noted = f"open({str(tmp_path)!r} + f'/{{dist.get_rank()}}-{{os.getpid()}}', 'w').close(), f(x)"
    outcome = runner.run(on_ranks(body, noted))
    assert (outcome.verdict, outcome.kind) == (Verdict.TIMEOUT, DEADLOCK)
    forked = [file.name.removeprefix("1-") for file in tmp_path.glob("1-*")]
    assert forked
    assert not any(Path("/proc", pid).exists() for pid in forked)


def test_the_error_of_one_rank_is_reported_and_not_the_others_lost_connection(runner):
    body = f"if {COMPILING} and dist.get_rank():\n    return None\nreturn x + 1"
    outcome = runner.run(on_ranks(body, "f(x).neg(), dist.barrier()"))
    assert (outcome.verdict, outcome.kind) == (Verdict.CRASH, "AttributeError")


@pytest.mark.parametrize(
    ("wrong", "verdict"),
    [(COMPILING, Verdict.WRONG), (f"isinstance(x, DTensor) and not {COMPILING}", Verdict.INVALID)],
)
def test_dtensors_are_compared_with_whole_tensors_too(runner, wrong, verdict):
    sharded = "distribute_tensor(x, init_device_mesh(device, (2,)), [Shard(0)])"
    calls = f"torch.utils._pytree.tree_map_only(DTensor, DTensor.full_tensor, f({sharded}))"
    assert runner.run(on_ranks(f"return x * (3 if {wrong} else 2)", calls)).verdict is verdict


@pytest.mark.slow
def test_a_fault_of_aotinductor_shows_even_beside_the_emulator(cases):
    target = Target(device=Device.EMULATED, patches=(cases / "patches" / "silu_slope.py",))
    case = case_of("return torch.nn.functional.silu(x)", route="aoti", saved=False)
    with Runner(Setup(target, "none", 1, Limits(seconds=400))) as own:
        outcome = own.run(case)
    assert (outcome.verdict, outcome.part) == (Verdict.WRONG, "AOTInductor")


@pytest.mark.slow
@pytest.mark.parametrize(
    "case",
    [SAVED, case_of("return x[0] * 0.375", "f([x])", route="export"), SECOND_RANK]
    + [case_of(**STALE, route="warm-cache", artifacts=saved) for saved in (False, True)],
    ids=["export", "export in full", "ranks", "cache", "artifacts"],
)
def test_a_script_goes_the_way_of_its_finding(planted_runner, patch, tmp_path, case):
    script = repro.pasted(case, planted_runner.run(case), Device.CPU, patched=True)
    (file := tmp_path / "script.py").write_text(script)
    environment = os.environ | {"TORCHINDUCTOR_VEC_ISA_OK": "1"}
    with_fault, without = (
        subprocess.run([sys.executable, file, *more], env=environment, capture_output=True)
        for more in ([patch], [])
    )
    assert b"not close" in with_fault.stderr, with_fault.stderr.decode()
    assert (with_fault.returncode, without.returncode) == (1, 0), without.stderr.decode()
