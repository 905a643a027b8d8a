"""Applies a few rewrites to a case, each to the result of the one before."""

import ast
import contextlib
import random
import re
from dataclasses import dataclass
from typing import Any

from generators.builder import Unsuitable, require
from generators.rewrites import Leads, inputs, operators, settings, splicing, structure  # noqa: F401 - they register
from generators.rewrites.observation import Observation, Rehearse, observe, parse, unparse
from generators.rewrites.subject import REWRITES, Kind, Rewrite, Subject

_STEPS = 1, 1, 2, 2, 2, 3, 3, 4
_MOST_RUNS = 10
"""Eager runs for one program."""
_MOST_DRAWS = 20
_ATTEMPTS = 3
"""For each rewrite that is drawn, so that one which often fails still gets its share."""
_FAVOUR = 5
"""How much likelier a rewrite is whose name has a word of the aim, other than one of these."""
_VERBS = {"add", "change", "to", "call", "constant", "argument", "graph", "result", "operator"}
_CUT = "keep-one-result"
"""Where the aim has operators or lines, most programs begin with this rewrite."""
_MOST_LINES = 400
"""A case may grow by rewrites up to this, or by a quarter if it is longer."""
_SHARES = {
    "inductor": {Kind.TENSORS: 1.0, Kind.GUARDS: 0.4, Kind.STRUCTURE: 0.3},
    "eager": {Kind.TENSORS: 0.12, Kind.GUARDS: 1.0, Kind.STRUCTURE: 1.0},
}
"""What suits a case that goes past Dynamo, and one that does not."""
_FIXED_SIZES = re.compile(r"mark_unbacked|mark_static|\.cond\(|while_loop|flex_attention")
"""A case with one of these has promised something of its tensors that eager mode does not check."""

_observations: dict[str, Observation] = {}


@dataclass(frozen=True)
class _Case:
    source: str
    observation: Observation


def answer(request: dict[str, Any], rehearse: Rehearse) -> dict[str, Any]:
    """A new `source` and the names of its `rewrites`, or else the `error` that rules out any.

    The request has the `source`, its `path`, a `key` that decides each choice, a `donor` to splice
    with or None, and the `leads` of an aim. If no rewrite held, the source comes back as it was.
    """
    growth = _Growth(request, rehearse)
    if error := growth.case.observation.error:
        return {"error": error}
    growth.run()
    source = _tidied(growth.case.source) if growth.applied else request["source"]
    return {"source": source, "rewrites": growth.applied}


class _Growth:
    def __init__(self, request: dict[str, Any], rehearse: Rehearse) -> None:
        self._request, self._rehearse = request, rehearse
        self._random, self._leads = random.Random(request["key"]), Leads(**request["leads"])
        self.case = self._original = self._known(request["source"], request["path"])
        self.applied: list[str] = []
        self._runs = 0

    def _known(self, source: str, path: str | None) -> _Case:
        """A campaign comes back to the same few cases."""
        if source not in _observations:
            if len(_observations) > 200:
                _observations.clear()
            _observations[source] = observe(source, path, self._rehearse, None)
        return _Case(source, _observations[source])

    def _subject(self, case: _Case) -> Subject:
        return Subject(case.source, case.observation, self._random, self._leads)

    def _donor(self) -> Subject:
        require(self._request["donor"])
        donor = self._known(self._request["donor"], None)
        require(not donor.observation.error)
        return self._subject(donor)

    def run(self) -> None:
        steps = self._random.choice(_STEPS)
        backends = set(map(settings.backend_of, settings.compile_calls(self._subject(self.case))))
        dynamo_alone = self._leads.backend == "eager" or backends == {"eager"}
        shares = _SHARES["eager" if dynamo_alone else "inductor"]
        names = self._request["only"] or sorted(REWRITES)
        weights = [REWRITES[name].weight * shares[REWRITES[name].kind] for name in names]
        named: list[object] = [
            set(name.split("-")) & set(self._leads.words) - _VERBS for name in names
        ]
        if len(self._leads.operators) > 3:  # the aimed code has a table of them, to go through
            named = [
                words or name == "swap-operator" for name, words in zip(names, named, strict=True)
            ]
        weights = [w * (_FAVOUR if words else 1) for w, words in zip(weights, named, strict=True)]
        drawn = self._random.choices(names, weights, k=_MOST_DRAWS)
        is_aimed = self._leads.operators or self._leads.lines
        if is_aimed and not self._request["only"] and self._random.random() < 0.6:
            with contextlib.suppress(Unsuitable):
                self.case = self._rewritten(REWRITES[_CUT])
                self.applied.append(_CUT)
                steps += 1
        for name in drawn:
            for _ in range(_ATTEMPTS):
                if len(self.applied) == steps or self._runs == _MOST_RUNS:
                    return
                with contextlib.suppress(Unsuitable):
                    self.case = self._rewritten(REWRITES[name])
                    self.applied.append(name)
                    break

    def _rewritten(self, rewrite: Rewrite) -> _Case:
        keeps_numbers = rewrite.kind is Kind.STRUCTURE
        require(keeps_numbers or not _FIXED_SIZES.search(self._original.source))
        s = self._subject(self.case)
        s.donor, before = self._donor, ast.unparse(s.tree)
        try:
            rewrite.apply(s)
        except Exception as error:  # a user's case may have any syntax at all
            raise Unsuitable from error
        require(ast.unparse(s.tree) != before)
        if self._leads.backend:
            settings.set_backend(s, self._leads.backend)
        _drop_hints(s.tree, *["exact"] * (not keeps_numbers or bool(self._leads.backend)))
        source = unparse(s.tree, self._original.source)
        if not keeps_numbers:  # a size that is marked must not turn out to be constant
            source = re.sub(
                r"\bmark_dynamic\((\w+, -?\d+)[^()]*\)", r"maybe_mark_dynamic(\1)", source
            )
        require(source.count("\n") <= max(_MOST_LINES, self._original.source.count("\n") * 1.25))
        self._runs += 1
        was = self._original.observation
        try:
            observation = observe(source, self._request["path"], self._rehearse, was.launches)
        except SyntaxError:  # such as a block that has lost its last statement
            raise Unsuitable from None
        require(not observation.error and observation.hazards <= was.hazards)
        return _Case(source, observation)


def _drop_hints(tree: ast.Module, *keys: str) -> None:
    for node in tree.body.copy():
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "FUZZ":
            kept = {k: v for k, v in dict(ast.literal_eval(node.value)).items() if k not in keys}
            node.value = parse(repr(kept)).body[0].value  # type: ignore[attr-defined]
            if not kept:
                tree.body.remove(node)


def _tidied(source: str) -> str:
    """With blank lines between definitions, and without a docstring that is now false."""
    tree = parse(source)
    text, spaced = "", False
    for node in tree.body[ast.get_docstring(tree) is not None :]:
        definition = isinstance(node, ast.FunctionDef | ast.ClassDef)
        text += ("\n\n\n" if definition or spaced else "\n") + unparse(node, source).strip()
        spaced = definition
    return f"{text.lstrip()}\n"
