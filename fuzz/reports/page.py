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

_FORMATTER = HtmlFormatter(cssclass="source")
_COLOURS = _FORMATTER.get_style_defs(".source")  # type: ignore[no-untyped-call]


def render(located: Sequence[tuple[Corpus, Entry]], campaigns: Sequence[CampaignLog]) -> str:
    """The page. Its policy lets no script run but its own, and loads nothing."""
    script = (templating.FOLDER / "page.js").read_text()
    ranked = sorted(located, key=lambda pair: severity.order(pair[1].severity))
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
        source = entries.case_of(corpus, entry).source
    except DamagedEntry as error:
        source = f"# {error}"
    return {
        "entry": entry,
        "outcome": stored.outcome_of(entry),
        "importance": entries.importance(entry),
        "facts": entries.facts(entry),
        "highlighted": pygments.highlight(console.printable(source), PythonLexer(), _FORMATTER),
        "verdicts": {_build(record): record.verdict for record in entry.records},
    }


def _build(record: Record) -> str:
    python = [f"Python 3.{record.python_minor}"] if record.python_minor else []
    return " ".join([record.release, record.device, *python, *record.patches])
