from types import SimpleNamespace

import pytest
import torch

from benchmarks import regrowth
from oracles.case import Case
from oracles.verdict import Verdict

RELEASE = ".".join(torch.__version__.split(".")[:2])
HAS_BUG = {
    "block_pointer_broadcast_reduction": "2.9 2.11",
    "budget_redraws_dropout": "2.9 2.11 2.14 2.16",
    "checkpoints_share_dynamic_float": "2.9 2.11 2.14",
    "constant_cumsum_of_scalar": "2.9 2.11 2.14",
    "cropping_pad_before_linear": "2.9 2.11 2.14",
    "floor_divide_loses_layout": "2.9 2.11 2.14 2.16",
    "function_given_one_tensor_twice": "2.11",
    "index_put_then_mirrored_add": "2.9 2.11 2.14",
    "long_scan_with_broadcast": "2.11",
    "view_of_offset_alias": "2.9 2.11 2.14 2.16",
}
"""The releases of torch on which each case fails, on the emulated device."""


@pytest.mark.parametrize(("found", "same"), [("a", True), ("b", False), (None, False)])
def test_a_bug_that_has_a_fix_is_known_by_that_fix(found, same):
    one, other = (SimpleNamespace(fixed_by=name) for name in ("a", found))
    assert regrowth.is_same_bug(one, other) is same


def test_every_case_has_an_edit():
    assert sorted(regrowth.EDITS) == sorted(path.stem for path in regrowth.FOLDER.glob("*.py"))


@pytest.mark.parametrize("name", regrowth.EDITS)
def test_a_near_miss_is_compiled_and_passes(runner, name):
    outcome = runner.run(regrowth.near_miss(name))
    assert outcome.verdict is Verdict.PASS, outcome.message
    assert outcome.compiled


@pytest.mark.parametrize("name", regrowth.EDITS)
def test_the_case_itself_fails_where_torch_has_its_bug(runner, name):
    if RELEASE not in HAS_BUG[name].split():
        pytest.skip(f"not recorded as failing on torch {RELEASE}")
    outcome = runner.run(Case.read(regrowth.FOLDER / f"{name}.py"))
    assert outcome.verdict in (Verdict.WRONG, Verdict.CRASH), outcome.message
