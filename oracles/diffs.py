"""Applies unified diffs to the installed torch and Triton, in this process's memory alone.

It runs in a target's interpreter before torch is imported, and inside `repro.py`, so it needs only
the standard library.
"""

import importlib.machinery
import importlib.util
import io
import linecache
import os
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@")
_PASSED_OVER = re.compile(
    r"(^|/)(tests?|unittest|docs?|benchmarks|tutorials|examples)/|^(\.|scripts/|torch/testing/_int)"
    r"|^tools/(?!autograd/|pyi/)|\.(md|rst|pyi|pyi\.in|toml|ini)$|graph_break_registry\.json$"
    r"|^(?!CMake|setup\.py)[^/]*(?<!\.py)$"
)
_INSTALLED_AS = {
    r"python/(triton/)": r"\1",
    r"third_party/(nvidia|amd)/backend/": r"triton/backends/\1/",
    r"third_party/(nvidia|amd)/language/": r"triton/language/extra/",
}
_PACKAGES = "torch", "triton", "functorch"
_KEY_MAKERS = "torch._inductor.codecache", "triton.runtime.cache"
"""These modules hash the installed files for the keys of their caches."""


class DiffError(Exception):
    """A diff cannot be applied. The message is one line that names the file and the hunk."""


@dataclass
class Hunk:
    header: str
    start: int
    """How many lines of the old file come before it."""
    before: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)


@dataclass
class Change:
    """What a diff does to one file. A side on which the file does not exist has no path."""

    old: str | None
    new: str | None
    hunks: list[Hunk] = field(default_factory=list)
    keeps_old: bool = False
    """Whether the new file is a copy."""


def is_diff(path: Path) -> bool:
    """Whether a patch file is a diff, and not Python to run."""
    if path.suffix in (".py", ".diff", ".patch") or not path.is_file():
        return path.suffix in (".diff", ".patch")
    return bool(re.search(r"^diff --git |^--- .*\n\+\+\+ .*\n@@ ", _text(path), re.MULTILINE))


def patched_sources(diffs: Sequence[Path]) -> dict[str, str | None]:
    """The text of each file that the diffs change, by its name. None for one that is deleted."""
    sources: dict[str, str | None] = {}
    for diff in diffs:
        try:
            changes = list(_changes(_text(diff).split("\n")))
            if not changes:
                raise DiffError("it changes no file; `git diff` writes the kind that is needed")
            for change in changes:
                _apply(change, sources)
            for name, source in sources.items():
                compile(source or "", name, "exec", dont_inherit=True)
        except DiffError as error:
            raise DiffError(f"cannot apply {diff}: {error}") from None
        except OSError as error:
            raise DiffError(f"cannot read {error.filename}: {error.strerror}") from None
        except SyntaxError as error:
            place = f"{error.filename}, line {error.lineno}"
            raise DiffError(f"{diff} leaves a syntax error in {place}: {error.msg}") from None
    return sources


def location(name: str) -> str:
    """Where a file such as `torch/_inductor/lowering.py` is installed, or would be."""
    package, _, rest = name.partition("/")
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None:
        raise DiffError(f"{name}: {package} is not installed")
    return os.path.join(os.path.dirname(spec.origin), rest)


