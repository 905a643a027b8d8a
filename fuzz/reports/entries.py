"""One entry as plain text, as an issue, or as a regression test."""

import re
from collections.abc import Callable

from corpus import Corpus, Entry
from corpus.entry import DamagedEntry
from fuzz.reports import console, markdown, repro, stored
from oracles.case import Case, InvalidCase


def case_of(corpus: Corpus, entry: Entry) -> Case:
    try:
        return Case.read(corpus.case_path(entry))
    except (InvalidCase, OSError) as error:
        raise DamagedEntry(f"case.py: {error}") from None


def facts(entry: Entry) -> dict[str, str]:
    """What there is to say about an entry besides its case and its evidence."""
    origin = entry.origin if entry.seed is None else f"{entry.origin}, seed {entry.seed}"
    if recipe := entry.recipe:
        origin += f", program {recipe.get('index')}"
    said = {
        "verdict": entry.verdict,
        "stage": entry.stage,
        "reference": entry.reference,
        "fixed by": entry.fixed_by,
        "intended": entry.intended,
        "origin": origin,
        "hits": entry.hits,
        "minimized": "yes" if entry.minimized else "no",
        "known as": entry.known_as,
        "cause": entry.cause,
        "upstream": entry.upstream,
    }
    return {name: str(value) for name, value in said.items() if value}


def _builds(entry: Entry) -> list[list[str]]:
    return [
        [" + ".join([r.torch, *r.patches]), r.triton, r.python, r.device, r.verdict]
        for r in entry.records
    ]


_BUILD_HEADERS = "torch", "Triton", "Python", "device", "verdict"


def plain(corpus: Corpus, entry: Entry) -> str:
    outcome, path = stored.outcome_of(entry), corpus.case_path(entry)
    parts = [
        f"{entry.id}: {entry.title}",
        "\n".join(f"{name + ':':11}{value}" for name, value in facts(entry).items()),
        case_of(corpus, entry).source.rstrip(),
        (outcome.detail or outcome.message).rstrip(),
        console.table(_BUILD_HEADERS, _builds(entry)),
        f"To run it again: {console.command('check', path, *stored.arguments_of(entry))}",
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def issue(corpus: Corpus, entry: Entry) -> str:
    outcome = stored.outcome_of(entry)
    actual = f"Verdict: {entry.verdict}."
    if outcome.stage:
        actual += f' The first back end that shows it is `"{outcome.stage.backend}"`.'
    parts = [
        f"# torch.compile: {markdown.escaped(entry.title)}",
        markdown.escaped(entry.cause or ""),
        "## Case",
        markdown.fenced(repro.for_issue(case_of(corpus, entry), outcome), "python"),
        "## Expected",
        "The compiled function behaves as it does in eager mode.",
        "## Actual",
        actual,
        markdown.fenced(outcome.detail or outcome.message, "text"),
        "## Versions",
        markdown.table(_BUILD_HEADERS, _builds(entry)),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def regression_test(corpus: Corpus, entry: Entry) -> str:
    name = re.sub(r"\W", "_", entry.id, flags=re.ASCII)
    return repro.as_test(case_of(corpus, entry), stored.outcome_of(entry), name)


FORMATS: dict[str, Callable[[Corpus, Entry], str]] = {
    "text": plain,
    "markdown": issue,
    "pytest": regression_test,
}
