"""Works out the lines that `--aim` and the diffs stand for, and what may lead a program to them.

Reads Inductor's tables of lowerings and decompositions (torch 2.9 to 2.16). All else is done from
source, before torch is imported.
"""

import ast
import collections
import contextlib
import difflib
import functools
import importlib
import inspect
import keyword
import linecache
import re
import subprocess
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from oracles import diffs
from oracles.aim import CHANGES, OPERATOR, PLACE, Aim
from oracles.probes.outline import Outline, Scope
from oracles.probes.tracer import COMPILER, Tracer, Watchlist
from oracles.target import SetupError

_MOST_FUNCTIONS = 40
"""An aim with more is wide enough to be hit without following its callers."""
_MOST_CALLERS = 12
"""A name with more is too common to tell who calls this very function."""
_MOST_FILES = 4
_MOST_CHANGED_FILES = 100
"""Past this, the installs are different releases, and only the compiler's own files count."""
_TESTED_STRING = re.compile(r'\bif .*?"(\w+)"')
_WHERE = """
import importlib.util as u
for name in "torch", "triton":
    print(name, getattr(u.find_spec(name), "origin", ""))
"""


class Aiming:
    """Collects the aimed lines."""

    def __init__(self, sources: dict[str, str | None], asked: list[str], reference: str) -> None:
        """`sources` are those of the diffs, and `reference` is the interpreter to compare with."""
        self._outline = functools.cache(Outline)
        self._lines: dict[str, set[int]] = collections.defaultdict(set)
        self._nearby: set[Scope] = set()
        """Functions that have no aimed line, beside one that was removed."""
        self._followed: set[tuple[str, str]] = set()
        """The files and names of the changed constants whose readers have been added."""
        self._text: list[str] = []
        """What was added, removed or named."""
        self._operators = [found[1] for text in asked if (found := OPERATOR.fullmatch(text))]
        for file in filter(sources.get, sources):
            self._add_changes(file, Path(diffs.location(file)))
        for file, old in _differing(reference) if CHANGES in asked and reference else ():
            self._add_changes(file, old)
        if CHANGES in asked and not any(self._lines.values()) and not self._nearby:
            raise SetupError("--aim changes: no line of Python that can run differs")
        for place in filter(None, map(PLACE.fullmatch, asked)):
            self._add_place(place)
        self._early = Watchlist(f"{file}:{n}" for file, lines in self._lines.items() for n in lines)
        self._at_start = Tracer(self._early.covers)

    def watching(self) -> contextlib.AbstractContextManager[None]:
        """Note the lines that run before any program. Some of them never run again."""
        return self._at_start.installed() if self._lines else contextlib.nullcontext()

    def _add_place(self, place: re.Match[str]) -> None:
        file, name = place["file"], place["function"]
        if not linecache.getlines(diffs.location(file)):
            raise SetupError(f"--aim {place[0]}: this install has no such file")
        outline = self._outline(file)
        if name:
            scopes = [s for s in outline.scopes if f".{s.name}".endswith(f".{name}")]
            if not scopes:
                known = [scope.short_name for scope in outline.scopes]
                close = "".join(
                    f"; there is {n}" for n in difflib.get_close_matches(name, known, 1)
                )
                raise SetupError(f"--aim {place[0]}: the file has no such function{close}")
            lines = {n for n in outline.in_functions() if any(n in s.body for s in scopes)}
        elif place["first"]:
            last = min(int(place["last"] or place["first"]), len(outline.lines) - 1)
            lines = outline.runnable(range(int(place["first"]), last + 1))
            self._text += [outline.lines[line] for line in lines]
        else:
            lines = outline.in_functions()
        if not lines:
            raise SetupError(f"--aim {place[0]}: there is no line that could run")
        self._lines[file] |= lines

    def _add_changes(self, file: str, old_file: Path) -> None:
        outline = self._outline(file)
        old = old_file.read_text(encoding="utf-8").split("\n") if old_file.exists() else []
        new = [line.rstrip("\n") for line in outline.lines[1:]]
        for kind, i, j, start, stop in difflib.SequenceMatcher(None, old, new).get_opcodes():
            removed = [line for line in old[i:j] if _is_code(line)]
            added = [line for line in range(start + 1, stop + 1) if _is_code(new[line - 1])]
            if kind != "equal":
                self._text += [*removed, *(new[line - 1] for line in added)]
                for line in added:
                    self._add_line(outline, line)
                if removed and not added:
                    self._add_gap(outline, start, removed[0])

    def _add_line(self, outline: Outline, line: int) -> None:
        """A line that runs only on import stands also for the code that it has an effect on."""
        lines, function = self._lines[outline.file], outline.function_at(line)
        lines |= outline.runnable(range(line, line + 1))
        if function and line in function.header:
            lines |= outline.runnable(function.body)
        elif function and outline.lines[line].strip().startswith(("else", "finally")):
            self._add_gap(outline, line, outline.lines[line])
        for name in () if function else outline.assigned_at(line):
            if (outline.file, name) in self._followed:  # a table may have a thousand lines
                continue
            self._followed.add((outline.file, name))
            lines |= outline.mentioning(rf"\b{name}\b")
            if outline.file.endswith("/config.py"):
                for file in self._files_with(f"config.{name}")[:_MOST_FILES]:
                    self._lines[file] |= self._outline(file).mentioning(rf"config\.{name}\b")

    def _add_gap(self, outline: Outline, line: int, removed: str) -> None:
        """Code was removed after this line. Aim at what now runs in its place."""
        depth = len(removed) - len(removed.lstrip())
        while line and not _is_code(outline.lines[line]):
            line -= 1
        around = [s for s in outline.around(line) if _depth(outline, s) < depth]
        if function := next((scope for scope in around if not scope.is_class), None):
            body = sorted(outline.runnable(function.body))
            nearest = [n for n in body if n > line][:1] or body[-1:]
            self._lines[outline.file].update(nearest)
        elif around:  # a method of a class
            self._text.append(around[-1].name)
            inside = (s for s in outline.scopes if s.header.start in around[-1].body)
            self._nearby.update(scope for scope in inside if not scope.is_class)
        elif depth:  # an entry of a table
            self._add_line(outline, line)

    def _add_operator(self, name: str) -> None:
        """Its own lowerings and decompositions. Those that a factory makes are shared by many."""
        namespace, _, short = name.partition(".")
        packet = getattr(getattr(importlib.import_module("torch").ops, namespace), short, None)
        if not hasattr(packet, "overloads"):
            raise SetupError(f"--aim {name}: this torch has no such operator")
        lowerings = importlib.import_module("torch._inductor.lowering").lowerings
        decompositions = importlib.import_module("torch._inductor.decomposition").decompositions
        root = diffs.location("torch/")
        for table in (lowerings, decompositions):
            for overload in packet.overloads():  # type: ignore[union-attr]
                function = inspect.unwrap(table.get(getattr(packet, overload), len))
                code = getattr(function, "__code__", None)
                if code and code.co_filename.startswith(root):
                    outline = self._outline(f"torch/{code.co_filename.removeprefix(root)}")
                    scope = outline.function_at(code.co_firstlineno)
                    if scope and code.co_firstlineno in scope.header:
                        self._lines[outline.file] |= outline.runnable(scope.body)

    def finished(self) -> Aim:
        """The aim. torch has been imported by now."""
        for name in self._operators:
            self._add_operator(name)
        lines = [(file, line) for file in sorted(self._lines) for line in sorted(self._lines[file])]
        around = (self._outline(file).function_at(line) for file, line in lines)
        functions = list(dict.fromkeys(filter(None, around)))
        aim = Aim(
            points=(*self._operators, *(f"{file}:{line}" for file, line in lines)),
            at_start=self._early.among(self._at_start.lines),
        )
        if len(functions) > _MOST_FUNCTIONS:
            operators = self._operators + self._registered(functions)
            return replace(aim, operators=tuple(dict.fromkeys(operators)))
        callers = self._callers(functions)
        enclosing = self._points([*functions, *self._nearby]) - set(aim.points)
        calling = self._points(callers) - enclosing - set(aim.points)
        aim = replace(aim, enclosing=tuple(sorted(enclosing)), calling=tuple(sorted(calling)))
        inner = (scope for file, n in lines for scope in self._outline(file).around(n)[-1:])
        innermost = [scope for scope in dict.fromkeys(inner) if not scope.is_class]
        return self._with_leads(aim, functions, innermost, callers)

    def _with_leads(
        self, aim: Aim, functions: list[Scope], innermost: list[Scope], callers: list[Scope]
    ) -> Aim:
        """With what the source in and around the aimed lines says of the programs that run them."""
        own, calling = ("".join(map(self._source, scopes)) for scopes in (functions, callers))
        names = " ".join(scope.name for scope in [*innermost, *self._nearby])
        named = "\n".join([names, *self._text])
        operators = (
            self._registered(functions + innermost)
            or self._registered(callers)
            or self._registered(self._callers(callers) if len(callers) <= _MOST_CALLERS else [])
            or OPERATOR.findall(named + own)
        )
        for file in filter(lambda file: file.startswith("/"), self._lines):  # a user's own
            operators += OPERATOR.findall("".join(self._outline(file).lines))  # its tables too
        tests = [t for f, at in self._lines.items() for t in self._outline(f).conditions_of(at)]
        tested = (getattr(part, "value", None) for test in tests for part in ast.walk(test))
        strings = {text for text in tested if isinstance(text, str) and text.isidentifier()}
        code = re.sub(r'"[^"]* [^"]*"|#[^\n]*', "", named)  # without its prose
        settings = re.findall(r"(?<![\w.])config\.((?:triton\.)?\w+)", own + calling)
        return replace(
            aim,
            operators=tuple(dict.fromkeys(self._operators + operators)),
            names=_words(names),
            words=_words(" ".join([code, *map(ast.unparse, tests)])),
            strings=tuple(sorted(strings.union(_TESTED_STRING.findall(named)))),
            numbers=tuple(sorted(set(map(int, re.findall(r"(?<![\w.])\d{1,5}(?![\w.])", own))))),
            options=tuple(sorted(set(settings))),
        )

    def _source(self, scope: Scope) -> str:
        text = self._outline(scope.file).text(range(scope.header.start, scope.body.stop))
        return re.sub(r'(?s:""".*?""")|#.*', "", text)

    def _points(self, scopes: Iterable[Scope]) -> set[str]:
        return {f"{s.file}:{n}" for s in scopes for n in self._outline(s.file).runnable(s.body)}

    def _registered(self, functions: list[Scope]) -> list[str]:
        """The operators that the functions' decorators name, or that they are named after."""
        aten, found = importlib.import_module("torch").ops.aten, []
        for scope in functions:
            header = self._outline(scope.file).text(scope.header)
            found += OPERATOR.findall(header)
            names = re.findall(r"\btorch\.(\w+)[,)]", header.rpartition("def ")[0])
            names += [scope.short_name.strip("_")] * ("_dynamo" not in scope.file)
            found += [f"aten.{n}" for n in names if hasattr(getattr(aten, n, None), "overloads")]
        return found

    def _callers(self, functions: list[Scope]) -> list[Scope]:
        """Those in a function's own file, or if it has none, those in the rest of the compiler."""
        callers: list[Scope] = []
        for function in functions:
            found = self._calling(function, [function.file])
            if not found and len(files := self._files_with(function.short_name)) <= _MOST_FILES:
                found = self._calling(function, files)
            callers += found if len(found) <= _MOST_CALLERS else []
        return [scope for scope in dict.fromkeys(callers) if scope not in functions]

    def _calling(self, function: Scope, files: list[str]) -> list[Scope]:
        call = rf"\b{function.short_name}[(,)]"
        outlines = map(self._outline, files)
        found = (
            o.function_at(line)
            for o in outlines
            for line in sorted(o.mentioning(call, headers=True))
        )
        return [scope for scope in dict.fromkeys(found) if scope and scope != function]

    def _files_with(self, text: str) -> list[str]:
        return [file for file, source in self._compiler.items() if text in source]

    @functools.cached_property
    def _compiler(self) -> dict[str, str]:
        files = (file for file in _modules("torch") if file.startswith(COMPILER))
        return {file: "".join(linecache.getlines(diffs.location(file))) for file in files}


