"""Applies unified diffs to the installed torch and Triton, in this process's memory alone.

It runs in a target's interpreter before torch is imported, and inside `repro.py`, so it needs only
the standard library.
"""

import contextlib
import hashlib
import importlib.machinery
import importlib.util
import io
import itertools
import linecache
import operator
import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@")
_CONTEXT_FORMAT = r"^\*\*\* .*\n--- .*\n\*{15}"
_ANY_DIFF = rf"^diff --git |^--- .*\n\+\+\+ .*\n@@ |{_CONTEXT_FORMAT}"
_TEST_OR_DOC = re.compile(
    r"(^|/)(tests?|unittest|docs?|benchmarks|tutorials|examples|__pycache__|testing/_internal)(/|$)"
    r"|^(\.\w|scripts/|tools/(linter|stats|testing)/)|(^|/)(test_\w+|conftest)\.py$"
    r"|\.(md|rst|pyi|pyi\.in|pyc)$|graph_break_registry\.json$|(^|/)\.git\w*$"
    r"|^(CODEOWNERS|LICENSE|NOTICE|mypy[\w-]*\.ini|pytest\.ini|pyrefly\.toml)$"
)
"""Also the settings of CI and of linters. It is matched against a path within the repository."""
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
    has_context: bool = False


@dataclass
class Change:
    """What a diff does to one file, with both paths as they are written there."""

    old: str
    new: str
    hunks: list[Hunk] = field(default_factory=list)
    marks: set[str] = field(default_factory=set)
    """Any of `new`, `deleted`, `copy` and `rename`."""
    blob: str = ""
    """The start of git's hash of the old file."""


def is_diff(path: Path) -> bool:
    """Whether a patch file is a diff, and not Python to run."""
    if path.suffix in (".py", ".diff", ".patch") or not path.is_file():
        return path.suffix in (".diff", ".patch")
    return bool(re.search(_ANY_DIFF, _text(path), re.MULTILINE))


def patched_sources(diffs: Sequence[Path]) -> dict[str, str | None]:
    """The text of each file that the diffs change, by its name. None for one that is deleted."""
    sources: dict[str, str | None] = {}
    for diff in diffs:
        try:
            if re.search(_CONTEXT_FORMAT, text := _text(diff), re.MULTILINE):
                raise DiffError("it is in the context format; `diff -u` writes the unified one")
            commits = re.split(r"(?m)^(?:From|commit) [0-9a-f]{40}", text)
            if not any(changes := [list(_changes(commit.split("\n"))) for commit in commits]):
                raise DiffError("it changes no file; `git diff` writes the kind that is needed")
            for commit in changes:
                earlier = dict(sources)
                for change in commit:
                    _apply(change, sources, earlier)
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
    if os.path.isabs(name):  # a file of the user's
        return name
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
            change = Change(_path(found[1]), _path(found[2]))
        elif re.match(r"--- .*\n\+\+\+ .*\n@@ ", "\n".join([line, *following])):
            old, new = _path(line[4:]), _path(following[0][4:])
            if change is None or change.hunks:  # as `diff -u` writes it, which renames nothing
                yield from filter(None, [change])
                change = Change(
                    new if old == os.devnull else old, old if new == os.devnull else new
                )
            for mark, header in (("new", line), ("deleted", following[0])):
                if re.search(
                    r" /dev/null|\t(1970-01-01|1969-12-31)", header
                ):  # as `diff -N` dates it
                    change.marks.add(mark)
        elif found := re.match(r"Only in (.*): (.*)|(?:Binary f|F)iles .* and (.*) differ$", line):
            name = _within_repository("", found[3] or f"{found[1]}/{found[2]}")
            if not (found[3] and change and not change.hunks) and not _TEST_OR_DOC.search(name):
                raise DiffError(
                    f"it lacks the content of {name}; `diff -ruN` gives that of new files"
                )
        elif change and (found := _HUNK.match(line)):
            removed, added = (int(count or 1) for count in found.group(2, 3))
            hunk = Hunk(found[0], int(found[1]) - bool(removed))
            while len(hunk.before) < removed or len(hunk.after) < added:
                mark = (lines[at] or " ")[0] if at < len(lines) else "end"  # editors strip a space
                if mark not in " +-\\":
                    raise DiffError(f"{change.new}: hunk {found[0]} is cut short")
                hunk.before += [lines[at][1:]] * (mark in " -")
                hunk.after += [lines[at][1:]] * (mark in " +")
                hunk.has_context |= mark == " "
                at += 1
            change.hunks.append(hunk)
        elif change and line.startswith("@@"):
            raise DiffError(f"{change.new}: cannot read the hunk {line[:40]}")
        elif change and not change.hunks:
            change.marks.update(re.findall(r"^(new|deleted|copy|rename) (?:file|from)", line))
            change.blob = "".join(re.findall(r"^index (\w+)\.\.", line)) or change.blob
    yield from filter(None, [change])


def _path(written: str) -> str:
    return written.partition("\t")[0].strip().strip('"')


