"""One entry as plain text, as an issue, or as a regression test."""

import re
from collections.abc import Callable

from corpus import Corpus, Entry
from corpus.entry import DamagedEntry
from fuzz.reports import console, issue_script, markdown, repro, stored, templating
from oracles.case import Case, InvalidCase
from oracles.cause import Cause
from oracles.verdict import Stage

_BUILD_HEADERS = "torch", "Triton", "Python", "device", "verdict"
_MOST_FUNCTIONS = 5


def case_of(corpus: Corpus, entry: Entry) -> Case:
    try:
        return Case.read(corpus.case_path(entry))
    except (InvalidCase, OSError) as error:
        raise DamagedEntry(f"case.py: {error}") from None


def importance(entry: Entry) -> dict[str, str]:
    """How much an entry matters, and where to look for the bug."""
    cause = stored.cause_of(entry) or Cause()
    said = {
        "severity": ": ".join(filter(None, [entry.severity, entry.severity_reason])),
        "cause": entry.cause,
        "line": cause.line,
        "module": cause.module,
        "operator": cause.operator,
        "subsystem": cause.subsystem,
        "suspects": ", ".join(map(str, cause.functions[:_MOST_FUNCTIONS])),
        "workaround": cause.workaround,
        "fixed by": entry.fixed_by,
        "confirmed on": _confirmation(entry),
    }
    return {name: str(value) for name, value in said.items() if value}


def _confirmation(entry: Entry) -> str:
    if entry.confirmed_on or not entry.records:
        return ", ".join(entry.confirmed_on)
    passing = {r.device for r in entry.records if r.verdict == "pass"} - {"emulated"}
    return "no real device" + (f"; it passes on {', '.join(sorted(passing))}" if passing else "")


def facts(entry: Entry) -> dict[str, str]:
    """What there is to say about an entry besides its case and its evidence."""
    origin = entry.origin if entry.seed is None else f"{entry.origin}, seed {entry.seed}"
    if recipe := entry.recipe:
        origin += f", program {recipe.get('index')}"
    said = {
        "verdict": entry.verdict,
        "stage": entry.stage,
        "reference": entry.reference,
        "intended": entry.intended,
        **importance(entry),
        "origin": origin,
        "hits": entry.hits,
        "minimized": "yes" if entry.minimized else "no",
        "known as": entry.known_as,
        "upstream": entry.upstream,
    }
    return {name: str(value) for name, value in said.items() if value}


def _builds(entry: Entry) -> list[list[str]]:
    return [
        [" + ".join([r.torch, *r.patches]), r.triton, r.python, r.device, r.verdict]
        for r in entry.records
    ]


def plain(corpus: Corpus, entry: Entry) -> str:
    outcome, words = (
        stored.outcome_of(entry),
        [corpus.case_path(entry), *stored.arguments_of(entry)],
    )
    parts = [
        f"{entry.id}: {entry.title}",
        "\n".join(f"{name + ':':14}{value}" for name, value in facts(entry).items()),
        case_of(corpus, entry).source.rstrip(),
        (outcome.detail or outcome.message).rstrip(),
        console.table(_BUILD_HEADERS, _builds(entry)),
        f"To run it again: {console.command('check', *words)}\n"
        f"To look for its cause: {console.command('explain', *words)}",
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def issue(corpus: Corpus, entry: Entry) -> str:
    """A report that meets what PyTorch's issue form asks of fuzzers, or says where it does not."""
    outcome = stored.outcome_of(entry)
    patches = _patches(entry)
    differences = outcome.differences
    return templating.fill(
        "issue.md",
        entry=entry,
        outcome=outcome,
        patches=patches,
        script=issue_script.write(case_of(corpus, entry), outcome, bool(patches)),
        of_values=outcome.kind == "values",
        has_baseline=not outcome.random_numbers,
        within_default=bool(differences) and not any(d.beyond_default for d in differences),
        backends=outcome.stage and _backends(outcome.stage),
        importance=importance(entry),
        builds=markdown.table(_BUILD_HEADERS, _builds(entry)),
    )


def _patches(entry: Entry) -> list[str]:
    """The names of the patches without which it is not known to fail."""
    failing = [record for record in entry.records if record.fails]
    needed = min((record.patches for record in failing), key=len, default=[])
    return [patch.rpartition(":")[0] for patch in needed]


def _backends(first: Stage) -> str:
    order = list(Stage)[:-1]
    first = min(first, Stage.INDUCTOR, key=list(Stage).index)
    results = ["does not show it"] * order.index(first) + ["fails"]
    results += ["includes the stage that fails"] * (len(order) - len(results))
    rows = [[f"`{stage.backend}`", result] for stage, result in zip(order, results, strict=True)]
    return markdown.table(("back end", "result"), rows, escape=False)


def regression_test(corpus: Corpus, entry: Entry) -> str:
    name = re.sub(r"\W", "_", entry.id, flags=re.ASCII)
    return repro.as_test(case_of(corpus, entry), stored.outcome_of(entry), name)


FORMATS: dict[str, Callable[[Corpus, Entry], str]] = {
    "text": plain,
    "markdown": issue,
    "pytest": regression_test,
}
