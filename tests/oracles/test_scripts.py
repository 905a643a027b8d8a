import importlib.util
from pathlib import Path

import pytest
import torch

from oracles.case import Case
from oracles.sides.script import Recorder, is_gradient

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


def test_training_with_dropout_passes(runner):
    body = """
weight = torch.nn.Parameter(torch.ones(16))
optimizer = torch.optim.SGD([weight], lr=0.1)
loss = torch.compile(lambda: torch.nn.functional.dropout(weight).sum())
for step in range(2):
    loss().backward()
    optimizer.step()
"""
    outcome = runner.run(script(body))
    assert (outcome.verdict, outcome.unjudged) == ("pass", ()), outcome.detail


def test_the_tensors_of_one_run_are_freed_before_the_next(runner):
    case = script("""
import weakref
earlier = getattr(sys, "weights_of_a_test", None)
assert earlier is None or earlier() is None
layer = torch.nn.Linear(2, 2)
sys.weights_of_a_test = weakref.ref(layer.weight)
torch.compile(layer, backend="eager")(torch.ones(2)).sum().backward()
""")
    outcome = runner.run(case)
    assert outcome.verdict == "pass", outcome.message


@pytest.mark.parametrize("detached", [False, True])
def test_a_call_that_follows_eager_still_differentiates_its_own_result(detached):
    def forward(x, shift):
        y = x + shift
        return (y * y).sum(), y.detach() if detached else y

    seen, recorder = [], None
    for shift in (1.0, 3.0):
        recorder = Recorder(lambda function: function, __file__, leader=recorder)
        loss, y = recorder.compile(forward)(torch.zeros(1, requires_grad=True), shift)
        before = y.item()
        loss.backward()
        facts = recorder.finish()
        gradient = next(facts[k] for k in facts if k[1] == "values" and is_gradient(k[0]))
        seen.append((before, gradient.item(), y.item()))
    assert seen == [(1, 2, 1), (1, 6, 1)]


def test_a_late_backward_pass_takes_no_running_statistic_back():
    means, recorder = [], None
    for shift in (1.0, 3.0):
        recorder = Recorder(lambda function: function, __file__, leader=recorder)
        norm = recorder.compile(torch.nn.BatchNorm1d(1))
        first, _ = (norm(torch.arange(2.0)[:, None] + shift) for _ in range(2))
        first.sum().backward()
        means.append(norm.running_mean.item())
    assert means == [pytest.approx(0.285)] * 2
