from pathlib import Path

import pytest

from oracles.case import Case

SCRIPTS = sorted((Path(__file__).parents[1] / "cases" / "scripts").glob("*.py"))


@pytest.mark.parametrize("path", SCRIPTS, ids=lambda path: path.stem)
def test_a_script_gets_the_verdict_that_its_name_starts_with(faulty_runner, path):
    outcome = faulty_runner.run(Case.read(path))
    assert outcome.verdict == path.stem.partition("_")[0], outcome.detail
    if outcome.verdict == "pass":
        assert outcome.compiled == (path.stem != "pass_uncalled")
    if outcome.verdict == "skipped":
        assert outcome.message == "needs a GPU"


@pytest.mark.gpu
def test_a_script_that_names_cuda_runs_on_a_gpu(gpu_runner):
    outcome = gpu_runner.run(Case.read(SCRIPTS[0].with_name("skipped_cuda.py")))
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