def _words(text: str) -> tuple[str, ...]:
    words = {word.lower() for word in re.findall("[A-Z]?[a-z]{2,}|[A-Z]{3,}(?![a-z])", text)}
    return tuple(sorted(words - set(keyword.kwlist)))


def _is_code(line: str) -> bool:
    return line.strip()[:1] not in ("", "#")


def _depth(outline: Outline, scope: Scope) -> int:
    line = outline.lines[scope.header.start]
    return len(line) - len(line.lstrip())


def _modules(package: str) -> Iterator[str]:
    root = Path(diffs.location(f"{package}/"))
    return (f"{package}/{path.relative_to(root)}" for path in sorted(root.rglob("*.py")))


def _differing(reference: str) -> list[tuple[str, Path]]:
    """Each module that is not the same in the other interpreter, with its path there."""
    said = subprocess.run([reference, "-c", _WHERE], capture_output=True, text=True).stdout
    found = []
    for package, origin in re.findall(r"^(torch|triton) (.+)$", said, re.MULTILINE):
        for file in _modules(package) if importlib.util.find_spec(package) else ():
            old = Path(origin).parent / file.partition("/")[2]
            if not old.exists() or old.read_bytes() != Path(diffs.location(file)).read_bytes():
                found.append((file, old))
    if len(found) > _MOST_CHANGED_FILES:
        return [(file, old) for file, old in found if file.startswith(COMPILER)]
    return [(file, old) for file, old in found if file != "torch/version.py"]
