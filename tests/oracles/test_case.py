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
