import json

import pytest

from fuzz.triage.confirm import check_file
from oracles.case import MAX_BYTES, Case, Hints, InvalidCase
from oracles.verdict import Verdict

SOURCE = '''"""Größe ≥ 1."""
import torch
import triton
import triton.language as tl

@triton.jit
def fill(out, value):
    tl.store(out, value)

def scenario(compile, device):
    def fn(größe):
        fill[(1,)](größe, 2.0 + torch.compiler.is_compiling())
        return größe
    return compile(fn, backend="eager")(torch.ones(1, device=device))
'''
SPELLINGS = {
    "bom": SOURCE.encode("utf-8-sig"),
    "crlf": SOURCE.replace("\n", "\r\n").encode(),
    "tabs": SOURCE.replace("    ", "\t").encode(),
    "utf-16": SOURCE.encode("utf-16"),
    "latin-1": ("# coding: latin-1\n" + SOURCE.replace("≥", ">")).encode("latin-1"),
    "no-final-newline": SOURCE.rstrip().encode(),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_however_a_case_is_saved_its_verdict_is_the_same(runner, tmp_path, spelling):
    (folder := tmp_path / "my cases ü").mkdir()
    (path := folder / "a case.py").write_bytes(SPELLINGS[spelling])
    outcome = runner.run(Case.read(path))
    assert outcome.message == "result (values): eager 2.0, compiled 3.0 at [0] (1 of 1 differ)"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"def scenario(:\n", "syntax error on line 1"),
        (b"def scenaro(compile, device): ...\n", "defines no scenario"),
        (b"", "defines no scenario"),
        (b"\x89PNG\xff\n", "not UTF-8"),
        (b"a\0b", "null bytes"),
        (b"#" * (MAX_BYTES + 1), "larger than the limit of 1,000,000 bytes"),
        (b"FUZZ = dict(exact=True)\ndef scenario(c, d): ...", "not a literal dict"),
        (b"FUZZ = {'exakt': True}\ndef scenario(c, d): ...", "no key 'exakt'"),
        (b"FUZZ = {'winner': '1'}\ndef scenario(c, d): ...", "cannot be '1'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_case_is_named(tmp_path, content, cause):
    (path := tmp_path / "case.py").write_bytes(content)
    with pytest.raises(InvalidCase, match=cause):
        Case.read(path)


def test_hints_are_read_without_running_the_case():
    case = Case.parse("raise SystemExit\nFUZZ = {'exact': True, 'winner': 2}\nscenario = None")
    assert case.hints == Hints(exact=True, winner=2)


def test_modules_beside_a_case_are_loaded_afresh_for_each_side(runner, tmp_path):
    (tmp_path / "neighbour.py").write_text("CALLS = []")
    source = "from neighbour import CALLS\ndef scenario(c, d):\n    return CALLS.append(1), CALLS"
    (path := tmp_path / "case.py").write_text(source)
    assert check_file(runner, path).verdict is Verdict.PASS


CODE = "import torch\nfor n in (1, 2):\n    torch.compile(torch.sin)(torch.ones(n))\n"
PROMPTED = """>>> import torch
>>> for n in (1, 2):
...     torch.compile(torch.sin)(torch.ones(n))
...
tensor([0.8415])
"""


def statements(source):
    return [line for line in source.splitlines() if line.strip() not in ("", "pass")]


@pytest.mark.parametrize(
    "text",
    [
        f"```python\n{CODE}```\n",
        f"It fails:\n\n```py\n{CODE}```\n\nwith\n\n```\ntensor([1.])\n```\n",
        f"```\n{CODE}```\n```\nTraceback (most recent call last):\n```",
        f"```python\n{CODE}```\n".replace("\n", "\r\n"),
        PROMPTED,
        f"```pycon\n{PROMPTED}```\n",
        "".join(f"    {line}\n" for line in CODE.splitlines()),
    ],
)
def test_pasted_text_gives_its_code_on_the_same_lines(tmp_path, text):
    (path := tmp_path / "pasted.txt").write_bytes(text.encode())
    source = Case.read(path).source
    assert statements(source) == statements(CODE)
    line = source.splitlines().index("import torch")
    assert "import torch" in text.splitlines()[line]


@pytest.mark.parametrize(
    ("cell", "seen"),
    [
        ("! exit 3\nseen = 1", 1),
        ("seen = !echo a b", ["a b"]),
        ("seen = 2\nseen?", 2),
        ("%env OF_A_TEST=it's\nseen = os.environ.pop('OF_A_TEST')", "it's"),
        ("%%time\n%time seen = 3", 3),
        ("seen = display('shown')", None),
        ("for seen in (4,):\n    %matplotlib inline", 4),
    ],
)
def test_ipythons_commands_in_a_notebook_work(tmp_path, cell, seen):
    cells = [{"cell_type": "code", "source": source} for source in ("import os", cell)]
    (path := tmp_path / "bug.ipynb").write_text(json.dumps({"cells": cells}))
    exec(Case.read(path).source, names := {})
    assert names["seen"] == seen


def test_a_notebook_gives_its_code_cells(tmp_path):
    cells = [
        {"cell_type": "markdown", "source": ["# Title"]},
        {"cell_type": "code", "source": ["!pip install torch\n", "import torch"]},
        {"cell_type": "code", "source": "%%bash\nls"},
        {
            "cell_type": "code",
            "source": CODE.partition("\n")[2].replace("torch.c", "%time torch.c"),
        },
    ]
    (path := tmp_path / "bug.ipynb").write_text(json.dumps({"cells": cells}))
    assert statements(Case.read(path).source) == statements(CODE)
    path.write_text("[]")
    with pytest.raises(InvalidCase, match="not a Jupyter notebook"):
        Case.read(path)


@pytest.mark.parametrize(
    ("binding", "is_script"),
    [
        ("scenario = 'train'", True),
        ("scenario = dict(size=2)\nprint(scenario)", True),
        ("for scenario in 'ab': pass", True),
        ("def scenario(name): pass", True),
        ("def scenario(compile, device): pass", False),
        ("scenario = lambda compile, device: 1", False),
        ("from other import scenario", False),
    ],
)
def test_another_use_of_the_name_scenario_leaves_a_script_a_script(binding, is_script):
    assert Case.parse(f"{CODE}{binding}\n").is_script == is_script
