import math

import pytest

from fuzz.reduce.graph import is_model, reduced_graph
from fuzz.values.judgement import Judgement
from oracles.case import Case
from oracles.verdict import Verdict

MODEL = """\
import torch
from torch import nn

class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.inner = nn.LayerNorm(4), nn.Linear(4, 8)

    def forward(self, x):
        gate, up = self.inner(self.norm(x)).chunk(2, dim=-1)
        up = up.clone()
        up[:, :2] *= -2
        return x + {} * up

torch.compile(nn.Sequential(nn.Flatten(), Block()))(torch.randn(3, 2, 2)).sum().backward()
"""


def reduce(runner, activation):
    case = Case.parse(MODEL.format(activation))
    failure = Judgement(case, runner.run(case))
    assert is_model(failure), failure.outcome.message
    return reduced_graph(runner, failure, math.inf, "small")


@pytest.mark.parametrize(
    ("activation", "operator", "trains"),
    [("nn.functional.silu(gate)", "aten.silu", False), ("gate.sin()", "aten.sin", True)],
)
def test_a_model_becomes_one_call_with_random_inputs(model_runner, activation, operator, trains):
    with reduce(model_runner, activation) as reduction:
        case = reduction.judgement.case
    assert [(site.module, site.operator) for site in reduction.sites] == [("1", operator)]
    assert (case.is_script, reduction.files, "backward" in case.source) == (False, (), trains)
    assert case.lines <= 10
    assert model_runner.run(Case.parse(case.source)).verdict is Verdict.WRONG


def test_inputs_are_saved_if_random_ones_pass(model_runner, tmp_path):
    planted = "(gate > 0).div(4).erfinv()"
    with reduce(model_runner, planted) as reduction:
        (path := tmp_path / "small.py").write_text(reduction.judgement.case.source)
        reduction.save_inputs(path)
    assert reduction.files
    assert model_runner.run(Case.read(path)).verdict is Verdict.WRONG


@pytest.mark.slow
def test_minimize_turns_a_script_with_arguments_into_a_case(cli, cases, tmp_path):
    script = "import sys, torch\nf = torch.compile(lambda x: x.flip(0).std() + 1)\n"
    (tmp_path / "train.py").write_text(f"{script}while True:\n    f(torch.randn(int(sys.argv[2])))")
    patch = cases / "patches" / "variance_correction_dropped.py"
    words = "--device", "emulated", "--against", "none", "--patch", patch, "--calls", 1
    done = cli("minimize", "train.py", *words, "--", "--size", 8)
    assert (done.status, "needs 1 call" in done.out) == (0, True), done.err
    small = Case.read(tmp_path / "train.min.py")
    assert (small.is_script, ".flip(" in small.source, ".std(" in small.source) == (
        False,
        False,
        True,
    )
    assert "device=device" in small.source
