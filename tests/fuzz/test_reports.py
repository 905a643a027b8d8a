import ast
import os
import re
import shutil
import subprocess
import sys
from dataclasses import asdict
from html import unescape

import pytest

from corpus import Corpus, Record
from corpus.history import CampaignLog
from fuzz.reports import entries, page, stored
from fuzz.triage.confirm import judge
from oracles.cause import Cause
from oracles.difference import Difference

MARKUP = '</pre></script><img src=x onerror="document.title=1"><b id="injected">```|'


@pytest.fixture
def corpus(tmp_path, make_entry):
    corpus = Corpus(tmp_path / "c")
    evidence = {"kind": "value", "where": f"result[{MARKUP!r}]", "message": MARKUP}
    evidence["differences"] = [asdict(Difference(MARKUP, "value", "a, compiled b", MARKUP))]
    marked = make_entry("marked", title=MARKUP, evidence=evidence, sightings={"a": 9})
    corpus.add(
        marked.with_records([Record(MARKUP, "cpu", "wrong")]),
        {"case.py": f"scenario = '{MARKUP}'\n"},
    )
    plain = make_entry("plain", verdict="crash", reference="pass", sightings={"a": 10})
    corpus.add(
        plain.with_records([Record("2.9.0", "cuda", "crash")]), {"case.py": "scenario = None\n"}
    )
    corpus.log(
        CampaignLog("a", 1, MARKUP, "cpu", 40, 9.0, ["plain"], [[0, 0, 0, 0], [9, 40, 2, 700]])
    )
    return corpus


@pytest.fixture
def browser():
    webdriver = pytest.importorskip("selenium.webdriver")
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    flags = ["--headless", "--disable-background-networking", "--disable-component-update"]
    for flag in flags + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as started:
        yield started


def test_the_page_filters_sorts_and_keeps_markup_as_text(corpus, cli, tmp_path, browser):
    def find(selector):
        return browser.find_elements("css selector", selector)

    def shown():
        return [c.text for c in find("#findings > tbody > tr > td:first-child") if c.is_displayed()]

    assert cli("report", "c", "-o", "report.html").status == 0
    browser.get((tmp_path / "report.html").as_uri())
    assert (browser.title, find("#injected, img, [src], [href]")) == ("compile-fuzz report", [])
    find("summary")[0].click()
    for selector in ("summary", ".source", ".sides", "#builds"):
        assert MARKUP in find(selector)[0].text
    assert [cell.text for cell in find(".sides pre")[:2]] == ["a, compiled b", MARKUP]
    assert len(find("svg polyline")) == 2
    hits = find("th button")[5]
    hits.click()
    assert shown() == ["marked", "plain"]
    hits.click()
    assert shown() == ["plain", "marked"]
    find("#filter")[0].send_keys("onerror")
    assert shown() == ["marked"]
    find("#verdict")[0].send_keys("crash")
    assert shown() == []


def test_the_build_table_has_a_column_for_each_python(corpus, cli, tmp_path):
    corpus.record("plain", Record("2.10.0", "cuda", "pass", python="3.11.2"))
    corpus.record("plain", Record("2.10.0", "cuda", "wrong", python="3.12.0"))
    assert cli("report", "c", "-o", "report.html").status == 0
    table = (tmp_path / "report.html").read_text().partition('id="builds"')[2]
    assert "<th>2.10.0 cuda Python 3.11</th><th>2.10.0 cuda Python 3.12</th>" in table
    assert re.findall(r"verdict (\w+)", table.partition("plain")[2]) == ["crash", "pass", "wrong"]


def test_markdown_keeps_markup_as_text(corpus):
    issue = entries.issue(corpus, corpus.read("marked"))
    assert issue.startswith(r"# torch.compile: \</pre\>\</script\>")
    assert "````python\n" in issue
    assert [line for line in issue.splitlines() if line.startswith("## ")] == [
        f"## {name}" for name in ("Case", "Expected", "Actual", "Versions")
    ]


