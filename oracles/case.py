"""Reading a case: its text, its form, and its `FUZZ` hints. Nothing here runs it."""

import ast
import importlib.util
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from oracles import pasted, syntax

MAX_BYTES = 1_000_000
MAX_NOTEBOOK_BYTES = 100_000_000
ROUTE_NAMES = "compile", "export", "aoti", "warm-cache"
_CHOICES = {
    "route": ROUTE_NAMES,
    "decompositions": ("core", "functional", "none"),
    "ranks": (0, 2, 3, 4),
}


class InvalidCase(ValueError):
    """The text is no case. The message names the cause."""


@dataclass(frozen=True)
class Hints:
    """The keys of a case's `FUZZ = {...}`."""

    exact: bool = False
    """Results involve no rounding, so they must be equal rather than close."""
    winner: int | None = None
    """The autotune config that wins. Without it, each surviving config wins in turn."""
    timed: bool = False
    """On a GPU, leave both autotuners to time their configs."""
    gpu_memory: int = 0
    """The GiB of a GPU's memory that the case needs, and waits for, if that is much."""
    route: str = "compile"
    """The way that the case is compiled. Being in the source, it goes wherever the case does."""
    strict: bool = False
    """Export traces with Dynamo."""
    saved: bool = True
    """An exported program is saved and loaded."""
    decompositions: str = "core"
    """Those that the export route runs: `core`, `functional` or `none`."""
    artifacts: bool = False
    """A warm cache comes through `save_cache_artifacts`, and not through its folder."""
    ranks: int = 0
    """So many processes run the scenario, as torch's default process group."""
    arguments: list[str] | None = None
    """What a script finds in `sys.argv[1:]`."""
    calls: int | None = None
    """A script is stopped after so many calls of what it compiles."""
    launcher: str = ""
    """The function that a kernel case calls, with what its `fuzz_inputs(device)` gives."""
    reference: str = ""
    """The function that computes the launcher's right result."""
    plugin: str = ""
    """The name of the file that registers the launcher."""
    writes: bool = False
    """The launcher may overwrite an input that the reference leaves alone."""
    huge: bool = False
    """The inputs are so large that only an overflow of offsets is looked for."""


@dataclass(frozen=True)
class Module:
    """A script that is named as `python -m` takes it, from the working folder."""

    name: str

    def __str__(self) -> str:
        return f"-m {self.name}"


@dataclass(frozen=True)
class Case:
    """Source that parses, and defines `scenario`, names a launcher, or else is a script."""

    source: str
    hints: Hints
    is_script: bool
    path: Path | None = None
    """The user's file, whose folder is importable while the case runs."""

    @property
    def lines(self) -> int:
        """How many are not blank."""
        return sum(bool(line.strip()) for line in self.source.splitlines())

    @property
    def judges_kernel(self) -> bool:
        """Whether what is under test is its own launcher, and not the compiler."""
        return bool(self.hints.launcher)

    @property
    def is_exported(self) -> bool:
        return self.hints.route in ("export", "aoti")

    def sent_by(self, route: str) -> "Case":
        """The case with this route added to its source. An empty one leaves it as it is."""
        if route in ("", self.hints.route):
            return self
        if self.is_script or self.judges_kernel:
            raise InvalidCase("only a case that defines scenario(compile, device) takes --route")
        return Case.parse(f'{self.source.rstrip()}\n\n\nFUZZ = {{"route": "{route}"}}\n', self.path)

    @property
    def has_kernel(self) -> bool:
        """Whether it applies Triton's `jit`. An outcome's `kernels` are the launched ones."""
        nodes = list(ast.walk(syntax.parse(self.source)))
        imported = {node.name for node in nodes if isinstance(node, ast.alias)}
        imported |= {str(node.module) for node in nodes if isinstance(node, ast.ImportFrom)}
        used = {getattr(node, "attr", None) or getattr(node, "id", None) for node in nodes}
        return "jit" in used and any(name.split(".")[0] == "triton" for name in imported)

    @classmethod
    def parse(cls, source: str, path: Path | None = None) -> "Case":
        try:
            tree = syntax.parse(source)
        except SyntaxError as error:
            raise InvalidCase(f"syntax error on line {error.lineno}: {error.msg}") from None
        except (ValueError, RecursionError, MemoryError) as error:
            raise InvalidCase(f"not Python source: {error or 'nested too deeply'}") from None
        if "def fuzz_inputs(" in source and (hints := _hints(tree)).launcher:
            return cls(source, hints, False, path)
        if _defines_scenario(tree, certainly=mentions_compile(tree)):
            return cls(source, _hints(tree), False, path)
        if not any(isinstance(node, ast.Import | ast.ImportFrom) for node in ast.walk(tree)):
            raise InvalidCase("defines no scenario(compile, device), and imports nothing")
        return cls(source, _hints(tree), True, path)

    def run_with(self, arguments: list[str], calls: int | None) -> "Case":
        """The script with these hints added to its source, so that they go wherever it does."""
        given = {name: v for name, v in {"arguments": arguments, "calls": calls}.items() if v}
        if not given:
            return self
        if not self.is_script:
            raise InvalidCase("it defines scenario, and only a script takes --calls or arguments")
        return Case.parse(f"{self.source.rstrip()}\n\nFUZZ = {given!r}\n", self.path)

    @classmethod
    def read(cls, path: Path | Module) -> "Case":
        if isinstance(path, Module):
            running = f'runpy.run_module({path.name!r}, run_name="__main__", alter_sys=True)'
            return cls.parse(f"import runpy\n\n{running}\n", Path.cwd() / path.name)
        return cls.parse(read_source(path), path.resolve())


