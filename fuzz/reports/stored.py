"""Writes a judgement as a corpus entry with its files, and reads an entry back."""

import contextlib
import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from corpus import Corpus, Entry
from fuzz.reports import repro
from fuzz.runner import Runner
from fuzz.values import identity
from fuzz.values.finding import Finding
from fuzz.values.judgement import Judgement
from oracles.cause import Cause
from oracles.difference import Difference
from oracles.verdict import Outcome, Stage, Verdict

_EVIDENCE = (
    *("kind", "message", "where", "detail", "gap", "winner", "random_numbers", "own_backend"),
    "exported_as",
)
_JUDGED = (
    *("title", "verdict", "stage", "reference", "fixed_by", "intended", "failure_rate"),
    *("severity", "severity_reason", "known_as", "perhaps", "behind"),
)


def described(entry: Entry, runner: Runner, judgement: Judgement) -> Entry:
    """The entry, saying what the runner now says about its case."""
    said, setup, outcome = judgement.to_json(), runner.setup, judgement.outcome
    against = f"torch {runner.reference_build.torch}" if setup.other_python else setup.against
    evidence = {name: getattr(outcome, name) for name in _EVIDENCE}
    evidence |= {"backends": dict(judgement.backends), "changed_lines": [*judgement.changed_lines]}
    return replace(
        entry.with_records([runner.record(judgement.verdict, judgement.recorded, judgement.case)]),
        options={
            "against": against,
            "timeout": setup.limits.seconds,
            "arguments": setup.arguments(),
        },
        evidence=evidence | {"differences": list(map(asdict, outcome.differences))},
        diagnosis=said["cause"],
        **{name: said[name] for name in _JUDGED},
    )


def save(runner: Runner, corpus: Corpus, judgement: Judgement) -> Entry:
    """Add a failure that a user has brought to the corpus. An entry never gets a larger case."""
    path = judgement.case.path or Path()
    is_stored = path.name == "case.py" and path.parent.parent == corpus.folder.resolve()
    name = path.parent.name if is_stored else identity.identifier(judgement.signature)
    entry = Entry(name, "", judgement.signature, "", identity.group(judgement), "report")
    old = next((other for other in corpus.entries() if other.id == name), None)
    entry, files = described(old or entry, runner, judgement), files_of(runner, judgement)
    if (
        old
        and len((kept := corpus.files(old))["case.py"]) < len(files["case.py"])
        and not is_stored
    ):
        cause = (entry.diagnosis or {}) | {"line": None}  # which would be one of the other file
        entry, files = replace(old, diagnosis=old.diagnosis or cause), kept
    return corpus.add(entry, files, replaces=True)


def arguments_of(entry: Entry) -> list[str]:
    """The target options with which to run the entry again, as in `--patch fault.py`."""
    if isinstance(stored := entry.options.get("arguments"), list):
        return list(map(str, stored))
    patches = entry.records[-1].patches if entry.records else []  # version 0.1.0 kept only names
    return [word for patch in patches for word in ("--patch", patch.rpartition(":")[0])]


def cause_of(entry: Entry) -> Cause | None:
    """The entry's measured cause, if it has one that this version can read."""
    try:
        return Cause.from_json(entry.diagnosis) if entry.diagnosis else None
    except TypeError:
        return None


def backends_of(entry: Entry) -> dict[str, str]:
    """The verdict under each back end that was really run."""
    stored = entry.evidence.get("backends")
    return (
        {name: str(verdict) for name, verdict in stored.items()} if isinstance(stored, dict) else {}
    )


def changed_lines_of(entry: Entry) -> list[str]:
    """For a regression under a diff, the changed lines that its case runs, as `FILE:LINE`."""
    stored = entry.evidence.get("changed_lines")
    return list(map(str, stored)) if isinstance(stored, list) else []


def files_of(runner: Runner, judgement: Judgement) -> dict[str, str]:
    case, patched = judgement.case, bool(runner.setup.target.patches)
    diffed = bool(runner.setup.target.diffs)
    script = repro.script(case, judgement.outcome, runner.device_for(case), patched, diffed)
    return {"case.py": case.source, "repro.py": script}


def files_of_finding(runner: Runner, finding: Finding) -> dict[str, str]:
    files = {"original.py": finding.failure.original, **files_of(runner, finding.judgement)}
    if history := finding.failure.history:
        files["history.json"] = json.dumps(history, indent=0)
    return files


def summary(corpus: Corpus, entry: Entry) -> dict[str, Any]:
    """A stored entry, with the keys that a campaign's findings have in JSON."""
    names = (
        *("id", "title", "signature", "verdict", "stage", "reference", "fixed_by", "intended"),
        *("group", "minimized", "hits", "first_seconds", "origin", "seed", "upstream", "known_as"),
        *("severity", "severity_reason", "confirmed_on", "perhaps", "behind", "former_ids"),
    )
    return {n: getattr(entry, n) for n in names} | {
        "known": True,
        "cause": entry.diagnosis,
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
    with contextlib.suppress(TypeError, AttributeError):  # the sentences in `detail` remain
        listed = entry.evidence.get("differences", ())
        typed["differences"] = tuple(map(Difference.from_json, listed))
    return replace(blank, **typed)
