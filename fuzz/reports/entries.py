"""One entry as plain text, as a script, or as a regression test."""

import contextlib
import re

from corpus import BUNDLED, Corpus, Entry
from corpus.entry import DamagedEntry
from fuzz.reports import builds, console, fixes, repro, stored
from oracles.case import Case, InvalidCase
from oracles.cause import Cause
from oracles.target import Device
from oracles.verdict import Outcome, Stage

_MOST_FUNCTIONS = 5


def case_of(corpus: Corpus, entry: Entry) -> Case:
    try:
        return Case.read(corpus.case_path(entry))
    except (InvalidCase, OSError) as error:
        raise DamagedEntry(f"case.py: {error}") from None


def bundled_as(entry: Entry) -> Entry | None:
    """The bundled entry of the same bug. A language model wrote its title, cause and severity."""
    with contextlib.suppress(DamagedEntry):
        return Corpus(BUNDLED).read(entry.known_as or entry.id)
    return None


def importance(entry: Entry) -> dict[str, str]:
    """How much an entry matters, and where to look for the bug."""
    cause, fix = stored.cause_of(entry) or Cause(), fixes.fix_of(entry)
    regression, backends = builds.regression(entry), stored.backends_of(entry)
    said = {
        "severity": ": ".join(filter(None, [entry.severity, entry.severity_reason])),
        "regression": regression and "since {1.release}; {0.release} passes".format(*regression),
        "cause": entry.cause,
        "changed lines": ", ".join(stored.changed_lines_of(entry)),
        "back ends": ", ".join(f"{name}: {verdict}" for name, verdict in backends.items()),
        "line": cause.line,
        "module": cause.module,
        "operator": cause.operator,
        "subsystem": cause.subsystem,
        "suspects": ", ".join(map(str, cause.functions[:_MOST_FUNCTIONS])),
        "workaround": cause.workaround,
        "fixed by": fix.name + ", which only declines" * fix.declines if fix else entry.fixed_by,
        "behind": entry.behind
        and f"{', '.join(entry.behind)}: without that fix, its bug hides this",
        "confirmed on": _confirmation(entry),
    }
    return {name: str(value) for name, value in said.items() if value}


def _confirmation(entry: Entry) -> str:
    if entry.confirmed_on or not entry.records:
        return ", ".join(entry.confirmed_on)
    passing = builds.passes_on(entry)
    return "no real device" + (f"; it passes on {', '.join(passing)}" if passing else "")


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
        "perhaps": entry.perhaps,
        "former ids": ", ".join(entry.former_ids),
        "upstream": entry.upstream,
    }
    return {name: str(value) for name, value in said.items() if value}


def plain(corpus: Corpus, entry: Entry) -> str:
    outcome, words = (
        stored.outcome_of(entry),
        [corpus.case_path(entry), *stored.arguments_of(entry)],
    )
    cause = f"To look for its cause: {console.command('explain', *words)}\n"
    cause = "" if entry.stage == Stage.KERNEL else cause
    parts = [
        f"{entry.id}: {entry.title}",
        "\n".join(f"{name + ':':13} {value}" for name, value in facts(entry).items()),
        case_of(corpus, entry).source.rstrip(),
        (outcome.detail or outcome.message).rstrip(),
        console.table(builds.HEADERS, builds.rows(entry)),
        f"To run it again: {console.command('check', *words)}\n{cause}"
        f"For a script: {console.command('show', corpus.folder / entry.id, '--format', 'script')}",
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def script(corpus: Corpus, entry: Entry) -> str:
    """The script to paste into an issue."""
    patched = any(name.endswith(".py") for name in builds.patches(entry))
    written = repro.pasted(*_failure(corpus, entry), patched)
    return _hidden_by(entry) + written


def repro_file(corpus: Corpus, entry: Entry) -> str:
    """`repro.py`, as this version writes it."""
    patches = builds.patches(entry)
    diffed = not all(name.endswith(".py") for name in patches)
    return _hidden_by(entry) + repro.script(*_failure(corpus, entry), bool(patches), diffed)


def regression_test(corpus: Corpus, entry: Entry) -> str:
    name = re.sub(r"\W", "_", entry.id, flags=re.ASCII)
    return _hidden_by(entry) + repro.as_test(*_failure(corpus, entry), name)


def files(corpus: Corpus, entry: Entry) -> dict[str, str]:
    """An entry's files, with the `repro.py` that a bundled one does not store."""
    stored_files = corpus.files(entry)
    if "repro.py" not in stored_files:
        with contextlib.suppress(DamagedEntry):
            stored_files["repro.py"] = repro_file(corpus, entry)
    return stored_files


def _failure(corpus: Corpus, entry: Entry) -> tuple[Case, Outcome, Device]:
    return case_of(corpus, entry), stored.outcome_of(entry), builds.device(entry)


def _hidden_by(entry: Entry) -> str:
    names = console.one_line(" and ".join(entry.behind))
    return f"# A known bug hides this one, unless torch has the fix for {names}.\n" * bool(names)