def read_source(path: Path) -> str:
    """Decode a file as Python does, and also UTF-16 with a byte-order mark.

    A notebook gives its code cells, and pasted text the code within it.
    """
    kind, most = "a case", MAX_BYTES
    if path.suffix == ".ipynb":
        kind, most = "a notebook", MAX_NOTEBOOK_BYTES
    with path.open("rb") as file:
        data = file.read(most + 1)
    if len(data) > most:
        raise InvalidCase(f"larger than the limit of {most:,} bytes for {kind}")
    if path.suffix == ".ipynb":
        try:
            return pasted.notebook_code(data)
        except ImportError:
            raise InvalidCase(
                "its cells are not plain Python, so it takes IPython: pip install ipython"
            ) from None
        except (ValueError, SyntaxError) as error:
            raise InvalidCase(f"not a Jupyter notebook: {error}") from None
    try:
        if data.startswith((b"\xff\xfe", b"\xfe\xff")):
            data = data.decode("utf-16").encode()
        source = importlib.util.decode_source(data)
    except (SyntaxError, UnicodeError):
        raise InvalidCase("not UTF-8 text; save it as UTF-8 or add a coding line") from None
    return pasted.code_in(source)


def _defines_scenario(tree: ast.Module, *, certainly: bool) -> bool:
    """Whether the file binds `scenario`.

    A script may use that name for something else. So `certainly` rules out a function with other
    parameters, a literal, and a variable that the file itself reads.
    """
    names = [n for n in ast.walk(tree) if isinstance(n, ast.Name) and n.id == "scenario"]
    for node in ast.walk(tree):
        if isinstance(node, ast.alias) and (node.asname or node.name) == "scenario":
            return True
        if isinstance(node, ast.FunctionDef) and node.name == "scenario":
            parameters = [parameter.arg for parameter in node.args.posonlyargs + node.args.args]
            return not certainly or "compile" in parameters or (len(parameters) == 2 and not names)
    if not certainly:
        return any(isinstance(name.ctx, ast.Store) for name in names)
    values = [n.value for n in tree.body if isinstance(n, ast.Assign) and n.targets[0] in names]
    callable_value = any(isinstance(value, ast.Lambda | ast.Name | ast.Call) for value in values)
    return callable_value and len(names) == 1


def mentions_compile(tree: ast.Module) -> bool:
    """Whether `compile` is named other than as a parameter, which a misnamed scenario has."""
    return any(
        (isinstance(node, ast.Attribute) and node.attr == "compile")
        or (isinstance(node, ast.alias) and node.name == "compile")
        for node in ast.walk(tree)
    )


def _hints(tree: ast.Module) -> Hints:
    """A later `FUZZ` adds to an earlier one."""
    given: dict[str, Any] = {}
    for node in tree.body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "FUZZ":
            try:
                given |= dict(ast.literal_eval(node.value))
            except (ValueError, TypeError):
                raise InvalidCase(f"FUZZ on line {node.lineno} is not a literal dict") from None
    given.pop("blame", None)  # stored cases may have one, which means nothing
    types = {field.name: field.type for field in fields(Hints)} | {"arguments": list}
    for key, value in given.items():
        if key not in types:
            raise InvalidCase(f"FUZZ has no key {key!r}; the keys are {', '.join(types)}")
        texts = not isinstance(value, list) or all(isinstance(item, str) for item in value)
        if not (isinstance(value, types[key]) and texts):  # type: ignore[arg-type]
            raise InvalidCase(f"FUZZ[{key!r}] cannot be {value!r}")
        if value not in _CHOICES.get(key, [value]):
            raise InvalidCase(f"FUZZ[{key!r}] is one of {_CHOICES[key]}, and not {value!r}")
    return Hints(**given)
