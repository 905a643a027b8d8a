"""Grows a graph from its rules, and builds it again without the lines that are muted."""

import bisect
import collections
import contextlib
import functools
import itertools
import random
import re
from dataclasses import replace

import torch

import generators.tensors.operators  # noqa: F401 - registers the rules
from generators.builder import OperatorRotation, Unsuitable, require
from generators.model import mentions_in_order
from generators.tensors.changing import with_changing_number
from generators.tensors.favoured import favoured_rules
from generators.tensors.graph import Graph, plain_torch
from generators.tensors.model import (
    FOREIGN,
    GRADIENT,
    RESULT,
    Arithmetic,
    Given,
    Line,
    Request,
    Role,
    Shape,
    Sketch,
    Style,
    Value,
)
from generators.tensors.proposal import Proposal
from generators.tensors.rules import RULES, Rule
from generators.tensors.scene import Scene, sample

_ATTEMPTS = 6
"""For each rule that is drawn, so that one which is hard to satisfy still gets its share."""
_GOLDEN = (5**0.5 - 1) / 2
_METHOD_CALL = re.compile(r"([tx]\d+)\.(\w+)\((\)?)")
_SAME_FOR_ALL_AXES = re.compile(r"\b((?:stride|padding|dilation)=)\((\d+)(?:, \2)+\)")
_OTHER_AS_FUNCTION = ("where", "split", "flip", "tile")
"""Their functions take other arguments than their methods."""


@functools.lru_cache(maxsize=256)
def grow(request: Request) -> Sketch:
    """The graph of a request, with nothing muted."""
    with plain_torch():
        graph = _empty_graph(request)
        scene = Scene(request, graph)
        if foreign := request.foreign:
            scale = f".mul({max(foreign.bound, 4) / 4})" * (foreign.bound > 4)
            stand_in = _stand_in(FOREIGN, foreign.shape, foreign.dtype, request.calls)
            sources = tuple(source + scale for source in stand_in.sources)
            graph.declare(Given(FOREIGN, Role.FOREIGN, sources))
            # The real values may be larger than the few that stand in for them.
            declared = graph.values[FOREIGN]
            graph.values[FOREIGN] = replace(declared, bound=max(declared.bound, foreign.bound))
            scene.visible.append(FOREIGN)
            scene.unread.add(FOREIGN)
        favoured = favoured_rules(request.favoured)
        scene.favoured = request.favoured
        growth = _Growth(scene, favoured)
        planned = _rules_of_turn(request.style, request.rotation)
        if favoured:  # a short graph that is mostly of these
            wanted = scene.random.choices([*favoured], [*favoured.values()], k=scene.pick(3, 5, 7))
            planned = planned[: scene.pick(1, 3, 5)] + wanted
        scene.random.shuffle(planned)
        for name in planned:
            growth.extend(name)
        for _ in planned:  # in the place of those that gave no line
            if len(graph.lines) < len(planned):
                growth.extend("")
        shown = growth.shown | (set() if request.style.plain else scene.shared)
        return _sketch(graph, list(enumerate(graph.lines, 1)), shown, growth.options)


@functools.lru_cache(maxsize=256)
def regrow(request: Request, lines: frozenset[int], features: frozenset[str]) -> Sketch:
    """The graph without these lines, and without these features of its arguments.

    The result of a missing line becomes an argument, so the other lines stay as they are. Each is
    run again, and one that is no longer sound goes too.
    """
    whole = grow(request)
    if not lines and not features:
        return whole
    givens = {given.name: given for given in whole.givens}

    def provide(code: str) -> None:
        for name in mentions_in_order(code):
            if name in graph.values or name in graph.givens:
                continue
            if given := givens.get(name):
                provide(given.sources[0].replace(name, ""))
            elif value := whole.values.get(name):
                given = _stand_in(name, value.shape, value.dtype, request.calls, grad=value.grad)
            else:
                continue
            graph.declare(given.without(features))

    with plain_torch():
        graph, kept = _empty_graph(request), []
        for number, line in whole.lines:
            if number not in lines:
                with contextlib.suppress(Unsuitable):
                    provide(line.code)
                    kept.append((number, graph.add(line)))
        return _sketch(graph, kept, set(whole.shown), dict(whole.options))


