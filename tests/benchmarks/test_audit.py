import pytest

from benchmarks import audit
from corpus import Corpus

EAGER, BOTH = "print('eager: 1')\n", "print('eager: 1\\ncompiled: 2')\n"


@pytest.mark.parametrize(
    ("verdict", "script", "way"),
    [
        ("wrong", BOTH + "assert False", "repro.py"),
        ("wrong", BOTH, None),
        ("wrong", EAGER + "assert False", None),
        ("wrong", BOTH + "undefined", None),
        ("crash", EAGER + "raise KeyError", "repro.py"),
        ("crash", EAGER + "raise ValueError", None),
        ("crash", "raise KeyError", None),
    ],
)
def test_a_repro_counts_only_if_it_fails_as_recorded(
    runner, tmp_path, make_entry, verdict, script, way
):
    entry = make_entry(verdict=verdict, evidence={"kind": "KeyError"})
    Corpus(tmp_path).add(entry, {"case.py": "", "repro.py": script})
    assert audit.reproduce(runner, Corpus(tmp_path).case_path(entry)) == way


@pytest.mark.parametrize(("term", "way"), [("compiling", "check"), ("1", None)])
def test_a_repro_that_needs_a_gpu_is_checked(runner, tmp_path, make_entry, make_case, term, way):
    files = {"case.py": make_case(f"return x + {term}").source, "repro.py": "raise SystemExit(2)"}
    entry = Corpus(tmp_path).add(make_entry(), files)
    assert audit.reproduce(runner, Corpus(tmp_path).case_path(entry)) == way


def test_the_pace_leaves_out_an_unfinished_step():
    assert audit.pace([(30, 10), (90, 130), (120, 145), (150, 900)], step=60) == [70, 75]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[1", "is not the JSON of a campaign"),
        ('{"results": []}', "is not the JSON of a campaign"),
        ('{"findings": [{"path": "nowhere/case.py"}], "timeline": []}', "nowhere/case.py is gone"),
    ],
)
def test_other_files_are_refused(tmp_path, capsys, text, cause):
    (tmp_path / "result.json").write_text(text)
    with pytest.raises(SystemExit):
        audit.main([str(tmp_path / "result.json")])
    assert cause in capsys.readouterr().err
