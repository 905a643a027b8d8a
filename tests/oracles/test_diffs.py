"""Diffs as git writes them and as people save them, against a small stand-in for torch."""

import os
import shutil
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


def run_diff(folder, *words):
    done = subprocess.run(list(words), cwd=folder, capture_output=True)
    (path := folder / "written.diff").write_bytes(done.stdout)
    return path


@pytest.fixture
def copies(checkout, tmp_path):
    """Two copies of the checkout, in a folder whose own name looks like one of tests."""
    for side in ("old", "new"):
        shutil.copytree(checkout.root / "torch", tmp_path / "tests" / side / "torch")
    (tmp_path / "tests/new/torch/core.py").write_text(CHANGED)
    (tmp_path / "tests/elsewhere").mkdir()
    return tmp_path / "tests"


@pytest.mark.parametrize(
    ("folder", "command"),
    [
        (".", "diff -ru old new"),
        (".", "diff -ruN old/torch new/torch"),
        (".", "git diff --no-index old new"),
        (".", "git diff --no-index {root}/old {root}/new"),
        (".", "diff -u {root}/old/torch/core.py {root}/new/torch/core.py"),
        ("elsewhere", "diff -ru ../old ../new"),
        ("elsewhere", "diff -u ../old/torch/core.py ../new/torch/core.py"),
        ("new/torch", "diff -u ../../old/torch/core.py core.py"),
    ],
)
def test_a_diff_of_two_copies_applies_from_any_folder(copies, folder, command):
    path = run_diff(copies / folder, *command.format(root=copies).split())
    assert diffs.patched_sources([path]) == {"torch/core.py": CHANGED}


def test_new_and_deleted_files_of_two_copies_apply_or_are_missed_aloud(copies):
    (copies / "new/torch/old.py").unlink()
    (copies / "new/torch/fresh.py").write_text("A = 1\n")
    changed = diffs.patched_sources([run_diff(copies, "diff", "-ruN", "old", "new")])
    assert changed == {"torch/core.py": CHANGED, "torch/old.py": None, "torch/fresh.py": "A = 1\n"}
    with pytest.raises(diffs.DiffError, match=r"lacks the content of new/torch/fresh\.py"):
        diffs.patched_sources([run_diff(copies, "diff", "-ru", "old", "new")])


@pytest.mark.parametrize("folder", ["{root}/", "../", ""])
def test_compiled_code_is_refused_under_any_path(copies, folder):
    for side in ("old", "new"):
        (copies / side / "aten").mkdir()
        (copies / side / "aten/add.cpp").write_text(f"{side}\n")
    sides = [f"{folder.format(root=copies)}{side}" for side in ("old", "new")]
    path = run_diff(copies / "elsewhere" if folder else copies, "diff", "-ru", *sides)
    with pytest.raises(diffs.DiffError, match=r"aten/add\.cpp.* is compiled code"):
        diffs.patched_sources([path])


def test_the_context_format_is_refused(copies):
    path = run_diff(copies, "diff", "-r", "-C", "3", "old", "new").rename(copies / "change.txt")
    assert diffs.is_diff(path)
    with pytest.raises(diffs.DiffError, match="context format"):
        diffs.patched_sources([path])


def test_a_relative_diff_finds_its_module_and_hides_no_other_file(checkout):
    relative = "diff", "--relative=torch/_inductor", "base"
    path = checkout.diff({"torch/_inductor/codecache.py": "KEY = 2\n"}, command=relative)
    assert diffs.patched_sources([path]) == {"torch/_inductor/codecache.py": "KEY = 2\n"}
    for name in ("mm.py.jinja", "new.py", "script.ld"):
        path = checkout.diff({f"torch/_inductor/{name}": "A = 1\n"}, command=relative)
        with pytest.raises(diffs.DiffError, match=name):
            diffs.patched_sources([path])


def test_a_copy_is_made_from_the_file_as_it_was(checkout):
    twin = SOURCE.replace("return 1", "return 11")
    files = {"torch/core.py": CHANGED, "torch/twin.py": twin}
    path = checkout.diff(files, command=("diff", "-C", "base"))
    assert "copy from" in path.read_text()
    assert diffs.patched_sources([path]) == files


@pytest.mark.parametrize(
    ("changed", "applies"),
    [(CHANGED, True), (SOURCE.replace("    return 5", "    pass\n    return 5"), False)],
    ids=["unique lines", "insertion"],
)
def test_a_hunk_without_context_is_placed_or_refused_in_a_file_that_moved(
    checkout, changed, applies
):
    path = checkout.diff({"torch/core.py": changed}, command=("diff", "-U0", "base"))
    assert diffs.patched_sources([path]) == {"torch/core.py": changed}
    checkout.write({"torch/core.py": "import os\n" * 4 + SOURCE})
    if applies:
        assert diffs.patched_sources([path]) == {"torch/core.py": "import os\n" * 4 + changed}
    else:
        with pytest.raises(diffs.DiffError, match="without -U0"):
            diffs.patched_sources([path])


def test_a_repeated_line_without_context_is_not_guessed_at(checkout):
    checkout.write({"torch/core.py": "A = 1\nB = 2\nC = 3\nD = 4\nA = 1\n"})
    checkout.git("commit", "-qm", "repeats")
    checkout.git("tag", "-f", "base")
    changed = {"torch/core.py": "A = 1\nB = 2\nC = 3\nD = 4\nA = 9\n"}
    path = checkout.diff(changed, command=("diff", "-U0", "base"))
    checkout.write({"torch/core.py": "\n\n\nA = 1\nB = 2\nC = 3\nD = 4\nA = 1\n"})
    with pytest.raises(diffs.DiffError, match="without -U0"):
        diffs.patched_sources([path])