def install(sources: dict[str, str | None]) -> None:
    """Have imports, tracebacks, `inspect` and the keys of compile caches see these sources."""
    files = {location(name): source for name, source in sources.items()}
    modules = {re.sub(r"(/__init__)?\.py$", "", n).replace("/", "."): location(n) for n in sources}

    def open_patched(file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        source = files.get(str(file)) if mode == "rb" else None
        return open(file, mode, *args, **kwargs) if source is None else io.BytesIO(source.encode())

    class Loader(importlib.machinery.SourceFileLoader):
        def get_data(self, path: str) -> bytes:
            with open_patched(path, "rb") as file:
                return bytes(file.read())

        def get_code(self, name: str) -> Any:
            if self.path not in files:
                return super().get_code(name)
            return self.source_to_code(self.get_data(self.path), self.path)  # never bytecode

        def exec_module(self, module: Any) -> None:
            if self.name in _KEY_MAKERS:
                module.open = open_patched
            super().exec_module(module)

    class Finder:
        def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
            if name not in modules and name not in _KEY_MAKERS:
                return None
            file = modules.get(name) or location(f"{name.replace('.', '/')}.py")
            if files.get(file, "") is None:
                raise ModuleNotFoundError(f"No module named {name!r}", name=name)
            return importlib.util.spec_from_file_location(name, file, loader=Loader(name, file))

    read_lines = linecache.updatecache

    def updatecache(filename: str, module_globals: Any = None) -> list[str]:
        if (source := files.get(filename)) is None:
            return read_lines(filename, module_globals)
        lines = io.StringIO(source).readlines()
        linecache.cache[filename] = len(source), None, lines, filename
        return lines

    if sources:
        sys.meta_path.insert(0, Finder())
        linecache.updatecache = updatecache


def _text(path: Path) -> str:
    """Without what shells and editors add: UTF-16, a byte-order mark, CRLF and colours."""
    data = path.read_bytes()
    wide = data.startswith((b"\xff\xfe", b"\xfe\xff"))
    text = data.decode("utf-16" if wide else "utf-8-sig", errors="replace")
    return re.sub(r"\x1b\[[\d;]*m|\r(?=\n)", "", text)


def _changes(lines: list[str]) -> Iterator[Change]:
    """Lines that are no part of a change, such as a commit's message, are left out."""
    change, at = None, 0
    while at < len(lines):
        line, following = lines[at], lines[at + 1 : at + 3]
        at += 1
        if found := re.match(r'diff --git ("[^"]*"|\S+) (.*)', line):
            yield from filter(None, [change])
            change = Change(_name(found[1]), _name(found[2]))
        elif re.match(r"(From|commit) [0-9a-f]{40}", line):
            yield from filter(None, [change])
            change = None
        elif re.match(r"--- .*\n\+\+\+ .*\n@@ ", "\n".join([line, *following])):
            old, new = _name(line[4:]), _name(following[0][4:])
            if change is None or change.hunks:  # as `diff -u` writes it, which renames nothing
                yield from filter(None, [change])
                change = Change(old and (new or old), new)
            change.old, change.new = old and change.old, new and change.new
        elif change and not change.hunks and line.startswith(("new file", "deleted file", "copy ")):
            change.old = None if line.startswith("new") else change.old
            change.new = None if line.startswith("deleted") else change.new
            change.keeps_old = line.startswith("copy")
        elif change and (found := _HUNK.match(line)):
            removed, added = (int(count or 1) for count in found.group(2, 3))
            hunk = Hunk(found[0], int(found[1]) - bool(removed))
            while len(hunk.before) < removed or len(hunk.after) < added:
                mark = (lines[at] or " ")[0] if at < len(lines) else "end"  # editors strip a space
                if mark not in " +-\\":
                    raise DiffError(f"{change.new or change.old}: hunk {found[0]} is cut short")
                hunk.before += [lines[at][1:]] * (mark in " -")
                hunk.after += [lines[at][1:]] * (mark in " +")
                at += 1
            change.hunks.append(hunk)
        elif change and line.startswith("@@"):
            raise DiffError(f"{change.new or change.old}: cannot read the hunk {line[:40]}")
    yield from filter(None, [change])


def _name(written: str) -> str | None:
    """The path from the root of the repository, or from the folder of installed packages."""
    path = written.partition("\t")[0].strip().strip('"')
    if path == "/dev/null":
        return None
    path = re.sub(r"^.*-packages/|^(\./)?([abciwo12]/)?", "", path, count=1)
    for start, installed in _INSTALLED_AS.items():
        path = re.sub(f"^{start}", installed, path)
    return path


def _apply(change: Change, sources: dict[str, str | None]) -> None:
    name = change.new or change.old or ""
    in_package = name.partition("/")[0] in _PACKAGES and ".." not in name.split("/")
    is_module = in_package and name.endswith(".py") and not name.startswith("torch/csrc/")
    if _PASSED_OVER.search(name) and not (is_module and not name.startswith("torch/testing/_int")):
        return
    if not is_module:
        where = f"{name}, hunk {change.hunks[0].header}," if change.hunks else name
        raise DiffError(
            f"{where} is compiled code, or otherwise no Python module of torch or Triton; "
            "build the change, and compare the builds with --python, --against and --aim changes"
        )
    source = _current(change.old, sources) if change.old else ""
    if source is None:
        raise DiffError(f"{change.old} is not in this install")
    if change.old != change.new and change.new and _current(change.new, sources) is not None:
        raise DiffError(f"{change.new} is to be made, but this install has it already")
    lines, shift, earliest = source.removesuffix("\n").split("\n") if source else [], 0, 0
    for number, hunk in enumerate(change.hunks, 1):
        at = _find(hunk.before, lines, hunk.start + shift, earliest)
        if at is None:
            applied = hunk.after and _find(hunk.after, lines, hunk.start, 0) is not None
            why = "this install has the change already" if applied else "this install differs there"
            raise DiffError(f"{name}, hunk {number} ({hunk.header}) does not apply: {why}")
        lines[at : at + len(hunk.before)] = hunk.after
        earliest = at + len(hunk.after)
        shift = earliest - hunk.start - len(hunk.before)
    if change.old and not change.keeps_old:
        sources[change.old] = None
    if change.new:
        sources[change.new] = "".join(f"{line}\n" for line in lines)


def _current(name: str, sources: dict[str, str | None]) -> str | None:
    if name in sources:
        return sources[name]
    path = Path(location(name))
    return path.read_text(encoding="utf-8") if path.is_file() else None


def _find(wanted: list[str], lines: list[str], near: int, earliest: int) -> int | None:
    """The nearest place that has just these lines: an install is seldom the very commit."""
    starts = range(earliest, len(lines) - len(wanted) + 1)
    places = (at for at in starts if lines[at : at + len(wanted)] == wanted)
    return min(places, key=lambda at: abs(at - near), default=None)
