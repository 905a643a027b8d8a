import sys
import types

from benchmarks import mutants
from benchmarks.mutation import Mutator

SOURCE = """\
def pad(size, block, *, fill=0):
    assert size > 0
    if size < block and fill:
        return max(block, size, key=abs)
    return block - 1
"""


def test_each_kind_of_slip_is_made_and_assertions_are_left_alone():
    mutator = Mutator("torch/a.py", SOURCE)
    edits = [pair for pairs in mutator.by_line.values() for pair in pairs]
    assert {(kind, edit.replace) for kind, edit in edits} == {
        ("flipped comparison", "(size) <= (block)"),
        ("dropped condition", "size < block"),
        ("dropped condition", "fill"),
        ("dropped argument", "size"),
        ("off by one", "block"),
    }
    assert all(mutator.fits(edit) for _, edit in edits)


def test_a_mutant_takes_effect_in_a_function_that_is_already_in_use(monkeypatch):
    module = types.ModuleType("running")
    module.__file__ = "running.py"
    exec(compile(SOURCE, module.__file__, "exec"), vars(module))
    monkeypatch.setitem(sys.modules, "running", module)
    monkeypatch.delitem(sys.modules, "oracles.emulator.gpu_paths", raising=False)
    monkeypatch.setattr("gc.freeze", lambda: None)
    held, ((_, edit),) = module.pad, Mutator("running.py", SOURCE).by_line[5]
    assert held(9, 4) == 3
    exec(mutants.snippet(edit, SOURCE), {})
    assert held(9, 4) == 4
