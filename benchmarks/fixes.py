"""How many bundled bugs the fixed implementation cures on a torch, and names by their fixes.

The exit status is 1 if a case that passes is broken by the fixes.
"""

import argparse
import collections

from tabulate import tabulate

from corpus import BUNDLED, Corpus, Entry
from fuzz.cli import options
from fuzz.reports import console
from fuzz.runner import Runner
from fuzz.triage.confirm import examine
from fuzz.values.judgement import Judgement
from oracles.case import Case
from oracles.fixes.library import FIXES
from oracles.verdict import Verdict


def judged(runner: Runner, entry: Entry) -> Judgement:
    case = Case.read(Corpus(BUNDLED).case_path(entry))
    return examine(runner, Judgement(case, runner.run(case)))


def fate(entry: Entry, judgement: Judgement) -> str:
    assert judgement.reference is not None
    passes_fixed = judgement.reference.verdict is Verdict.PASS
    if not judgement.outcome.verdict.differs:
        return "not there" if judgement.reference.verdict is judgement.verdict else "broken"
    if not passes_fixed:
        return "not cured"
    return "cured and named" if judgement.bundled == entry else "cured by another's fix"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    options.add(parser, "device", "python", "jobs", "timeout", "memory", "json")
    parser.set_defaults(patch=[], against="fixed")
    args, entries = parser.parse_args(), Corpus(BUNDLED).entries()
    with Runner(options.setup_from(args)) as runner:
        judgements = list(runner.map(lambda entry: judged(runner, entry), entries))
    fates = list(map(fate, entries, judgements))
    counts = collections.Counter(zip(fates, (entry.severity for entry in entries), strict=True))
    severities, fixes = ("high", "normal", "low"), runner.build.fixes
    rows = [[name, *(counts[name, s] for s in severities)] for name in sorted(set(fates))]
    declining = sum(FIXES[name].declines for name in fixes)
    print(f"{runner.description}: {len(fixes)} of {len(FIXES)} fixes fit, {declining} only decline")
    print(tabulate(rows, ["", *severities], "github"))
    results = {}
    for entry, judgement, name in zip(entries, judgements, fates, strict=True):
        results[entry.id] = judgement.to_json() | {"backends": judgement.backends}
        if name not in ("not there", "cured and named"):
            left = judgement.reference and judgement.reference.message
            print(f"{entry.id}: {name}: {judgement.fixed_by or console.one_line(left)}")
    console.write_json(args.json, results)
    return int("broken" in fates)


if __name__ == "__main__":
    raise SystemExit(main())
