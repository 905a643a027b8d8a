"""Makes a temporary copy of an installed torch with small edits to its source.

    with edited_install("/envs/torch/bin/python", edit) as python:
        subprocess.run([python, "-m", ...])

The copy is a virtual environment that holds torch alone, and takes every other package from the
original. Python files and their bytecode are copied, so that each module really lies in the copy
and nothing is written through a link. The rest, which is nearly all of the bytes, is linked.
"""

import ast
import contextlib
import difflib
import json
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from oracles import syntax

_DESCRIBE = """
import importlib.util, json, os, sys
torch = importlib.util.find_spec("torch")
print(json.dumps({
    "torch": torch and torch.origin and os.path.dirname(torch.origin),
    "has_bytecode": bool(torch and torch.cached and os.path.exists(torch.cached)),
    "path": [entry for entry in sys.path if os.path.isdir(entry)],
}))
"""


class EditError(Exception):
    """The edit cannot be made in this install. The message is one line that names the cause."""


@dataclass(frozen=True)
class Edit:
    """Replaces one fragment in one function. A space in `find` matches any white space."""

    file: str
    """As in PyTorch's repository: `torch/_inductor/lowering.py`."""
    function: str
    """With the classes and functions around it, joined by dots: `Scheduler.can_fuse`."""
    find: str
    replace: str

    @property
    def place(self) -> str:
        """The edited function, as `torch/_inductor/lowering.py:var_mean_helper_`."""
        return f"{self.file}:{self.function}"

    def applied_to(self, source: str) -> str:
        """The file's source after the edit."""
        lines = source.split("\n")
        fragment = re.compile(r"\s+".join(map(re.escape, self.find.split())))
        functions = _definitions(syntax.parse(source), self.function.split("."))
        if not functions:
            raise EditError(f"{self.place}: there is no such function")
        matches: list[re.Match[str]] = []
        for function in functions:  # overloads and a property's setter share a name
            start = len("\n".join(lines[: function.lineno - 1]))
            end = len("\n".join(lines[: function.end_lineno]))
            matches += fragment.finditer(source, start, end)
        if len(matches) != 1:
            raise EditError(f"{self.place}: {self.find!r} occurs {len(matches)} times, not once")
        edited = source[: matches[0].start()] + self.replace + source[matches[0].end() :]
        try:
            syntax.parse(edited)
        except SyntaxError as error:
            raise EditError(f"{self.place}: the edit leaves no valid Python: {error.msg}") from None
        return edited


@contextlib.contextmanager
def edited_install(python: str | Path, *edits: Edit) -> Iterator[Path]:
    """An interpreter that is like `python`, except that its torch has these edits."""
    original = _describe(python)
    sources = _edited_sources(Path(original["torch"]).parent, edits)
    with tempfile.TemporaryDirectory(prefix="edited-torch-") as folder:
        _run(python, "-m", "venv", "--without-pip", folder)
        interpreter = Path(folder, "bin", "python")
        (packages,) = Path(folder).glob("lib/python*/site-packages")
        shutil.copytree(original["torch"], packages / "torch", copy_function=_copy_or_link)
        for file, source in sources.items():
            path = packages / file
            path.unlink()
            path.write_text(source, encoding="utf-8")
            for stale in path.parent.glob(f"__pycache__/{path.stem}.*.pyc"):
                stale.unlink()
        start_up = [f"import site; site.addsitedir({entry!r})" for entry in original["path"]]
        if not original["has_bytecode"]:  # or it would be written into the other packages
            start_up.insert(0, f"import sys; sys.pycache_prefix = {f'{folder}/bytecode'!r}")
        (packages / "original.pth").write_text("\n".join(start_up), encoding="utf-8")
        imported = _describe(interpreter)["torch"]
        if not (packages / "torch").samefile(imported):
            raise EditError(f"{imported} hides the edited torch; is it on PYTHONPATH?")
        yield interpreter


def packages_of(python: str | Path) -> Path:
    """The folder that holds this interpreter's torch."""
    return Path(_describe(python)["torch"]).parent


def as_diff(python: str | Path, edit: Edit) -> str:
    """The edit as `git diff` would write it for this interpreter's torch."""
    packages = packages_of(python)
    after = _edited_sources(packages, (edit,))[edit.file]
    sides = (packages / edit.file).read_text("utf-8").splitlines(True), after.splitlines(True)
    return "".join(difflib.unified_diff(*sides, f"a/{edit.file}", f"b/{edit.file}"))


def check_edits(python: str | Path, *edits: Edit) -> None:
    """Raise `EditError` unless each of these edits, by itself, fits this interpreter's torch."""
    packages = packages_of(python)
    for edit in edits:
        _edited_sources(packages, (edit,))


def _edited_sources(packages: Path, edits: tuple[Edit, ...]) -> dict[str, str]:
    sources: dict[str, str] = {}
    for edit in edits:
        path = packages / edit.file
        if not re.fullmatch(r"torch(/\w+)+\.py", edit.file) or not path.is_file():
            raise EditError(f"{edit.file} is no module of the torch in {packages}")
        sources[edit.file] = edit.applied_to(sources.get(edit.file) or path.read_text("utf-8"))
    return sources


def _definitions(
    scope: ast.AST, names: list[str]
) -> list[ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef]:
    """What this dotted name stands for inside a module, a class or a function."""
    found = []
    for node in ast.iter_child_nodes(scope):
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            found += _definitions(node, names)
        elif node.name == names[0]:
            found += _definitions(node, names[1:]) if names[1:] else [node]
    return found


def _copy_or_link(source: str, destination: str) -> None:
    if source.endswith((".py", ".pyc")):
        shutil.copy2(source, destination)  # keeps the time, by which bytecode stays valid
    else:
        Path(destination).symlink_to(source)


def _describe(python: str | Path) -> dict[str, Any]:
    """Where an interpreter finds torch and its other packages. It does not import torch."""
    found: dict[str, Any] = json.loads(_run(python, "-c", _DESCRIBE).splitlines()[-1])
    if not found["torch"]:
        raise EditError(f"{python} has no torch")
    return found


def _run(python: str | Path, *arguments: str) -> str:
    try:
        done = subprocess.run([python, "-B", *arguments], capture_output=True, text=True)
    except OSError as error:
        raise EditError(f"cannot run {python}: {error.strerror}") from None
    if done.returncode:
        said = (done.stdout + done.stderr).strip().splitlines() or ["no output"]
        raise EditError(f"{python} failed: {said[-1]}")
    return done.stdout
