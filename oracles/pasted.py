"""Takes the Python out of a notebook, or out of text that was copied from an issue or a console."""

import ast
import json
import re
import textwrap
from typing import Any

from oracles import syntax

_FENCED = re.compile(r"^[ \t]*(```+|~~~+)[ \t]*(\w*)[^\n]*\n(.*?)^[ \t]*\1[ \t]*$", re.M | re.S)
_PYTHON_TAGS = "python", "python3", "py", "pycon"
_PROMPT = re.compile(r"[ \t]*(?:>>>|\.\.\.)(?: (.*))?")
_QUOTES = "\"'"
_TIMERS = "time", "timeit", "prun", "capture"
"""IPython's commands that run the Python after them."""


def notebook_code(text: bytes) -> str:
    """The code cells, one after another. Raises `ValueError` if the text is no notebook.

    Cells with commands of IPython's raise `ImportError` if that is not installed.
    """
    try:
        cells = [c for c in json.loads(text)["cells"] if c["cell_type"] == "code"]
        sources = ["".join(cell["source"]) for cell in cells]
    except (KeyError, TypeError, RecursionError):
        raise ValueError("it has no list of cells") from None
    code = "\n\n".join(map(_as_python, sources)) + "\n"
    return "display = print\n" * bool(re.search(r"(?<![\w.])display\(", code)) + code


def _as_python(cell: str) -> str:
    """IPython turns each of its own commands into a call, and those become plain Python."""
    if _parses(cell):
        return cell
    from IPython.core.inputtransformer2 import TransformerManager

    code: str = TransformerManager().transform_cell(cell)  # type: ignore[no-untyped-call]
    return ast.unparse(_Commands().visit(syntax.parse(code))) if _parses(code) else cell


class _Commands(ast.NodeTransformer):
    """Keeps what later cells may depend on. `!pip install` and the like are left out."""

    def visit_Expr(self, node: ast.Expr) -> Any:
        match _command(node.value):
            case ["run_line_magic", name, line] if name in _TIMERS:
                code = _without_options(line)
            case ["run_cell_magic", name, _, cell] if name in _TIMERS:
                code = cell
            case ["run_line_magic", "env" | "set_env", line] if re.search(r"\w[ =]", line):
                name, value = re.split(r" *[ =] *", line, maxsplit=1)
                code = f"__import__('os').environ[{name!r}] = {value!r}"
            case ["run_line_magic", "cd", line]:
                code = f"__import__('os').chdir({_without_options(line).strip(_QUOTES)!r})"
            case None:
                return self.generic_visit(node)
            case _:
                code = ""
        return syntax.parse(_as_python(code)).body or ast.Pass()

    def visit_Call(self, node: ast.Call) -> Any:
        """A command whose value is assigned."""
        match _command(node):
            case ["getoutput", line]:
                code = f"__import__('subprocess').getoutput({line!r}).splitlines()"
            case ["run_line_magic", name, line] if name in _TIMERS:
                code = _without_options(line)
            case ["run_line_magic", "env", line]:
                code = f"__import__('os').environ.get({line!r})"
            case None:
                return self.generic_visit(node)
            case _:
                code = "None"
        return syntax.parse(code).body[0].value  # type: ignore[attr-defined]


def _command(node: ast.expr) -> list[str] | None:
    """The method and the arguments of a call on `get_ipython()`."""
    match node:
        case ast.Call(ast.Attribute(ast.Call(ast.Name("get_ipython")), method), arguments):
            return [method, *(str(a.value) for a in arguments if isinstance(a, ast.Constant))]
    return None


def _without_options(line: str) -> str:
    return re.sub(r"^(-\w *\d* +)*", "", line)


def code_in(text: str) -> str:
    """The text without code fences, prompts and what surrounds them. Lines keep their numbers."""
    if _parses(text):
        return text
    blocks = list(_FENCED.finditer(text))
    tagged = [block for block in blocks if block[2].lower() in _PYTHON_TAGS]
    bare = [block for block in blocks if not block[2] and _parses(_unprompted(block[3]))]
    if not blocks:
        return _unprompted(text)
    code = ""
    for block in tagged or bare or blocks[:1]:
        code += "\n" * (text.count("\n", 0, block.start(3)) - code.count("\n"))
        code += _unprompted(block[3])
    return code


def _unprompted(text: str) -> str:
    if not re.search(r"^[ \t]*>>> ", text, re.M) or _parses(text):
        return textwrap.dedent(text)
    prompts = (_PROMPT.fullmatch(line) for line in text.split("\n"))
    return "\n".join((prompt and prompt[1]) or "" for prompt in prompts)


def _parses(source: str) -> bool:
    try:
        syntax.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True
