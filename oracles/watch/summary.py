"""Says how much the watchers checked, and what they could not. No torch here."""

from collections.abc import Iterator, Sequence

from oracles.difference import ZEROS_FOR_NONE
from oracles.verdict import Outcome
from oracles.watch.report import ProcessReport

_MOST_LISTED = 10


def is_minor(failure: Outcome) -> bool:
    """Whether no value is wrong, so that the watcher goes on looking for a worse failure."""
    return failure.kind == ZEROS_FOR_NONE


def lines(reports: Sequence[ProcessReport]) -> Iterator[str]:
    """What was checked, where graphs broke, and which modules were in none."""
    if graphs := [graph for report in reports for graph in report.graphs]:
        checked, calls, backward, replays = (
            sum(getattr(graph, name) for graph in graphs)
            for name in ("checked", "calls", "checked_backward", "replays")
        )
        said = f"checked: {sum(bool(graph.checked) for graph in graphs)} of {len(graphs)} graphs"
        if (processes := sum(bool(report.graphs) for report in reports)) > 1:
            said += f" in {processes} processes"
        said += f", {checked:,} of {calls:,} calls, {backward:,} of them backward too"
        said += f", {replays:,} of them replays of a CUDA graph" * bool(replays)
        yield f"{said}, in {sum(graph.seconds for graph in graphs):.1f} s"
    yield from _listed("graph break at ", [said for report in reports for said in report.breaks])
    if outside := list(dict.fromkeys(path for report in reports for path in report.outside)):
        more = f", and {len(outside) - _MOST_LISTED} more" * (len(outside) > _MOST_LISTED)
        yield f"in no graph, so eager or unused: {', '.join(outside[:_MOST_LISTED])}{more}"
    graphs = [graph for graph in graphs if graph.lost_formats]
    formats = [f"graph {graph.number}: {', '.join(graph.lost_formats[:3])}" for graph in graphs]
    yield from _listed("in another memory format than eager's: ", formats)
    yield from _listed("unjudged: ", unjudged(reports))


def unjudged(reports: Sequence[ProcessReport]) -> list[str]:
    """Each graph that was not wholly compared, with the reason."""
    graphs = (graph for report in reports for graph in report.graphs)
    said = (f"graph {g.number} ({g.place}): {reason}" for g in graphs for reason in g.unjudged)
    return list(dict.fromkeys(said))


def _listed(start: str, items: list[str]) -> Iterator[str]:
    distinct = list(dict.fromkeys(items))
    yield from (start + item for item in distinct[:_MOST_LISTED])
    if len(distinct) > _MOST_LISTED:
        yield f"and {len(distinct) - _MOST_LISTED} more of those, which --json has"
