import pytest

from fuzz.search.examples import read_origin
from oracles.case import InvalidCase
from oracles.verdict import Verdict

HEADER = """\
import torch
import torch.nn.functional as F

def scaled(x, gain, shift=0):
    return x.sigmoid() * gain + shift

def make(size):
    return torch.arange(size * 1.0, requires_grad=True)
"""


@pytest.fixture
def origin(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "example.py").write_text(HEADER + text, encoding=encoding)
        return read_origin(tmp_path / "example.py")

    return read


@pytest.mark.parametrize(
    "example",
    [
        "scaled(make(4), 2)",
        "x = make(4)\ny = scaled(x, 2, shift=x[0])\nF.relu(y).sum().backward()\nprint(x.grad)",
        "if __name__ == '__main__':\n    print(scaled(x=make(4), gain=make(4)))",
    ],
)
def test_the_call_that_an_example_is_about_gets_compiled(faulty_runner, origin, example):
    case = origin(example, "utf-16")
    assert faulty_runner.run(case).verdict is Verdict.WRONG
    assert faulty_runner.run_reference(case).verdict is Verdict.PASS


@pytest.mark.parametrize(
    ("example", "cause"),
    [("print(torch.ones(2))", "has no example call"), ("scaled(*make(2))", "line 9 must spell")],
)
def test_an_example_with_no_usable_call_is_refused(origin, example, cause):
    with pytest.raises(InvalidCase, match=cause):
        origin(example)