def test_the_summary_puts_regressions_first(corpus, cli, tmp_path):
    assert cli("report", "c", "-o", "summary.md").status == 0
    rows = [line for line in (tmp_path / "summary.md").read_text().splitlines() if line[:1] == "|"]
    assert rows[2].startswith("| plain | new | crash | pass | 10 |")
    assert rows[3].endswith(r"\`\`\`\| |")


def test_a_path_from_a_corpus_never_becomes_code(corpus):
    written = entries.regression_test(corpus, corpus.read("marked"))
    strings = [n.value for n in ast.walk(ast.parse(written)) if isinstance(n, ast.Constant)]
    assert written.count("onerror") == sum("onerror" in str(text) for text in strings) == 2


def test_a_regression_test_fails_until_the_bug_is_gone(
    runner, make_case, make_entry, tmp_path, environment
):
    judgement = judge(runner, make_case("return [x + compiling]"))
    entry = stored.described(make_entry(), runner, judgement)
    Corpus(tmp_path / "c").add(entry, stored.files_of(runner, judgement))
    written = entries.regression_test(Corpus(tmp_path / "c"), entry)
    (tmp_path / "test_there.py").write_text(written)
    (tmp_path / "test_gone.py").write_text(written.replace("x + compiling", "x + 1"))
    command = [sys.executable, "-m", "pytest", "-q", "test_gone.py", "test_there.py"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert "FAILED test_there.py::test_bug - AssertionError" in done.stdout
    assert "1 failed, 1 passed" in done.stdout


@pytest.fixture
def issue_of(runner, make_entry, tmp_path):
    def write(case):
        judgement = judge(runner, case)
        entry = stored.described(make_entry(), runner, judgement)
        corpus = Corpus(tmp_path / "c")
        corpus.add(entry, stored.files_of(runner, judgement), replaces=True)
        return entries.issue(corpus, entry)

    return write


def run_scripts(tmp_path, *issues):
    """The exception, if any, with which the script of each issue ends. One process runs all."""
    for number, issue in enumerate(issues):
        (tmp_path / f"pasted{number:02}.py").write_text(
            issue.split("```python\n")[1].split("```")[0]
        )
    done = subprocess.run(
        [sys.executable, "-c", RUN_EACH, *sorted(tmp_path.glob("pasted*.py"))],
        capture_output=True,
        text=True,
    )
    return re.findall(r"(?m)^ended: (.*)", done.stdout), done.stdout


RUN_EACH = """
import runpy, sys, torch
for path in sys.argv[1:]:
    torch.compiler.reset(), sys.modules.pop("case", None)
    try:
        runpy.run_path(path, run_name="__main__")
        print("ended: well")
    except Exception as error:
        print("ended:", type(error).__name__)
"""


def test_the_script_in_an_issue_fails_until_the_bug_is_gone(issue_of, make_case, tmp_path):
    cases = [
        make_case("return x + (compiling and not ran)", "ran = []", result="f(x), ran.append(1)"),
        make_case("return x.to(torch.half if compiling else torch.float)"),
        make_case("return [x + 1] * (1 + compiling)"),
        make_case("return x, x if compiling else x.clone()"),
        make_case("return {('a', 1): x + compiling}"),
        make_case("torch.set_grad_enabled(not compiling)\nreturn x + 1"),
    ]
    issues = [issue_of(case) for case in cases]
    cured = [text.replace("torch.compiler.is_compiling()", "False") for text in issues]
    endings, printed = run_scripts(tmp_path, *issues, *cured)
    assert endings == ["AssertionError"] * 6 + ["well"] * 6, printed
    assert "compiled: (tensor([2., 3., 4., 5.]" in printed
    assert "float64: (tensor([1., 2., 3., 4.], dtype=torch.float64)" in printed


def test_an_issue_meets_the_form_for_fuzzers(issue_of, make_case):
    issue = issue_of(make_case("return x + compiling"))
    script = issue.split("```python\n")[1].split("```")[0]
    assert "fallback_random = True" in script
    assert "fp64_ref=baseline" in script
    assert "assert_close(actual, expected, equal_nan=True)" in script
    assert len(script.splitlines()) < 80
    for said in ("A person should", "| `eager` | fails |", "collect_env", "severity: high"):
        assert said in issue
    assert "within torch's default" not in issue


def test_an_issue_admits_a_difference_within_default_tolerances(issue_of, make_case):
    issue = issue_of(make_case("return x + compiling * 2**-20", "FUZZ = {'exact': True}"))
    assert "**The difference is within torch's default tolerances**" in issue


@pytest.mark.parametrize(
    ("records", "said"),
    [
        ({"emulated": "wrong"}, "no real device\n"),
        ({"emulated": "wrong", "cpu": "pass"}, "no real device; it passes on cpu\n"),
        ({"emulated": "wrong", "cuda": "crash", "cpu": "pass"}, "cuda\n"),
    ],
)
def test_an_entry_says_where_it_is_confirmed(corpus, make_entry, records, said):
    listed = [Record("2.11.0", device, verdict) for device, verdict in records.items()]
    entry = corpus.add(make_entry(records=listed), {"case.py": "scenario = None"})
    assert f"confirmed on: {said}" in entries.plain(corpus, entry)
    assert f"confirmed on: {said}" in entries.issue(corpus, entry)


def test_next_steps_and_issues_keep_the_patch(corpus, make_entry):
    given = {"records": [Record("2.11.0", "cpu", "wrong", patches=["my fault.py:12ab"])]}
    given["options"] = {"arguments": ["--patch", "/x/my fault.py"]}
    entry = corpus.add(make_entry(**given), {"case.py": "scenario = None"})
    assert entries.plain(corpus, entry).count("case.py --patch '/x/my fault.py'") == 2
    assert "patched** by my fault.py" in entries.issue(corpus, entry)


def test_the_page_leads_with_high_findings_and_their_causes(corpus, make_entry):
    cause = Cause(operator="aten.var", subsystem=MARKUP, functions=("torch/a.py:helper",))
    for name, severity in (("a", "low"), ("z", "high")):
        entry = make_entry(name, severity=severity, diagnosis=cause.to_json())
        corpus.add(entry, {"case.py": "scenario = None"})
    html = page.render([(corpus, entry) for entry in corpus.entries()], [])
    lead, _, rest = html.partition('id="high"')[2].partition("</section>")
    assert re.findall(r"title of (\w+)", lead) == ["z"]
    assert all(part in lead for part in ("aten.var", "torch/a.py:helper", "&lt;/pre&gt;"))
    assert re.findall(r"<summary>title of (\w+)", rest) == ["z", "plain", "a"]


def test_no_report_has_a_raw_control_character(corpus, make_entry):
    text = "a\x1b[31m\x07\x9b\x0cb"
    entry = make_entry(title=text, cause=text, evidence={"detail": text})
    entry = corpus.add(entry, {"case.py": f"scenario = '{text}'"})
    log = CampaignLog("b", 1, text, "cpu", 1, 1.0, [], [[1, 1, 1, 1]])
    for written in (page.render([(corpus, entry)], [log]), entries.issue(corpus, entry)):
        assert not re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", written)
        assert r"\x1b[31m" in written


def test_entries_without_structured_differences_still_render(cases):
    old = Corpus(cases / "format-1")
    html = page.render([(old, entry) for entry in old.entries()], old.campaigns())
    for entry in old.entries():
        last_line = entry.evidence["detail"].strip().splitlines()[-1]
        assert last_line in unescape(html)
        assert last_line in entries.issue(old, entry)
        assert f"def test_{entry.id}(" in entries.regression_test(old, entry)