def _within_repository(old: str, new: str) -> str:
    """The new path without the folders that only say which copy of the repository it is in."""
    ours, theirs = new.split("/"), old.split("/")
    folders = map(operator.eq, ours[-2::-1], theirs[-2::-1])
    shared = len(list(itertools.takewhile(bool, folders))) + 1
    if shared < len(ours) and old:
        return "/".join(ours[-shared:])
    if new.startswith(("/", "..")):  # nothing tells where the repository starts
        return "/".join(ours[-2:])
    return re.sub(r"^(\./)?([abciwo12]/)?", "", new)


def _module(path: str, change: Change, sources: Mapping[str, str | None]) -> str | None:
    """The installed name of a Python file, from any part of its path that has one."""
    for start, installed in _INSTALLED_AS.items():
        path = re.sub(f"(?<![^/]){start}", installed, path)
    parts = path.split("/")
    names = ["/".join(parts[at:]) for at, part in enumerate(parts) if part in _PACKAGES]
    names = [name for name in names if name.endswith(".py") and ".." not in name.split("/")]
    names = [name for name in names if not name.startswith("torch/csrc/")]
    if change.marks & {"new", "copy", "rename"} and not any(_current(n, sources) for n in names):
        beside = (name for name in names if os.path.isdir(os.path.dirname(location(name))))
        return next(beside, names[-1] if names else None)
    return next((name for name in names if _current(name, sources) is not None), None)


def _by_ending(path: str, change: Change, sources: Mapping[str, str | None]) -> str | None:
    """The one installed module that ends so and takes the hunks, as after `git diff --relative`."""
    if not path.endswith(".py") or not change.hunks or change.marks - {"deleted"}:
        return None
    found = []
    for package in filter(importlib.util.find_spec, _PACKAGES):
        for file in sorted((root := Path(location(f"{package}/"))).rglob(Path(path).name)):
            name = f"{package}/{file.relative_to(root)}"
            if f"/{name}".endswith(f"/{path}") and (source := _current(name, sources)) is not None:
                with contextlib.suppress(DiffError):
                    _with_hunks(name, source, change)
                    found.append(name)
    if len(found) > 1:
        raise DiffError(
            f"{path} may be {found[0]} or {found[1]}; write it from the repository's root"
        )
    return found[0] if found else None


def _apply(change: Change, sources: dict[str, str | None], earlier: dict[str, str | None]) -> None:
    """`earlier` are the sources before this commit, from which git makes its copies."""
    name, moves = _within_repository(change.old, change.new), change.marks & {"copy", "rename"}
    in_package = name.partition("/")[0] in _PACKAGES
    if _TEST_OR_DOC.match(name) and not in_package and not moves:
        return
    old, new = (_module(path, change, sources) for path in (change.old, change.new))
    if not moves:  # `diff -u` may have been given a copy under any name
        old = new = new or old or _by_ending(name, change, sources)
    if _TEST_OR_DOC.search(name) and (new is None or new.startswith("torch/testing/_internal/")):
        return
    if new is None or old is None:
        where = f"{name}, hunk {change.hunks[0].header}," if change.hunks else name
        if name.endswith(".py") and in_package:
            raise DiffError(f"{name} is not in this install")
        raise DiffError(
            f"{where} is compiled code, or otherwise no Python module of torch or Triton; "
            "build the change, and compare the builds with --python, --against and --aim changes"
        )
    source = "" if "new" in change.marks else _current(old, earlier if moves else sources)
    if source is None:
        raise DiffError(f"{old} is not in this install")
    if (moves or "new" in change.marks) and _current(new, sources) is not None:
        raise DiffError(f"{new} is to be made, but this install has it already")
    text = _with_hunks(new, source, change)
    if "rename" in change.marks:
        sources[old] = None
    sources[new] = None if "deleted" in change.marks else text


def _with_hunks(name: str, source: str, change: Change) -> str:
    lines, shift, earliest = source.removesuffix("\n").split("\n") if source else [], 0, 0
    blob = hashlib.sha1(
        b"blob %d\0%s" % (len(data := source.encode()), data), usedforsecurity=False
    )
    is_base = not source or bool(change.blob and blob.hexdigest().startswith(change.blob))
    for number, hunk in enumerate(change.hunks, 1):
        near, places = hunk.start + shift, _places(hunk.before, lines, earliest)
        said = f"{name}, hunk {number} ({hunk.header})"
        if not places:
            applied = hunk.after and _places(hunk.after, lines, 0)
            why = "this install has the change already" if applied else "this install differs there"
            raise DiffError(f"{said} does not apply: {why}")
        at = min(places, key=lambda at: abs(at - near))  # an install is seldom the very commit
        if not (hunk.has_context or is_base or len(places) == 1 or (hunk.before and at == near)):
            raise DiffError(f"{said} has no context to place it by; write the diff without -U0")
        lines[at : at + len(hunk.before)] = hunk.after
        earliest = at + len(hunk.after)
        shift = earliest - hunk.start - len(hunk.before)
    return "".join(f"{line}\n" for line in lines)


def _current(name: str, sources: Mapping[str, str | None]) -> str | None:
    if name in sources:
        return sources[name]
    path = Path(location(name))
    return path.read_text(encoding="utf-8") if path.is_file() else None


def _places(wanted: list[str], lines: list[str], earliest: int) -> list[int]:
    starts = range(earliest, len(lines) - len(wanted) + 1)
    return [at for at in starts if lines[at : at + len(wanted)] == wanted]