class _Growth:
    def __init__(self, scene: Scene, favoured: dict[str, float]) -> None:
        self.scene = scene
        self.shown: set[str] = set()
        self.options: dict[str, str] = {}
        exact = not scene.differentiated and scene.chance(0.1)  # to be compared bit for bit
        self._weights = {
            name: weight
            for name, weight in (dict.fromkeys(favoured, 0.1) | _weights(scene.style)).items()
            if not (exact and RULES[name].traits.arithmetic is Arithmetic.ROUNDS)
            and (scene.differentiated or not RULES[name].grad)
        }
        # Outputs let errors show, but only what is no output can be fused away.
        self._showing = scene.pick(0.0, 0.25, 0.5, 0.8)

    def extend(self, name: str) -> None:
        """Add a line from the named rule, or from any if this graph does without that one."""
        scene = self.scene
        scene.turn += 1
        rule = RULES[name if name in self._weights else scene.weighted(self._weights)]
        for attempt in range(_ATTEMPTS):
            scene.write_next = ""
            with contextlib.suppress(Unsuitable):
                t = self._first_operand(rule, fresh=attempt >= _ATTEMPTS // 2)
                self._add(rule, t if attempt else self._maybe_viewed(t, rule))
                if scene.write_next:
                    self._write_to(scene.graph.values[scene.write_next])
                return

    def _maybe_viewed(self, t: Value, rule: Rule) -> Value:
        """At times a view of the operand. It needs no kernel, and gives the rule odd strides."""
        scene = self.scene
        if rule.group in ("views", "creation", "writes") or not scene.chance(scene.style.views):
            return t
        if scene.chance(0.4):  # the caller sees what happens to the memory of an argument
            t = scene.find(lambda value: value.name in scene.shared and rule.accepts(value)) or t
        fitting = {n: w for n, w in self._of_group("views").items() if RULES[n].accepts(t)}
        self._add(RULES[scene.weighted(fitting)], t)
        view = scene.graph.values[scene.visible[-1]]
        require(rule.accepts(view))
        return view

    def _of_group(self, group: str) -> dict[str, float]:
        return {name: w for name, w in self._weights.items() if RULES[name].group == group}

    def _write_to(self, target: Value) -> None:
        writes = self._of_group("writes")
        for _ in range(_ATTEMPTS):
            with contextlib.suppress(Unsuitable):
                rule = RULES[self.scene.weighted(writes)]
                require(rule.accepts(target))
                self._add(rule, target)
                self._read_alias(target)
                return

    def _read_alias(self, written: Value) -> None:
        """Read the memory under another name, which has to show the write."""
        scene = self.scene
        alias = scene.find(lambda v: v.memory == written.memory and v.name != written.name)
        if alias and RULES["mul"].accepts(alias):
            with contextlib.suppress(Unsuitable):
                self._add(RULES["mul"], alias)

    def _first_operand(self, rule: Rule, *, fresh: bool) -> Value:
        scene = self.scene
        if not fresh and scene.chance(0.93) and (found := scene.find(rule.accepts)):
            return found
        t = scene.argument(
            scene.shape(rule.ranks),
            scene.any_dtype(rule.kinds),
            domain="distinct" if rule.traits.fragile and rule.kinds == "f" and fresh else "",
            changing=True,
            non_finite=rule.traits.non_finite,
        )
        require(rule.grad in (None, t.grad))
        scene.shared.add(t.name)
        return t

    def _add(self, rule: Rule, t: Value) -> None:
        scene, graph = self.scene, self.scene.graph
        p = Proposal(scene, t, rule.traits)
        try:
            code = p.fill(rule.propose(p))
        except (IndexError, ValueError, ZeroDivisionError) as error:  # such as on an empty tensor
            raise Unsuitable from error
        code = _SAME_FOR_ALL_AXES.sub(lambda n: n[1] + scene.pick(*_spellings(n)), code)
        if p.written:
            given = graph.givens.get(p.written.memory)
            require(not (given and (scene.style.plain or given.role is Role.FOREIGN)))
        elif RESULT not in code:
            code = f"{RESULT} = {_as_function(code) if scene.chance(0.3) else code}"
        line = Line(
            p.feature or rule.feature, code, p.traits, (), p.written.name if p.written else ""
        )
        dull = t.constant or rule.group in ("creation", "writes") or scene.chance(0.05)
        dull = dull or scene.style.even  # its variants will have other values
        line = self._keep(line, dull)
        self.options |= p.options
        for name in mentions_in_order(code):
            if name in scene.shared and name not in scene.visible:
                scene.visible.append(name)
            if name in scene.unread and name != line.written:
                scene.unread.remove(name)
                if self._hides(line, graph.values[name]) or scene.chance(self._showing):
                    self.shown.add(name)
        if line.written:
            scene.unread.add(line.written)
        if not line.traits.final:
            scene.visible += line.results
            scene.unread.update(line.results)
            if not scene.write_next and self._only_copies(line, t) and scene.chance(0.5):
                scene.write_next = scene.pick(t.name, t.name, line.results[0])

    def _only_copies(self, line: Line, t: Value) -> bool:
        """Whether it gives the values of `t` in other memory, which a compiler may do without."""
        graph = self.scene.graph
        if not line.results or t.constant or graph.values[line.results[0]].memory == t.memory:
            return False
        result, operand = graph.tensor(line.results[0]), graph.tensor(t.name)
        return result.dtype is operand.dtype and result.equal(operand)

    def _keep(self, line: Line, may_be_dull: bool) -> Line:
        """Add the line, at times with one of its numbers changing between calls."""
        scene = self.scene
        for _ in range(2 * scene.chance(scene.style.numbers)):
            with contextlib.suppress(Unsuitable):
                return scene.graph.add(with_changing_number(scene, line), may_be_dull=may_be_dull)
        return scene.graph.add(line, may_be_dull=may_be_dull)

    def _hides(self, line: Line, operand: Value) -> bool:
        """Whether to expect that an error in the operand would not reach the line's results."""
        results = [self.scene.graph.values[name] for name in line.results or [line.written]]
        if any(result.constant or result.kind != operand.kind for result in results):
            return True
        fewer = sum(result.count for result in results) < operand.count
        return (line.traits.jumps or fewer) and self.scene.chance(0.6)


def _empty_graph(request: Request) -> Graph:
    if request.style.large:
        return Graph(request.calls, 12_000_000 if request.gpu else 70_000, 2.0**22)
    return Graph(request.calls, 512 if request.style.plain else 17_000, 4096)


def _weights(style: Style) -> dict[str, float]:
    def weight(rule: Rule) -> float:
        return rule.weight * (4 if style.is_about_dtypes and "{mixed}" in rule.template else 1)

    totals: dict[str, float] = collections.defaultdict(float)
    for rule in RULES.values():
        totals[rule.group] += weight(rule)
    shares = dict(style.groups)
    if style.even:
        chosen = (rule for _, rule in sorted(RULES.items()) if rule.group in shares)
        return {rule.name: shares[rule.group] * rule.weight**0.5 for rule in chosen}
    return {
        name: shares[rule.group] * weight(rule) / totals[rule.group]
        for name, rule in sorted(RULES.items())
        if rule.group in shares
    }


def _rules_of_turn(style: Style, rotation: OperatorRotation) -> list[str]:
    """The rules for one graph. Over a rotation's turns, each comes as often as its weight says."""
    rules = list(_weights(style).items())
    shuffler = random.Random(rotation.key)
    shuffler.shuffle(rules)
    ends = list(itertools.accumulate(weight for _, weight in rules))
    lengths = list(itertools.islice(itertools.cycle(style.lengths), rotation.turn + 1))
    # Multiples of the golden ratio fill the unit interval evenly, however few are taken.
    start, draws = shuffler.random(), range(sum(lengths[:-1]), sum(lengths))
    points = ((start + draw * _GOLDEN) % 1 * ends[-1] for draw in draws)
    return [rules[bisect.bisect_left(ends, point)][0] for point in points]


def _spellings(same: re.Match[str]) -> list[str]:
    """Such as `(2, 2)`, `2` and `(2,)`, each of which an operator has to expand by itself."""
    return [same[0].removeprefix(same[1]), same[2], same[2], f"({same[2]},)"]


def _as_function(code: str) -> str:
    """`torch.f(t, ...)` in place of `t.f(...)`, where torch has both."""
    call = _METHOD_CALL.match(code)
    if not call or call[2] in _OTHER_AS_FUNCTION or not callable(getattr(torch, call[2], None)):
        return code
    return f"torch.{call[2]}({call[1]}{call[3] or ', '}{code[call.end() :]}"


def _stand_in(name: str, shape: Shape, dtype: str, calls: int, *, grad: bool = False) -> Given:
    seed = int(re.sub(r"\D", "", name))
    sources = tuple(sample(shape, dtype, seed, call) for call in range(calls))
    return Given(name, Role.ARGUMENT, sources, ((GRADIENT, ".requires_grad_()"),) * grad)


def _sketch(
    graph: Graph, lines: list[tuple[int, Line]], shown: set[str], options: dict[str, str]
) -> Sketch:
    needed = {name for _, line in lines for name in mentions_in_order(line.code)}
    for given in reversed(graph.givens.values()):
        if given.name in needed:
            needed.update(mentions_in_order(given.sources[0]))
    needed.update(name for _, line in lines for name in line.results)
    return Sketch(
        tuple(given for given in graph.givens.values() if given.name in needed),
        tuple(lines),
        {name: value for name, value in graph.values.items() if name in needed},
        frozenset(shown),
        tuple(options.items()),
    )
