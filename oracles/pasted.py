"""Takes the Python out of a notebook, or out of text that was copied from an issue or a console."""

import json
import re
import textwrap

from oracles import syntax

_FENCED = re.compile(r"^[ \t]*(```+|~~~+)[ \t]*(\w*)[^\n]*\n(.*?)^[ \t]*\1[ \t]*$", re.M | re.S)
_PYTHON_TAGS = "python", "python3", "py", "pycon"
_PROMPT = re.compile(r"[ \t]*(?:>>>|\.\.\.)(?: (.*))?")
_MAGIC = re.compile(r"^([ \t]*)([%!][\w%.].*)", re.M)


def notebook_code(text: bytes) -> str:
    """The code cells, one after another. Raises `ValueError` if the text is no notebook."""
    try:
        cells = [c for c in json.loads(text)["cells"] if c["cell_type"] == "code"]
        sources = ["".join(cell["source"]) for cell in cells]
    except (KeyError, TypeError, RecursionError):
        raise ValueError("it has no list of cells") from None
    in_python = (source for source in sources if not re.match(r"\s*%%(?!time|capture)", source))
    return "\n\n".join(s if _parses(s) else _MAGIC.sub(_without_magic, s) for s in in_python) + "\n"


def _without_magic(line: re.Match[str]) -> str:
    """`%time f(x)` runs its statement, and any other command to IPython or a shell is left out."""
    timed = re.fullmatch(r"%time(?:it)?(?: +-\w *\d*)* +(.+)", line[2])
    return line[1] + (timed[1] if timed else f"pass  # {line[2]}")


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
