"""What tells one bug from another: its fix, else a crash's symptom, else a provisional name.

A provisional name is for a failure that looks like many others. It has the kind of difference, and
the narrowest thing that the failure is known to need: a switch's step, some features of the
generators, or else the form of its case.
"""

import ast
import functools
import hashlib
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from corpus import Entry
from fuzz.values import symptoms
from oracles import switches, syntax
from oracles.difference import MEMORY_FORMAT, ZEROS_FOR_NONE
from oracles.verdict import Verdict

if TYPE_CHECKING:
    from fuzz.values.judgement import Judgement

SUBTLE_KINDS = "aliasing", "zero sign", ZEROS_FOR_NONE, MEMORY_FORMAT
"""Differences that almost any operation can show, and that have causes of their own."""
_WITH = ", with "
_REGRESSION = " (reference: pass)"
_ONE_PLACE = switches.DECOMPOSITION, switches.LOWERING, switches.PASS


def signature(failure: "Judgement") -> str:
    """The failure's one name. It is empty for a case that does not fail."""
    outcome = failure.outcome
    if not outcome.verdict.differs:
        return ""
    if failure.case.judges_kernel:
        return failure.symptom
    if failure.fixed_by and not failure.is_introduced:
        return _of_fix(failure.fixed_by)
    if failure.faulty_fixes:
        return f"a fault of the fix {' or '.join(failure.faulty_fixes)}"
    if failure.cure and failure.is_vague:
        return _provisional(failure, failure.cure)
    if outcome.in_own_backend and failure.is_vague and failure.cause and failure.cause.operator:
        return _provisional(failure, failure.cause.operator)
    if outcome.where and not outcome.is_anonymous:
        return failure.symptom
    if not failure.is_vague:
        return _provisional(failure, "")
    return _provisional(failure, " ".join(failure.needs) or _form(failure.case.source))


def names(failure: "Judgement", trigger: Iterable[str] = ()) -> list[str]:
    """All that make it the same as a stored entry: also its very case, and all its features."""
    if failure.verdict is Verdict.FLAKY or failure.fixed_by:
        return [failure.signature]
    needed = [_form(failure.case.source), " ".join(sorted(trigger))]
    return [failure.signature, *(_provisional(failure, what) for what in needed if what)]


def names_of_entry(entry: Entry, sources: Iterable[str]) -> set[str]:
    """The `names` of a stored bug, also if it was stored under other rules for signatures."""
    found = {*entry.signatures, *([_of_fix(entry.fixed_by)] if entry.fixed_by else [])}
    kind, diagnosis = str(entry.evidence.get("kind")), entry.diagnosis or {}
    cure = specific_cure(diagnosis.get("cure") or (), bool(diagnosis.get("ambiguous")), kind)
    needed = [cure, *map(_form, sources), *(" ".join(trigger) for trigger in entry.triggers)]
    is_wrong = entry.verdict == Verdict.WRONG
    start = f"wrong in {entry.stage}: {kind}" if is_wrong else symptom_in(entry.signature)
    end = _REGRESSION * (is_wrong and entry.signature.endswith(_REGRESSION))
    return found | {f"{start}{_WITH}{what}{end}" for what in needed if what}


def is_case_of(failure: "Judgement", sources: Iterable[str]) -> bool:
    return _form(failure.case.source) in map(_form, sources)


def group(failure: "Judgement") -> str:
    """What minimized findings of one bug share: their fix, their cure, or else their form."""
    if failure.fixed_by:
        return failure.fixed_by
    by_form = failure.is_vague and not failure.cure
    return identifier(names(failure)[-1] if by_form else failure.signature)


def specific_cure(switched: Iterable[object], ambiguous: bool, kind: str) -> str:
    """The switches as part of a name, or "" if they would hide other bugs as well."""
    cure = list(map(str, switched))
    general = any(map(switches.is_general, cure)) and kind not in SUBTLE_KINDS
    is_specific = all(name.startswith(_ONE_PLACE) for name in cure) and not (ambiguous or general)
    return " ".join(cure) if is_specific else ""


def symptom_in(signature: str) -> str:
    """The signature of a crash without what it needs."""
    return re.sub(rf"{_WITH}[\w.:/ -]+$", "", signature)


def identifier(text: str) -> str:
    """A short, stable name for a signature."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:10]


def _of_fix(fix: str) -> str:
    return f"fixed by {fix}"


def _provisional(failure: "Judgement", needed: str) -> str:
    is_regression = failure.outcome.verdict is Verdict.WRONG and failure.is_introduced
    return failure.symptom + f"{_WITH}{needed}" * bool(needed) + _REGRESSION * is_regression


@functools.lru_cache(256)
def _form(source: str) -> str:
    """The same for cases that differ only in their own names, numbers, comments and hints."""
    try:
        tree = syntax.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return ""
    tree.body = [node for node in tree.body if not ast.unparse(node).startswith("FUZZ = ")]
    own, parts = symptoms.roles(tree), []
    for node in ast.walk(tree):
        words = [value for _, value in ast.iter_fields(node) if isinstance(value, str)]
        is_data = isinstance(node, ast.Constant)
        parts += [type(node).__name__, *(word for word in words if not (is_data or word in own))]
    return f"case {identifier(' '.join(parts))}"
