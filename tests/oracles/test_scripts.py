import importlib.util
from pathlib import Path

import pytest
import torch

from oracles.case import Case
from oracles.judge.subject import is_gradient
from oracles.sides.recording import Recorder

SCRIPTS = sorted((Path(__file__).parents[1] / "cases" / "scripts").glob("*.py"))


@pytest.mark.parametrize("path", SCRIPTS, ids=lambda path: path.stem)
def test_a_script_gets_the_verdict_that_its_name_starts_with(faulty_runner, path):
    outcome = faulty_runner.run(Case.read(path))
    assert outcome.verdict == path.stem.partition("_")[0], outcome.detail
    if outcome.verdict == "pass":
        assert outcome.compiled == (path.stem != "pass_uncalled")
    if outcome.verdict == "skipped":
        assert outcome.message == "needs a GPU"
    else:
        assert outcome.moved_off_gpu == ("cuda" in path.stem)


@pytest.mark.gpu
def test_a_script_that_names_cuda_runs_on_a_gpu(gpu_runner):
    outcome = gpu_runner.run(Case.read(SCRIPTS[0].with_name("pass_cuda.py")))
    assert (outcome.verdict, outcome.compiled) == ("pass", True)


def script(body):
    return Case.parse(f"import sys, time, torch\n{body}\n")


@pytest.mark.parametrize(
    ("check", "said"),
    [
        ("assert not seen, 'was traced'", "fails its assertion on line 5: was traced"),
        ("sys.exit(3 * len(seen))", "exits with status 3"),
    ],
)
def test_a_scripts_own_check_that_fails_only_when_compiled_is_wrong(runner, check, said):
    body = "seen = []\ndef f(x): seen.extend([1] * torch.compiler.is_compiling()); return x + 1"
    outcome = runner.run(
        script(f"{body}\ntorch.compile(f, backend='eager')(torch.ones(2))\n{check}")
    )
    assert (outcome.verdict, outcome.kind) == ("wrong", "ending")
    assert said in outcome.message


GRADIENTS = """
leaf = torch.ones(2, requires_grad=True)
def f(x):
    return x + {used} + ({used} - {used}.detach()) * torch.compiler.is_compiling() * {error}
y = torch.compile(f, backend="eager")({given})
torch.autograd.grad(y.sum(), leaf)
"""


@pytest.mark.parametrize(("error", "verdict"), [(0, "pass"), (1, "wrong")])
@pytest.mark.parametrize(
    ("given", "used"), [("leaf", "x"), ("leaf * 2", "x"), ("torch.ones(2)", "leaf")]
)
def test_a_gradient_that_a_script_takes_is_compared(runner, given, used, error, verdict):
    assert runner.run(script(GRADIENTS.format(**locals()))).verdict == verdict


@pytest.mark.parametrize(("error", "verdict"), [(0, "pass"), (1, "wrong")])
def test_a_call_after_a_timed_loop_is_compared_with_its_like(runner, error, verdict):
    body = f"""
f = torch.compile(lambda x: x + (x > 1) * torch.compiler.is_compiling() * {error}, backend="eager")
start = time.time()
while time.time() - start < 0.02:
    f(torch.ones(2))
f(torch.ones(2) * 5)
"""
    assert runner.run(script(body)).verdict == verdict


def test_a_copy_of_a_compiled_module_is_compared_too(faulty_runner):
    body = """
import copy
class Net(torch.nn.Module):
    def forward(self, x):
        return x.sigmoid()
copy.deepcopy(torch.compile(Net(), backend="eager"))(torch.ones(2))
"""
    assert faulty_runner.run(script(body)).verdict == "wrong"


def test_an_iterator_that_the_script_still_needs_is_not_called_compared(runner):
    body = """
f = torch.compile(lambda x, it: x + 1, backend="eager")
numbers = (n for n in range(3))
f(torch.ones(2), numbers)
assert list(numbers) == [0, 1, 2]
"""
    outcome = runner.run(script(body))
    assert (outcome.verdict, len(outcome.unjudged)) == ("pass", 1)


