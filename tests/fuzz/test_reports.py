import os
import re
import shutil
import subprocess
import sys

import pytest

from corpus import Corpus, Record
from corpus.history import CampaignLog
from fuzz.reports import entries, stored
from fuzz.triage.confirm import judge

MARKUP = '</pre></script><img src=x onerror="document.title=1"><b id="injected">```|'


@pytest.fixture
def corpus(tmp_path, make_entry):
    corpus = Corpus(tmp_path / "c")
    evidence = {"kind": "value", "where": f"result[{MARKUP!r}]", "message": MARKUP}
    evidence["detail"] = f"result (value): eager 'a', compiled {MARKUP}"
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
    assert written.count("onerror") == 1  # in the case itself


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


def test_the_script_in_an_issue_starts_each_side_from_fresh_globals(
    runner, make_case, make_entry, tmp_path
):
    case = make_case("return x + (compiling and not ran)", "ran = []", result="f(x), ran.append(1)")
    judgement = judge(runner, case)
    entry = stored.described(make_entry(), runner, judgement)
    (corpus := Corpus(tmp_path / "c")).add(entry, stored.files_of(runner, judgement))
    script = entries.issue(corpus, entry).split("```python\n")[1].split("```")[0]
    (tmp_path / "pasted.py").write_text(script)
    done = subprocess.run([sys.executable, tmp_path / "pasted.py"], capture_output=True, text=True)
    assert done.returncode == 1
    assert "compiled: (tensor([2., 3., 4., 5.]" in done.stdout
