"""The page `docs/bugs.md`, which lists the bundled bugs that campaigns found.

To write it anew: `python -m fuzz.reports.bugs > docs/bugs.md`
"""

import collections
import re

from corpus import BUNDLED, Corpus, Entry
from fuzz.reports import builds, entries, fixes, markdown, stored, templating
from fuzz.values.severity import Severity
from oracles.target import Device

_HEADERS = "id", "symptom", "regression since", "fix", "upstream"


def render() -> str:
    corpus = Corpus(BUNDLED)
    found = [entry for entry in corpus.entries() if entry.origin == "fuzzer"]
    cases = [entries.case_of(corpus, entry) for entry in found]
    records = sorted((r for entry in found for r in entry.records), key=lambda r: r.build[0])
    newest = records[-1].release
    cpu_only = [entry.id for entry in found if builds.needs_cpp_backend(entry)]
    return templating.fill(
        "bugs.md",
        found=found,
        newest=newest,
        in_newest=sum(newest in builds.failing_releases(entry) for entry in found),
        releases=list(dict.fromkeys(r.release for r in records if r.device == "emulated")),
        gpu_releases=list(dict.fromkeys(r.release for r in records if r.device == "cuda")),
        on_gpu=sum("cuda" in entry.confirmed_on for entry in found),
        gpu_only=[entry.id for entry in found if builds.device(entry) is Device.CUDA],
        cpu_only=cpu_only,
        not_on_gpu=[e.id for e in found if "cuda" in builds.passes_on(e) and e.id not in cpu_only],
        backward=sum(bool(re.search(r"\.backward\(|\.grad\(", case.source)) for case in cases),
        kernels=sum(case.has_kernel for case in cases),
        fixes=collections.Counter(map(_kind_of_fix, found)),
        within_default=[e.id for e in found if not stored.outcome_of(e).beyond_default_tolerance],
        tables={
            level.value: [_row(entry) for entry in found if entry.severity == level.value]
            for level in Severity
        },
        table=lambda rows: markdown.table(_HEADERS, rows, escape=False),
    )


def _kind_of_fix(entry: Entry) -> str:
    fix = fixes.fix_of(entry)
    return "none" if fix is None else "declines" if fix.declines else "cures"


def _row(entry: Entry) -> list[str]:
    fix, regression = fixes.fix_of(entry), builds.regression(entry)
    named = f" (`{fix.name}`)" if fix and fix.name != entry.id else ""
    link = re.fullmatch(r"https://github\.com/[\w/-]+/(\d+)", entry.upstream or "")
    return [
        f"[`{entry.id}`](../corpus/cases/{entry.id}/case.py)",
        markdown.escaped(entry.title),
        markdown.escaped(regression[1].release) if regression else "",
        _kind_of_fix(entry) + named,
        f"[{link[1]}]({link[0]})" if link else markdown.escaped(entry.upstream or ""),
    ]


if __name__ == "__main__":
    print(render(), end="")
