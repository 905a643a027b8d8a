"""A corpus in brief."""

from collections.abc import Sequence

from corpus import Corpus, Entry
from corpus.history import CampaignLog
from fuzz.reports import console, markdown

_MOST_ROWS = 200


def headline(located: Sequence[tuple[Corpus, Entry]], campaigns: Sequence[CampaignLog]) -> str:
    groups = len({entry.group for _, entry in located})
    said = f"{console.plural(len(located), 'entry')} in {console.plural(groups, 'group')}"
    programs = console.plural(sum(campaign.programs for campaign in campaigns), "program")
    return (
        f"{said}, from {programs} in {console.plural(len(campaigns), 'campaign')}."
        if campaigns
        else f"{said}."
    )


def render(located: Sequence[tuple[Corpus, Entry]], campaigns: Sequence[CampaignLog]) -> str:
    """Markdown for a CI job's page: regressions first, and then what is new."""
    new = {name for campaign in campaigns for name in campaign.new}
    entries = sorted(
        (e for _, e in located), key=lambda e: (e.reference != "pass", e.id not in new, -e.hits)
    )
    rows = [
        [
            e.id,
            "new" if e.id in new else "known",
            e.verdict,
            e.reference or "",
            str(e.hits),
            e.title,
        ]
        for e in entries[:_MOST_ROWS]
    ]
    parts = [
        "## compile-fuzz",
        headline(located, campaigns),
        markdown.table(("id", "", "verdict", "reference", "hits", "title"), rows) if rows else "",
        f"And {len(entries) - len(rows):,} more." if len(entries) > len(rows) else "",
    ]
    return "\n\n".join(filter(None, parts)) + "\n"
