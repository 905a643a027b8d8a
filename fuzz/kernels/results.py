"""What a hunt found: saved in a corpus, and written for a person."""

import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

from corpus import Corpus, Entry
from fuzz.kernels.hunt import Budget, hunt
from fuzz.kernels.record import Record
from fuzz.kernels.subject import Fault, Subject, subjects_of
from fuzz.reports import console, stored
from fuzz.runner import Runner
from fuzz.values import identity
from fuzz.values.failure import Failure
from fuzz.values.finding import Finding

_MOST_REASONS = 3
_CASES_IN_A_CAMPAIGN, _SECONDS_IN_A_CAMPAIGN = 60, 30.0


def saved(runner: Runner, corpus: Corpus, fault: Fault, seed: int) -> Finding:
    """It replaces an earlier case of the same kind of fault, since the kernel may have changed."""
    judgement, name = fault.judgement, identity.identifier(fault.judgement.signature)
    entry = Entry(name, "", judgement.signature, "", name, "fuzzer", seed=seed)
    sightings, known = {f"{seed}-{os.urandom(4).hex()}": 1}, (corpus.folder / name).is_dir()
    entry = replace(entry, minimized=fault.minimized, sightings=sightings)
    entry = stored.described(entry, runner, judgement)
    entry = corpus.add(entry, stored.files_of(runner, judgement), replaces=True)
    failure = Failure(judgement, judgement.case.source)
    return Finding(entry, failure, corpus.case_path(entry), known=known)


def with_references(plugins: Sequence[str]) -> list[Subject]:
    return [each for text in plugins for each in subjects_of(text) if each.operation.reference]


def brief_budget(seconds: float) -> Budget:
    """For the operations of a campaign that lasts so long."""
    deadline = time.monotonic() + min(seconds / 3, _SECONDS_IN_A_CAMPAIGN)
    return Budget(deadline, _CASES_IN_A_CAMPAIGN, overflow=False)


def before_a_campaign(
    runner: Runner, corpus: Corpus, plugins: Sequence[str], seed: int, seconds: float
) -> list[Finding]:
    """Briefly hold operations to their references: both sides of a program run the same kernel."""
    if not (subjects := with_references(plugins)):
        return []
    records = hunt(runner, subjects, seed, brief_budget(seconds))
    for doubt in filter(None, (record.doubt for record in records)):
        console.warn(console.one_line(doubt, 400))
    return [saved(runner, corpus, record.fault, seed) for record in records if record.fault]


def described(finding: Finding) -> str:
    """The fault, its inputs and its config."""
    judgement, outcome = finding.judgement, finding.judgement.outcome
    said = outcome.detail.splitlines()[1:] if outcome.detail.startswith(outcome.message) else []
    lines = [console.one_line(judgement.title, 600), *(f"    {line}" for line in said)]
    lines += ["    the time ran out before it was made smallest"] * (not finding.entry.minimized)
    return console.printable("\n".join(lines))


def passed(record: Record) -> str:
    """How much of the operation the passing calls covered."""
    parts = [f"{console.plural(record.passed, 'case')} pass{'es' * (record.passed == 1)}"]
    parts += [f"{record.differentiated:,} with gradients"] * bool(record.differentiated)
    parts += [f"{len(record.configs)} of {record.known.configs} configs"] * (
        record.known.configs > 1
    )
    parts += [f"{name} up to {size:,}" for name, size in record.largest.items()]
    return f"{record.subject.name}: {', '.join(parts)}"


def caveats(record: Record, strict: bool) -> Iterator[str]:
    """What a pass does not cover."""
    operation, overflow = record.subject.operation, record.overflow
    if overflow and overflow.fault and overflow.fault not in record.faults(strict):
        yield f"warning: {overflow.fault.judgement.outcome.message}"
        yield "the registration promises no such sizes, so it fails only with --strict-overflow"
    if record.fault or not record.passed:
        return
    if not operation.reference:
        yield "it has no reference, so its values were compared only with its own"
    if not record.differentiated and operation.differentiable is not False:
        yield "it gave no gradient, so only its forward was judged"
    if overflow is None or overflow.untried:
        yield f"no huge tensor was tried: {overflow.untried if overflow else 'too few cases ran'}"
    yield from record.notes
    for reasons in sorted(record.unjudged.values(), key=len, reverse=True)[:_MOST_REASONS]:
        yield f"{console.plural(len(reasons), 'case')} not judged: {reasons[0]}"
