"""A corpus as one self-contained HTML page, the most important findings first."""

import base64
import hashlib
from collections.abc import Sequence

import pygments
from pygments.formatters import HtmlFormatter
from pygments.lexers.python import PythonLexer

from corpus import Corpus, Entry, Record
from corpus.entry import DamagedEntry
from corpus.history import CampaignLog
from fuzz.reports import console, entries, plots, stored, summary, templating
from fuzz.values import severity

_MORE_LINES = 8
"""A high finding is shown as its script, unless that has so many more lines than its case."""
_FORMATTER = HtmlFormatter(cssclass="source")
_COLOURS = _FORMATTER.get_style_defs(".source")  # type: ignore[no-untyped-call]


def render(located: Sequence[tuple[Corpus, Entry]], campaigns: Sequence[CampaignLog]) -> str:
    """The page. Its policy lets no script run but its own, and loads nothing."""
    script = (templating.FOLDER / "page.js").read_text()
    ranked = sorted(
        located, key=lambda pair: (severity.order(pair[1].severity), _age(pair[1])[0] != "new")
    )
    builds = sorted({(r.build[0], _build(r)) for _, entry in located for r in entry.records})
    return templating.fill(
        "page.html",
        headline=summary.headline(located, campaigns),
        findings=[_finding(corpus, entry) for corpus, entry in ranked],
        builds=[name for _, name in builds],
        plots=plots.findings_and_coverage(campaigns),
        order=severity.order,
        style=(templating.FOLDER / "page.css").read_text() + _COLOURS,
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _finding(corpus: Corpus, entry: Entry) -> dict[str, object]:
    try:
        brief = source = entries.case_of(corpus, entry).source
        if entry.severity == "high":
            script = entries.script(corpus, entry)
            brief = script if script.count("\n") <= source.count("\n") + _MORE_LINES else source
    except DamagedEntry as error:
        brief = source = f"# {error}"
    return {
        "entry": entry,
        "outcome": stored.outcome_of(entry),
        "importance": entries.importance(entry),
        "facts": entries.facts(entry),
        "age": _age(entry),
        "highlighted": _highlighted(source),
        "brief": _highlighted(brief),
        "verdicts": {_build(record): record.verdict for record in entry.records},
    }


def _age(entry: Entry) -> tuple[str, str]:
    """`new` or `known`, and what that rests on."""
    if bundled := entries.bundled_as(entry):
        reported = f", and reported: {bundled.upstream}" if bundled.upstream else ""
        return "known", f"bundled as {bundled.id}{reported}"
    if entry.upstream:
        return "known", f"reported: {entry.upstream}"
    return "new", f"perhaps {entry.perhaps}" if entry.perhaps else "no bundled bug is like it"


def _highlighted(source: str) -> str:
    return pygments.highlight(console.printable(source), PythonLexer(), _FORMATTER)


def _build(record: Record) -> str:
    python = [f"Python 3.{record.python_minor}"] if record.python_minor else []
    return " ".join([record.release, record.device, *python, *record.patches])
