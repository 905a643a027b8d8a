"""Reading a case: its text, its form, and its `FUZZ` hints. Nothing here runs it."""

import ast
import importlib.util
from dataclasses import dataclass, fields
from pathlib import Path

from oracles import syntax

MAX_BYTES = 1_000_000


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
    blame: str = ""
    """What a wrong result is put down to; its signature then names this."""


@dataclass(frozen=True)
class Case:
    """Source that parses, and either defines `scenario` or calls `torch.compile` itself."""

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
        if _binds(tree, "scenario"):
            return cls(source, _hints(tree), False, path)
        if not _mentions_torch_compile(tree):
            raise InvalidCase("defines no scenario(compile, device), and compiles nothing itself")
        return cls(source, _hints(tree), True, path)

    @classmethod
    def read(cls, path: Path) -> "Case":
        """Decode a file as Python does, and also UTF-16 with a byte-order mark."""
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise InvalidCase(f"larger than the limit of {MAX_BYTES:,} bytes for a case")
        try:
            if data.startswith((b"\xff\xfe", b"\xfe\xff")):
                data = data.decode("utf-16").encode()
            source = importlib.util.decode_source(data)
        except (SyntaxError, UnicodeError):
            raise InvalidCase("not UTF-8 text; save it as UTF-8 or add a coding line") from None
        return cls.parse(source, path.resolve())


def _binds(tree: ast.Module, name: str) -> bool:
    return any(
        (isinstance(node, ast.FunctionDef) and node.name == name)
        or (isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Store))
        or (isinstance(node, ast.alias) and (node.asname or node.name) == name)
        for node in ast.walk(tree)
    )


def _mentions_torch_compile(tree: ast.Module) -> bool:
    """Whether `compile` is named other than as a parameter, which a misnamed scenario has."""
    return any(
        (isinstance(node, ast.Attribute) and node.attr == "compile")
        or (isinstance(node, ast.alias) and node.name == "compile")
        for node in ast.walk(tree)
    )


def _hints(tree: ast.Module) -> Hints:
    for node in tree.body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "FUZZ":
            try:
                given = dict(ast.literal_eval(node.value))
            except (ValueError, TypeError):
                raise InvalidCase(f"FUZZ on line {node.lineno} is not a literal dict") from None
            types = {field.name: field.type for field in fields(Hints)}
            for key, value in given.items():
                if key not in types:
                    raise InvalidCase(f"FUZZ has no key {key!r}; the keys are {', '.join(types)}")
                if not isinstance(value, types[key]):  # type: ignore[arg-type]
                    raise InvalidCase(f"FUZZ[{key!r}] cannot be {value!r}")
            return Hints(**given)
    return Hints()
