"""A corpus in brief."""

from collections.abc import Sequence

from corpus import Corpus, Entry
from corpus.history import CampaignLog
from fuzz.reports import console, markdown, stored
from fuzz.values import severity

_MOST_ROWS = 200


def headline(located: Sequence[tuple[Corpus, Entry]], campaigns: Sequence[CampaignLog]) -> str:
    groups = len({entry.group for _, entry in located})
    said = f"{console.plural(len(located), 'entry')} in {console.plural(groups, 'group')}"
    if high := sum(entry.severity == "high" for _, entry in located):
        said += f" ({high:,} of high severity)"
    programs = console.plural(sum(campaign.programs for campaign in campaigns), "program")
    return (
        f"{said}, from {programs} in {console.plural(len(campaigns), 'campaign')}."
        if campaigns
        else f"{said}."
    )


def render(located: Sequence[tuple[Corpus, Entry]], campaigns: Sequence[CampaignLog]) -> str:
    """Markdown for a CI job's page: by severity, then regressions, and then what is new."""
    new = {name for campaign in campaigns for name in campaign.new}
    entries = sorted(
        (e for _, e in located),
        key=lambda e: (severity.order(e.severity), e.reference != "pass", e.id not in new, -e.hits),
    )
    rows = [
        [
            *(e.id, "new" if e.id in new else "known", e.verdict, e.reference or "", str(e.hits)),
            *(e.severity or "", _subsystem(e), e.title),
        ]
        for e in entries[:_MOST_ROWS]
    ]
    headers = "id", "", "verdict", "reference", "hits", "severity", "subsystem", "title"
    parts = [
        "## compile-fuzz",
        headline(located, campaigns),
        markdown.table(headers, rows) if rows else "",
        f"And {len(entries) - len(rows):,} more." if len(entries) > len(rows) else "",
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _subsystem(entry: Entry) -> str:
    cause = stored.cause_of(entry)
    return str(cause.subsystem or "") if cause else ""
