"""Compiles a script that was written for a GPU so that it runs on the emulated device.

Only the script and the modules of its project are changed. If torch itself were told that there
is a GPU, Inductor would call the CUDA runtime.
"""

import ast
import contextlib
import importlib.machinery
import os
import re
import sys
import types
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from oracles import syntax
from oracles.probes import own_code

_ANSWERS: dict[str, Any] = dict.fromkeys(("is_available", "is_bf16_supported"), True)
_ANSWERS |= {"device_count": 1, "get_device_name": "emulated", "get_device_capability": (9, 0)}
_ANSWERS |= dict.fromkeys(("max_memory_allocated", "memory_allocated", "memory_reserved"), 0)
_ANSWERS |= dict.fromkeys(("synchronize", "empty_cache", "set_device", "reset_peak_memory_stats"))
"""What each function of `torch.cuda` gives."""


class Mover(ast.NodeTransformer):
    """Turns the GPU into the CPU wherever source names it. Lines keep their numbers."""

    def __init__(self) -> None:
        self.moved = False
        """Whether any source put something on the GPU."""

    def compile(self, source: str, file: str) -> types.CodeType:
        """Source that only asks about a GPU, and never uses one, gets the true answer."""
        tree = self.visit(syntax.parse(source))
        code = ast.fix_missing_locations(tree) if self.moved else source
        return compile(code, file, "exec", dont_inherit=True)

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        if isinstance(node.value, str) and re.fullmatch(r"cuda(:\d+)?", node.value):
            return self._moved(ast.Constant("cpu"), node)
        return node

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        match node.values:
            case [ast.Constant("cuda:"), ast.FormattedValue()]:
                return self._moved(ast.Constant("cpu"), node)
        return self.generic_visit(node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if node.attr == "is_cuda" and isinstance(node.ctx, ast.Load):
            node.attr = "is_cpu"
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        called = ast.unparse(node.func)
        if called.endswith("autocast") and "cuda" in ast.unparse(node):
            return self._autocast(node, takes_device="cuda" not in called)
        if (name := called.removeprefix("torch.cuda.")) in _ANSWERS and name != called:
            return ast.copy_location(ast.Constant(_ANSWERS[name]), node)
        self.generic_visit(node)
        if isinstance(node.func, ast.Attribute) and node.func.attr in ("cuda", "pin_memory"):
            node.func.attr, node.args, node.keywords = "cpu", [], []
            self.moved = True
        return node

    def _autocast(self, call: ast.Call, *, takes_device: bool) -> ast.AST:
        """A GPU casts to float16 unless it is told otherwise, and a CPU to bfloat16."""
        self.generic_visit(call)
        names = ["device_type", "dtype", "enabled"] if takes_device else ["enabled", "dtype"]
        given = dict(zip(names, call.args, strict=False)) | {k.arg: k.value for k in call.keywords}
        given.pop("device_type", None)
        torch = ast.Name("torch", ast.Load())
        given.setdefault("dtype", ast.Attribute(torch, "float16", ast.Load()))
        keywords = [ast.keyword(name, value) for name, value in given.items()]
        function = ast.Attribute(torch, "autocast", ast.Load())
        autocast = ast.Call(function, [ast.Constant("cpu")], keywords)
        return self._moved(autocast, call)

    def _moved(self, new: ast.AST, old: ast.AST) -> ast.AST:
        self.moved = True
        for part in ast.walk(new):
            ast.copy_location(part, old)
        return new

    @contextlib.contextmanager
    def importing_from(self, folders: Sequence[Path]) -> Iterator[None]:
        """Move the user's modules in these folders too, as they are imported."""
        mover = self

        class Loader(importlib.machinery.SourceFileLoader):
            def get_code(self, fullname: str) -> types.CodeType:
                return mover.compile(self.get_source(fullname) or "", self.path)

        class Finder:
            @staticmethod
            def find_spec(name: str, path: Any = None, target: Any = None) -> Any:
                spec = importlib.machinery.PathFinder.find_spec(name, path)
                file = os.path.abspath(spec.origin) if spec and spec.origin else ""
                is_within = any(map(Path(file).is_relative_to, folders))
                if not (spec and file.endswith(".py") and is_within and own_code.is_users(file)):
                    return None
                spec.loader = Loader(name, file)
                return spec

        sys.meta_path.insert(sys.meta_path.index(importlib.machinery.PathFinder), Finder)
        try:
            yield
        finally:
            sys.meta_path.remove(Finder)
