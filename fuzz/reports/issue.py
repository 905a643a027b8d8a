"""An entry as an issue for PyTorch's tracker.

It meets what the issue form asks of fuzzers, or says where it does not. As PyTorch's AI policy
asks, what a language model wrote is named as such, and stands in a quote or a code block.
"""

import contextlib
import sys
from dataclasses import replace

from corpus import Corpus, Entry
from fuzz.reports import builds, entries, fixes, markdown, stored, templating
from fuzz.reports.scripts import checks
from fuzz.values import titles
from oracles.cause import Cause
from oracles.verdict import Verdict

_MEASURED = "module", "operator", "subsystem", "suspects", "workaround"


def write(corpus: Corpus, entry: Entry, python: str = sys.executable) -> str:
    """It has the fix as a diff if that fits this interpreter's torch."""
    case, outcome = entries.case_of(corpus, entry), stored.outcome_of(entry)
    if case.judges_kernel:  # it is for the kernel's own tracker
        script, rows = entries.script(corpus, entry), builds.rows(entry)
        table = markdown.table(builds.HEADERS, rows)
        return templating.fill(
            "kernel.md", entry=entry, outcome=outcome, script=script, builds=table
        )
    bundled, importance, diff = entries.bundled_as(entry), entries.importance(entry), ""
    with contextlib.suppress(fixes.NoDiff):
        diff = fixes.diff_of(entry, python)
    cause = stored.cause_of(entry) or Cause()
    title = titles.title(case, outcome, cause) if bundled else entry.title
    backends = [[name, verdict] for name, verdict in stored.backends_of(entry).items()]
    first = outcome.differences[0] if outcome.differences else None
    return templating.fill(
        "issue.md",
        entry=entry,
        title=title or entry.verdict,
        bundled=bundled,
        outcome=outcome,
        hints=case.hints,
        first=first and replace(first, path="The result").sentence(),
        is_wrong=outcome.verdict is Verdict.WRONG,
        regression=builds.regression(entry),
        releases=builds.failing_releases(entry),
        fixed_in=builds.fixed_in(entry),
        patches=builds.patches(entry),
        changed_lines=stored.changed_lines_of(entry),
        importance=importance,
        measured={name: importance[name] for name in _MEASURED if name in importance},
        faulty_line=dict(enumerate(case.source.split("\n"), 1)).get(cause.line or 0, "").strip(),
        script=entries.script(corpus, entry),
        has_baseline=checks.has_baseline(case, outcome),
        may_be_rounding=checks.may_be_rounding(case, outcome),
        may_be_indices=checks.may_be_indices(case, outcome),
        fix=fixes.fix_of(entry),
        diff=diff[diff.find("--- a/") :],
        backends=backends and markdown.table(("back end", "verdict"), backends),
        builds=markdown.table(builds.HEADERS, builds.rows(entry)),
    )
