import ast
import os
import re
import shutil
import subprocess
import sys
from dataclasses import asdict, replace
from html import unescape

import pytest

from corpus import BUNDLED, Corpus, Record
from corpus.history import CampaignLog
from fuzz.reports import bugs, entries, issue, markdown, page, stored
from fuzz.triage.confirm import judge
from oracles.cause import Cause
from oracles.difference import Difference
from oracles.fixes.library import FIXES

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
    written = issue.write(corpus, corpus.read("marked"))
    assert written.startswith(r"# torch.compile: \</pre\>\</script\>")
    assert "````python\n" in written
    assert [line for line in written.splitlines() if line.startswith("## ")] == [
        f"## {name}" for name in ("Cause", "Script", "Versions")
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
        return issue.write(corpus, entry)

    return write


def test_an_issue_meets_the_form_for_fuzzers(issue_of, make_case):
    written = issue_of(make_case("return x + compiling"))
    assert "assert_close(actual, expected, equal_nan=True)" in written
    for said in ("eager 1.0, compiled 2.0", "A person should", "collect_env", "severity: high"):
        assert said in written
    for unsaid in ("within torch's default", "indices", "## Fix", "AI-generated summary"):
        assert unsaid not in written
    assert "may hold indices" in issue_of(make_case("return (x * (1 - 2 * compiling)).argmax()"))


def test_an_issue_sets_apart_what_a_model_wrote():
    corpus = Corpus(BUNDLED)
    entry = corpus.read("custom_op_slice_offset_twice")
    written = issue.write(corpus, entry)
    for text in (entry.title, entry.cause, FIXES[entry.fixed_by].summary):
        (line,) = [line for line in written.splitlines() if markdown.escaped(text) in line]
        assert line.startswith("> ")
    headings = re.findall(r"(?m)^## (.*)", written)
    assert headings[:3] == ["Cause", "Script", "Fix (AI-generated)"]
    assert "AI-generated severity" in written


def test_an_issue_shows_only_what_was_measured(corpus, make_entry):
    evidence = {"backends": {"eager": "pass", "inductor": "wrong"}, "changed_lines": ["a.py:131"]}
    entry = make_entry(stage="inductor", evidence=evidence, behind=["other"], perhaps="similar")
    written = issue.write(corpus, corpus.add(entry, {"case.py": "scenario = None"}))
    assert "| eager | pass |\n| inductor | wrong |\n\n" in written
    for said in ("a.py:131", "Apply the fix for other", "bundled bug similar"):
        assert said in written
    assert "Back ends" not in issue.write(corpus, replace(entry, evidence={}))


@pytest.mark.parametrize(
    ("records", "since"),
    [
        ("2.9.0 cpu pass, 2.10.0 cpu wrong, 2.11.0 cpu wrong", "2.10.0"),
        ("2.9.0 cpu wrong, 2.10.0 cpu pass, 2.11.0 cpu wrong", "2.11.0"),
        ("2.9.0 cuda pass, 2.10.0 cpu wrong", None),
        ("2.9.0 cpu pass, 2.9.0 cuda wrong, 2.10.0 cpu wrong", None),
        ("2.9.0 cpu wrong, 2.10.0 cpu pass", None),
    ],
)
def test_a_regression_needs_an_earlier_pass_on_its_device(corpus, make_entry, records, since):
    entry = make_entry(records=[Record(*record.split()) for record in records.split(", ")])
    written = issue.write(corpus, corpus.add(entry, {"case.py": "scenario = None"}))
    assert re.findall(r"Regression since ([\d.]+):", written) == [since] * bool(since)


def test_a_release_without_the_bug_says_nothing_about_a_device(corpus, make_entry):
    records = [Record("2.11.0", "cuda", "pass"), Record("2.16.0", "emulated", "wrong")]
    entry = corpus.add(make_entry(records=records), {"case.py": "scenario = None"})
    assert "confirmed on: no real device\n" in entries.plain(corpus, entry)


def test_the_list_of_bugs_is_current(cases):
    page_now = (cases.parents[1] / "docs" / "bugs.md").read_text()
    assert page_now == bugs.render(), "run: python -m fuzz.reports.bugs > docs/bugs.md"


def test_an_issue_admits_a_difference_within_default_tolerances(issue_of, make_case):
    written = issue_of(make_case("return x + compiling * 2**-20", "FUZZ = {'exact': True}"))
    assert "**The difference is within torch's default tolerances**" in written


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
    assert f"confirmed on: {said}" in issue.write(corpus, entry)


def test_next_steps_and_issues_keep_the_patch(corpus, make_entry):
    given = {"records": [Record("2.11.0", "cpu", "wrong", patches=["my fault.py:12ab"])]}
    given["options"] = {"arguments": ["--patch", "/x/my fault.py"]}
    entry = corpus.add(make_entry(**given), {"case.py": "scenario = None"})
    assert entries.plain(corpus, entry).count("case.py --patch '/x/my fault.py'") == 2
    assert "patched** by my fault.py" in issue.write(corpus, entry)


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


def test_the_page_shows_the_code_and_results_of_high_findings_new_ones_first(
    corpus, make_entry, make_case
):
    found = Difference("result", "values", "1.25", "7.75")
    evidence = {"kind": "values", "where": "result", "differences": [asdict(found)]}
    for name, known_as in (("a", "deleted_grad_kept"), ("z", None)):
        entry = make_entry(name, severity="high", evidence=evidence, known_as=known_as)
        corpus.add(entry, {"case.py": make_case("return x.erfinv()").source})
    html = page.render([(corpus, entry) for entry in corpus.entries()], [])
    new, known = re.findall(r"(?s)<article>.*?</article>", html)
    assert all(part in new for part in (">new<", "title of z", "erfinv", "1.25", "7.75"))
    assert all(part in known for part in (">known<", "deleted_grad_kept"))


def test_no_report_has_a_raw_control_character(corpus, make_entry):
    text = "a\x1b[31m\x07\x9b\x0cb"
    entry = make_entry(title=text, cause=text, evidence={"detail": text})
    entry = corpus.add(entry, {"case.py": f"scenario = '{text}'"})
    log = CampaignLog("b", 1, text, "cpu", 1, 1.0, [], [[1, 1, 1, 1]])
    for written in (page.render([(corpus, entry)], [log]), issue.write(corpus, entry)):
        assert not re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", written)
        assert r"\x1b[31m" in written


def test_entries_without_structured_differences_still_render(cases):
    old = Corpus(cases / "format-1")
    html = page.render([(old, entry) for entry in old.entries()], old.campaigns())
    for entry in old.entries():
        last_line = entry.evidence["detail"].strip().splitlines()[-1]
        assert last_line in unescape(html)
        assert last_line in issue.write(old, entry)
        assert f"def test_{entry.id}(" in entries.regression_test(old, entry)