def test_suppressed_errors_hide_no_crash(runner):
    body = """
torch._dynamo.config.suppress_errors = True
torch.compile(lambda x: x + 1, backend=lambda graph, inputs: 1 / 0)(torch.ones(2))
"""
    assert runner.run(script(body)).verdict == "crash"


ADAM = """
weight = torch.nn.Parameter(torch.ones(3))
optimizer = torch.optim.Adam([weight], lr=0.1, eps=1e-12)

@torch.compile(backend="aot_eager")
def loss(weight, x, step):
    compiling = torch.compiler.is_compiling()
    rounding = (weight * x / 3 - weight * (x / 3 + compiling * 2**-25)).sum()
    return weight[0] * (1 + compiling * (step == 2) * {error}) + rounding

for step in range(4):
    loss(weight, torch.tensor([0.1, 0.2, 0.7]), step).backward()
    optimizer.step()
    optimizer.zero_grad()
"""


def test_rounding_that_an_optimizer_amplifies_is_no_finding_and_hides_none(runner):
    sound, faulty = (runner.run(script(ADAM.format(error=error))) for error in (0, 0.01))
    assert (sound.verdict, sound.unjudged) == ("pass", ())
    assert faulty.verdict == "wrong"
    assert all(d.path.startswith("result[call 3 on") for d in faulty.differences)


def test_a_tiny_llama_trains_alike_on_both_sides(runner, cases):
    if not importlib.util.find_spec("transformers"):
        pytest.skip("needs transformers")
    outcome = runner.run(Case.read(cases / "verdicts" / "train_llama.py"), fresh=True)
    assert (outcome.verdict, outcome.compiled) == ("pass", True), outcome.detail


@pytest.mark.parametrize(("calls", "verdict"), [(2, "pass"), (3, "wrong")])
def test_a_script_gets_its_arguments_and_is_stopped_after_its_calls(runner, calls, verdict):
    body = """
assert sys.argv[1:] == ["--name", "it's"]
f = torch.compile(lambda x: x + (x > 1) * torch.compiler.is_compiling(), backend="eager")
for step in range(10**9):
    f(torch.tensor(float(step)))
"""
    assert runner.run(script(body).run_with(["--name", "it's"], calls)).verdict == verdict


def test_a_module_beside_a_script_is_moved_off_the_gpu_too(runner, tmp_path):
    (tmp_path / "data.py").write_text("import torch\nx = torch.ones(2).cuda()\n")
    source = "import torch, data\ntorch.compile(torch.sin, backend='eager')(data.x)\n"
    outcome = runner.run(Case.parse(source, tmp_path / "main.py"))
    assert (outcome.verdict, outcome.moved_off_gpu) == ("pass", True)


def test_a_script_leaves_no_trace_of_its_module_for_the_next(runner):
    body = """
class Net(torch.nn.Module):
    def forward(self, x):
        return torch.sin(x)
torch.compile(torch.nn.Sequential(Net()), backend="eager")(torch.ones(2))
"""
    assert [runner.run(script(body)).verdict for _ in range(2)] == ["pass", "pass"]


@pytest.mark.parametrize(
    ("loss", "verdict"),
    [
        ("F.dropout(weight).tanh()", "pass"),
        ("F.silu(F.dropout(weight))", "wrong"),
        ("weight.tanh() * torch.rand(16)", "pass"),
        ("F.silu(weight) * torch.rand(16)", "wrong"),
    ],
)
def test_random_numbers_are_no_finding_and_hide_none(model_runner, loss, verdict):
    body = f"""
import torch.nn.functional as F
weight = torch.nn.Parameter(torch.ones(16))
torch.compile(lambda: {loss})().sum().backward()
"""
    outcome = model_runner.run(script(body))
    assert outcome.verdict == verdict, outcome.detail
    assert not ("dropout" in loss and outcome.unjudged)  # its very masks are compared


