"""Diffs as git writes them and as people save them, against a small stand-in for torch."""

import os
import subprocess
import sys

import pytest

from oracles import diffs

SOURCE = "".join(f"def f{n}():\n    return {n}\n\n\n" for n in range(8))
CHANGED = SOURCE.replace("return 1", "return 1 / 0").replace("return 6", "return 60")


class Checkout:
    def __init__(self, root):
        self.root = root
        self.git("init", "-q")
        self.write({"torch/__init__.py": "", "torch/core.py": SOURCE, "torch/old.py": "OLD = 1\n"})
        self.write({"torch/_inductor/__init__.py": "", "torch/_inductor/codecache.py": "KEY = 1\n"})
        self.git("commit", "-qm", "base")
        self.git("tag", "base")

    def git(self, *words):
        who = "-c", "user.name=test", "-c", "user.email=test@example.com"
        done = subprocess.run(["git", *who, *words], cwd=self.root, capture_output=True, check=True)
        return done.stdout

    def write(self, files):
        for name, text in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if text is None else path.write_text(text)
        self.git("add", "-A")

    def diff(self, *commits, command=("diff", "base")):
        """The diff of these commits, which are then undone."""
        for files in commits:
            self.write(files)
            self.git("commit", "-qm", "A change\n\n--- not a file\n@@ nor a hunk")
        path = self.root.parent / "change.diff"
        path.write_bytes(self.git(*command))
        self.git("reset", "-q", "--hard", "base")
        return path


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    (root := tmp_path / "checkout").mkdir()
    monkeypatch.setattr(diffs, "location", lambda name: str(root / name))
    return Checkout(root)


@pytest.mark.parametrize(
    "saved",
    [
        lambda data: data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.decode().replace("\n", "\r\n").encode("utf-16"),
        lambda data: data.replace(b"\n \n", b"\n\n").rstrip(b"\n"),
    ],
    ids=["plain", "crlf", "mark", "powershell", "trimmed"],
)
def test_a_diff_applies_however_it_was_saved(checkout, saved):
    path = checkout.diff({"torch/core.py": CHANGED})
    path.write_bytes(saved(path.read_bytes()))
    path = path.rename(path.with_suffix(".txt"))
    assert diffs.is_diff(path)
    assert diffs.patched_sources([path]) == {"torch/core.py": CHANGED}


@pytest.mark.parametrize("option", ["--no-prefix", "-U0", "--color=always"])
def test_gits_other_styles_apply(checkout, option):
    path = checkout.diff({"torch/core.py": CHANGED}, command=("diff", option, "base"))
    assert diffs.patched_sources([path]) == {"torch/core.py": CHANGED}


def test_a_series_of_mails_adds_moves_and_deletes_files(checkout):
    path = checkout.diff(
        {"torch/core.py": CHANGED, "torch/new/__init__.py": "", "torch/new/a.py": "A = 1"},
        {"torch/core.py": CHANGED + "END = 1\n", "torch/old.py": None, "torch/b.py": "OLD = 1\n"},
        command=("format-patch", "--stdout", "base"),
    )
    assert diffs.patched_sources([path]) == {
        "torch/core.py": CHANGED + "END = 1\n",
        "torch/new/__init__.py": "",
        "torch/new/a.py": "A = 1\n",
        "torch/old.py": None,
        "torch/b.py": "OLD = 1\n",
    }


def test_a_hunk_is_found_where_the_install_has_moved_it(checkout):
    path = checkout.diff({"torch/core.py": CHANGED})
    checkout.write({"torch/core.py": "import os\n" * 30 + SOURCE})
    assert diffs.patched_sources([path]) == {"torch/core.py": "import os\n" * 30 + CHANGED}


def test_tests_and_docs_are_passed_over(checkout):
    others = "test/test_a.py", "test/cpp/a.cpp", "docs/source/a.rst", "README.md", "torch/a.pyi"
    path = checkout.diff({"torch/core.py": CHANGED} | dict.fromkeys(others, "text\n"))
    assert list(diffs.patched_sources([path])) == ["torch/core.py"]


def test_tritons_repository_is_laid_over_its_package(checkout):
    path = checkout.diff({"python/triton/extra.py": "A = 1\n"})
    assert list(diffs.patched_sources([path])) == ["triton/extra.py"]


@pytest.mark.parametrize(
    "name", ["torch/csrc/a.cpp", "aten/src/native_functions.yaml", "_inductor/lowering.py"]
)
def test_what_cannot_be_applied_in_memory_is_refused(checkout, name):
    path = checkout.diff({"torch/core.py": CHANGED, name: "text\n"})
    with pytest.raises(diffs.DiffError, match=f"{name}, hunk @@ -0,0 \\+1 @@, is compiled code"):
        diffs.patched_sources([path])


@pytest.mark.parametrize(
    ("installed", "said"),
    [
        (SOURCE.replace("return 6", "return 7"), r"core.py, hunk 2 \(@@ -23,7 .*differs there"),
        (CHANGED, "core.py, hunk 1 .* has the change already"),
        (None, "torch/core.py is not in this install"),
    ],
)
def test_a_hunk_that_does_not_apply_is_named(checkout, installed, said):
    path = checkout.diff({"torch/core.py": CHANGED})
    checkout.write({"torch/core.py": installed})
    with pytest.raises(diffs.DiffError, match=said):
        diffs.patched_sources([path])


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda text: "", "changes no file"),
        (lambda text: text[: text.index("+    return 60")], "core.py: hunk @@ -23,7 .* cut short"),
        (lambda text: text.replace("return 60", "return ("), "syntax error in torch/core.py"),
    ],
)
def test_a_damaged_diff_is_refused(checkout, damage, said):
    path = checkout.diff({"torch/core.py": CHANGED})
    path.write_text(damage(path.read_text()))
    with pytest.raises(diffs.DiffError, match=said):
        diffs.patched_sources([path])


_OBSERVE = """
import inspect, linecache, pathlib, sys, traceback
from oracles import diffs
diffs.install(diffs.patched_sources([pathlib.Path(sys.argv[1])]))
import torch.core, torch.new.a, torch._inductor.codecache as codecache
linecache.clearcache()
print(torch.core.f6(), torch.new.a.A, inspect.getsource(torch.core.f6))
print("hashed", b"return 60" in codecache.open(torch.core.__file__, "rb").read())
try:
    torch.core.f1()
except ZeroDivisionError:
    traceback.print_exc(file=sys.stdout)
import torch.old
"""


def test_a_process_sees_the_patched_source_and_the_disk_does_not(checkout, environment):
    new = {"torch/new/__init__.py": "", "torch/new/a.py": "A = 5\n", "torch/old.py": None}
    path = checkout.diff({"torch/core.py": CHANGED} | new)
    environment["PYTHONPATH"] = f"{checkout.root}{os.pathsep}{environment['PYTHONPATH']}"
    command = [sys.executable, "-c", _OBSERVE, path]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert "60 5 def f6():\n    return 60" in done.stdout
    assert "hashed True" in done.stdout
    assert "return 1 / 0" in done.stdout
    assert "No module named 'torch.old'" in done.stderr
    assert (checkout.root / "torch/core.py").read_text() == SOURCE
    assert not list(checkout.root.rglob("core*.pyc"))
