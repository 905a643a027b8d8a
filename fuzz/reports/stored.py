"""Writes a judgement as a corpus entry with its files, and reads an entry back."""

from dataclasses import replace
from typing import Any

from corpus import Corpus, Entry
from fuzz.reports import repro
from fuzz.runner import Runner
from fuzz.triage.judgement import Judgement
from oracles.verdict import Outcome, Stage, Verdict

_EVIDENCE = ("kind", "message", "where", "detail", "gap", "winner")


def described(entry: Entry, runner: Runner, judgement: Judgement) -> Entry:
    """The entry, saying what the runner now says about its case."""
    said = judgement.to_json()
    names = ("title", "verdict", "stage", "reference", "fixed_by", "intended", "failure_rate")
    against = (
        "torch " + runner.reference_build.torch
        if runner.setup.other_python
        else runner.setup.against
    )
    return replace(
        entry.with_records([runner.record(judgement.verdict, judgement.signature)]),
        options={"against": against, "timeout": runner.setup.limits.seconds},
        evidence={name: getattr(judgement.outcome, name) for name in _EVIDENCE},
        **{name: said[name] for name in names},
    )


def files_of(runner: Runner, judgement: Judgement) -> dict[str, str]:
    case, patched = judgement.case, bool(runner.setup.target.patches)
    script = repro.script(case, judgement.outcome, runner.build.device, patched)
    return {"case.py": case.source, "repro.py": script}


def summary(corpus: Corpus, entry: Entry) -> dict[str, Any]:
    """A stored entry, with the keys that a campaign's findings have in JSON."""
    names = (
        *("id", "title", "signature", "verdict", "stage", "reference", "fixed_by", "intended"),
        *("group", "minimized", "hits", "first_seconds", "origin", "seed", "upstream", "known_as"),
    )
    return {n: getattr(entry, n) for n in names} | {
        "known": True,
        "path": str(corpus.case_path(entry)),
    }


def outcome_of(entry: Entry) -> Outcome:
    """The failure that an entry describes."""
    blank = Outcome(
        Verdict(entry.verdict), stage=next((s for s in Stage if s == entry.stage), None)
    )
    typed = {
        name: value
        for name, value in entry.evidence.items()
        if name in _EVIDENCE and isinstance(value, type(getattr(blank, name)))
    }
    return replace(blank, **typed)
