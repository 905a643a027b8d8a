import compileall
import json
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.edited_install import Edit, EditError, check_edits, edited_install

OPS = """\
def double(x):
    return x * 2


class Layer:
    def forward(self, x):
        def inner(y):
            return (
                y
                * 2
            )

        return inner(x) + x + x
"""
INNER = Edit("torch/nn/ops.py", "Layer.forward.inner", "y * 2", "y * 3")


def make_install(folder):
    """An environment with a tiny stand-in for torch, and one other package."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    (packages,) = folder.glob("lib/python*/site-packages")
    (packages / "torch/nn").mkdir(parents=True)
    (packages / "torch/__init__.py").write_text("import helper, torch.nn.ops\n")
    (packages / "torch/nn/__init__.py").write_text("")
    (packages / "torch/nn/ops.py").write_text(OPS)
    (packages / "torch/library.so").write_text("binary")
    (packages / "helper.py").write_text("")
    return folder / "bin/python", packages


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    interpreter, packages = make_install(tmp_path_factory.mktemp("install"))
    compileall.compile_dir(packages, quiet=1)
    return interpreter


def evaluate(python, expression):
    code = f"import json, torch; from torch.nn.ops import *; print(json.dumps({expression}))"
    return json.loads(subprocess.check_output([python, "-c", code]))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_copy_runs_its_edits_and_is_then_removed(python):
    both = "[double(1), Layer().forward(1)]"
    with edited_install(python, INNER) as edited:
        assert evaluate(edited, both) == [2, 5]
    assert not edited.parent.parent.exists()
    with edited_install(python, INNER, Edit("torch/nn/ops.py", "double", "2", "7")) as edited:
        assert evaluate(edited, both) == [7, 5]
    assert evaluate(python, both) == [2, 4]
    assert INNER.place == "torch/nn/ops.py:Layer.forward.inner"


def test_torch_lies_in_the_copy_and_keeps_its_bytecode(python):
    with edited_install(python, INNER) as edited:
        torch = Path(evaluate(edited, "torch.__file__")).resolve().parent
        assert torch.is_relative_to(edited.parent.parent.resolve())
        assert (torch / "library.so").is_symlink()
        log = subprocess.run([edited, "-v", "-c", "import torch"], capture_output=True, text=True)
        assert f"matches {torch}/__init__.py" in log.stderr


@pytest.mark.parametrize("compiled", [True, False])
def test_the_original_is_never_written(tmp_path, compiled, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    python, packages = make_install(tmp_path)
    if compiled:
        compileall.compile_dir(packages, quiet=1)
    before = contents(packages)
    with edited_install(python, INNER) as edited:
        assert evaluate(edited, "Layer().forward(1)") == 5
    assert contents(packages) == before


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (Edit("torch/nn/ops.py", "double", "y * 2", "y"), "double: 'y \\* 2' occurs 0 times"),
        (Edit("torch/nn/ops.py", "Layer.forward", "+ x", ""), "occurs 2 times"),
        (Edit("torch/nn/ops.py", "forward", "x", "y"), "no such function"),
        (Edit("torch/nn/ops.py", "double", "* 2", "*"), "no valid Python"),
        (Edit("torch/gone.py", "double", "2", "3"), "no module of the torch"),
        (Edit("helper.py", "double", "2", "3"), "no module of the torch"),
    ],
)
def test_an_edit_that_does_not_fit_is_refused(python, edit, message):
    with pytest.raises(EditError, match=message):
        check_edits(python, edit)
    with pytest.raises(EditError, match=message), edited_install(python, edit):
        pass


def test_a_copy_that_would_not_be_imported_is_refused(python, monkeypatch):
    (packages,) = python.parent.parent.glob("lib/python*/site-packages")
    monkeypatch.setenv("PYTHONPATH", str(packages))
    with pytest.raises(EditError, match="hides the edited torch"), edited_install(python, INNER):
        pass
