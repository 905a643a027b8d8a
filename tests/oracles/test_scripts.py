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
