"""Line plots of campaigns over time, as inline SVG."""

from collections.abc import Sequence
from html import escape

from corpus.history import CampaignLog

_WIDTH, _HEIGHT, _LEFT, _BOTTOM, _MARGIN = 480, 220, 56, 36, 14
_COLOURS = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"


def findings_and_coverage(campaigns: Sequence[CampaignLog]) -> str:
    """Two plots of the longest campaigns, and their legend."""
    logged = [c for c in campaigns if c.timeline and all(len(row) == 4 for row in c.timeline)]
    shown = sorted(logged, key=lambda campaign: -campaign.seconds)[: len(_COLOURS)]
    if not shown:
        return ""
    legend = "".join(
        f'<li style="color:{colour}">{escape(f"seed {c.seed}, torch {c.torch}, {c.device}")}</li>'
        for colour, c in zip(_COLOURS, shown, strict=False)
    )
    coverage = _plot("Coverage (lines, guard kinds and classes)", shown, 3)
    return f"{_plot('Findings', shown, 2)}{coverage}<ul>{legend}</ul>"


def _plot(title: str, campaigns: Sequence[CampaignLog], column: int) -> str:
    rows = [row for campaign in campaigns for row in campaign.timeline]
    longest, highest = max(1, *(r[0] for r in rows)), max(2, *(r[column] for r in rows))

    def x(seconds: float) -> float:
        return round(_LEFT + (_WIDTH - _LEFT - _MARGIN) * seconds / longest, 1)

    def y(value: float) -> float:
        return round(_HEIGHT - _BOTTOM - (_HEIGHT - _BOTTOM - _MARGIN) * value / highest, 1)

    parts = [f'<text x="{x(longest / 2)}" y="{_HEIGHT - 2}" text-anchor="middle">seconds</text>']
    for share in (0, 0.5, 1):
        value, seconds = highest * share // 1, longest * share
        parts += [
            f'<path d="M{x(0)} {y(value)}H{x(longest)}" stroke="#ddd"/>',
            f'<text x="{_LEFT - 6}" y="{y(value) + 4}" text-anchor="end">{value:,.0f}</text>',
            f'<text x="{x(seconds)}" y="{y(0) + 16}" text-anchor="middle">{seconds:.0f}</text>',
        ]
    for colour, campaign in zip(_COLOURS, campaigns, strict=False):
        points = " ".join(f"{x(row[0])},{y(row[column])}" for row in campaign.timeline)
        parts.append(
            f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>'
        )
    svg = f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{title}">'
    return f"<figure><figcaption>{title}</figcaption>{svg}{''.join(parts)}</svg></figure>"