def test_a_run_leaves_nothing_for_the_next(runner):
    body = """
assert not hasattr(sys, "left_by_a_test")
sys.left_by_a_test = True
torch._dynamo.register_backend(lambda graph, inputs: graph.forward, name="mine")
torch.compile(torch.sin, backend="mine")(torch.ones(2))
"""
    outcome = runner.run(script(body))
    assert (outcome.verdict, outcome.untested) == ("pass", None), outcome.message


STATE = """
import logging, uuid
class Trainer:
    def __init__(self):
        self.log, self.id = logging.getLogger("a"), uuid.uuid4().hex
        self.steps, self.history = 0, []
    def step(self, x):
        wrong = torch.compiler.is_compiling() * {error}
        {statement}
        return x + 1
class Net(torch.nn.Module):
    seen = 0
def helper(x):
    totals["sum"][0].add_(x)
totals, large = {{"sum": [torch.zeros(2)]}}, torch.zeros(1 << 20)
torch.compile(Trainer().step, backend="eager")(torch.ones(2))
"""


@pytest.mark.parametrize(
    ("statement", "error", "where"),
    [
        ("self.steps += 1; self.history.append(x); helper(x); large[77777] = 1", 0, None),
        ("self.steps += 1 - wrong", 1, ".steps"),
        ("self.steps += wrong", 1, ".<what it changed>"),
        ("self.history.append(x + wrong)", 1, ".history[0]"),
        ("helper(x + wrong)", 1, "['totals']['sum'][0]"),
        ("Net.seen = 1 + wrong", 1, "['Net.seen']"),
        ("large[77777] = wrong", 1, "['large']"),
    ],
)
def test_state_counts_and_loggers_and_ids_do_not(runner, statement, error, where):
    outcome = runner.run(script(STATE.format(**locals())))
    assert outcome.verdict == ("wrong" if where else "pass"), outcome.message
    assert outcome.where.endswith(where or "")


def test_a_timing_that_a_call_stores_is_no_finding(runner):
    statement, error = "self.took = time.perf_counter()", 0
    assert runner.run(script(STATE.format(**locals()))).verdict == "pass"


def test_a_dead_run_is_reported_in_a_few_lines(runner):
    body = """
import ctypes
for line in range(100):
    print("step", line, flush=True)
torch.compile(torch.sin, backend=lambda graph, inputs: ctypes.string_at(0))(torch.ones(2))
"""
    outcome = runner.run(script(body))
    assert (outcome.verdict, outcome.message) == ("crash", "the process died with SIGSEGV")
    assert "string_at" in outcome.detail
    assert len(outcome.detail.splitlines()) <= 12


@pytest.mark.parametrize("detached", [False, True])
def test_a_call_that_follows_eager_still_differentiates_its_own_result(detached):
    def forward(x, shift):
        y = x + shift
        return (y * y).sum(), y.detach() if detached else y

    seen, recording = [], None
    for shift in (1.0, 3.0):
        recorder = Recorder(None, __file__, leader=recording)
        loss, y = recorder.wrapped(forward, forward)(torch.zeros(1, requires_grad=True), shift)
        before = y.item()
        loss.backward()
        facts = (recording := recorder.finish()).facts
        gradient = next(facts[k] for k in facts if k[1] == "values" and is_gradient(k[0]))
        seen.append((before, gradient.item(), y.item()))
    assert seen == [(1, 2, 1), (1, 6, 1)]


def test_a_late_backward_pass_takes_no_running_statistic_back():
    means, recording = [], None
    for shift in (1.0, 3.0):
        recorder = Recorder(None, __file__, leader=recording)
        call = recorder.wrapped(norm := torch.nn.BatchNorm1d(1), norm)
        first, _ = (call(torch.arange(2.0)[:, None] + shift) for _ in range(2))
        first.sum().backward()
        means.append(norm.running_mean.item())
        recording = recorder.finish()
    assert means == [pytest.approx(0.285)] * 2
