"""A corpus as one self-contained HTML page. All text from cases and entries is escaped."""

import base64
import hashlib
import re
from collections.abc import Sequence
from html import escape
from pathlib import Path

import pygments
from pygments.formatters import HtmlFormatter
from pygments.lexers.python import PythonLexer

from corpus import Corpus, Entry, Record
from corpus.entry import DamagedEntry
from corpus.history import CampaignLog
from fuzz.reports import console, entries, plots, stored, summary

_COLUMNS = "id", "verdict", "stage", "reference", "origin", "hits", "title"
_FORMATTER = HtmlFormatter(cssclass="source")
_COLOURS = _FORMATTER.get_style_defs(".source")  # type: ignore[no-untyped-call]


def render(located: Sequence[tuple[Corpus, Entry]], campaigns: Sequence[CampaignLog]) -> str:
    """The page. Its policy lets no script run but its own, and loads nothing."""
    assets = Path(__file__).parent
    script, style = (assets / "page.js").read_text(), (assets / "page.css").read_text()
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    verdicts = sorted({entry.verdict for _, entry in located})
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>compile-fuzz report</title>
<style>{style}{_COLOURS}</style>
<h1>compile-fuzz report</h1>
<p>{escape(summary.headline(located, campaigns))}</p>
<div class="plots">{plots.findings_and_coverage(campaigns)}</div>
<h2>Findings</h2>
<p><input id="filter" type="search" placeholder="Filter by any text" aria-label="Filter">
<select id="verdict" aria-label="Verdict"><option value="">every verdict</option>
{"".join(f"<option>{escape(verdict)}</option>" for verdict in verdicts)}</select>
<span id="shown"></span></p>
<table id="findings">
<thead><tr>{"".join(f"<th><button>{column}</button></th>" for column in _COLUMNS)}</tr></thead>
{"".join(_finding(corpus, entry) for corpus, entry in located)}
</table>
<h2>Builds</h2>
{_builds([entry for _, entry in located])}
<script>{script}</script>
</html>
"""


def _cell(value: object, verdict: bool = False) -> str:
    shown = escape("" if value is None else str(value))
    return (
        f'<td><span class="verdict {shown}">{shown}</span></td>' if verdict else f"<td>{shown}</td>"
    )


def _finding(corpus: Corpus, entry: Entry) -> str:
    cells = [
        _cell(getattr(entry, name), name in ("verdict", "reference")) for name in _COLUMNS[:-1]
    ]
    try:
        source = entries.case_of(corpus, entry).source
    except DamagedEntry as error:
        source = f"# {error}"
    facts = "".join(
        f"<dt>{name}</dt><dd>{escape(value)}</dd>" for name, value in entries.facts(entry).items()
    )
    highlighted = pygments.highlight(source, PythonLexer(), _FORMATTER)
    return (
        f'<tbody data-verdict="{escape(entry.verdict)}"><tr>{"".join(cells)}'
        f"<td><details><summary>{escape(entry.title)}</summary>"
        f"{highlighted}{_sides(entry)}<dl>{facts}</dl></details></td></tr></tbody>\n"
    )


def _sides(entry: Entry) -> str:
    """Eager beside compiled: each result that differs, or else the exception."""
    outcome = stored.outcome_of(entry)
    rows = re.findall(r"(?m)^(.*?): eager (.*?), compiled (.*)$", outcome.detail)
    if entry.verdict != "wrong" or not rows:
        rows = [("", "returns", console.printable(outcome.detail or outcome.message))]
    body = "".join(
        f"<tr>{''.join(f'<td><pre>{escape(c)}</pre></td>' for c in row)}</tr>" for row in rows
    )
    return f'<table class="sides"><tr><th></th><th>eager</th><th>compiled</th></tr>{body}</table>'


def _builds(listed: Sequence[Entry]) -> str:
    def column(record: Record) -> tuple[tuple[int, ...], str]:
        numbers, release, device, patches = record.build
        python = [f"Python 3.{record.python_minor}"] if record.python_minor else []
        return numbers, " ".join([release, device, *python, *patches])

    builds = sorted({column(record) for entry in listed for record in entry.records})
    heads = (escape(name) for _, name in builds)
    rows = []
    for entry in listed:
        verdicts = {column(record): record.verdict for record in entry.records}
        rows.append(_cell(entry.id) + "".join(_cell(verdicts.get(b), verdict=True) for b in builds))
    header = "".join(f"<th>{head}</th>" for head in ["id", *heads])
    return (
        f'<table id="builds"><tr>{header}</tr>{"".join(f"<tr>{row}</tr>" for row in rows)}</table>'
    )
