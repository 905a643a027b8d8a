"""The registry of rules. A rule proposes lines for one operator, or for one shape of code."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from generators.builder import require
from generators.tensors.model import RESULT, Arithmetic, Traits, Value
from generators.tensors.proposal import Proposal

Propose = Callable[[Proposal], str]

MOVES, EXACT, ROUNDS = Arithmetic.MOVES, Arithmetic.EXACT, Arithmetic.ROUNDS


@dataclass(frozen=True)
class Rule:
    """A way to propose a line. `propose` gives a template, whose holes `Proposal.fill` draws."""

    name: str
    group: str
    weight: float
    propose: Propose
    kinds: str = "f"
    """Whether its first operand may be floats, integers or booleans."""
    ranks: tuple[int, int] = (0, 5)
    """The fewest and the most dimensions of that operand."""
    most: float = 32
    """The largest magnitude in it. Larger ones would saturate the operator and hide its errors."""
    grad: bool | None = None
    """Whether it must require a gradient, or must not."""
    traits: Traits = field(default_factory=Traits)
    template: str = ""
    """What it proposes, if that is always the same."""

    @property
    def feature(self) -> str:
        return f"op.{self.name}"

    def accepts(self, t: Value) -> bool:
        return (
            t.kind in self.kinds
            and self.ranks[0] <= t.rank <= self.ranks[1]
            and (t.bound <= self.most or self.traits.arithmetic is not ROUNDS)
            and self.grad in (None, t.grad)
            and (t.exact or not self.traits.jumps)
            and (t.finite or self.traits.non_finite)
        )


RULES: dict[str, Rule] = {}


class Rules:
    """Registers the rules of one group. Keywords are fields of `Rule` and of `Traits`."""

    def __init__(self, group: str, **defaults: Any) -> None:
        self._group, self._defaults = group, defaults

    def but(self, **defaults: Any) -> "Rules":
        """The same group with other defaults."""
        return Rules(self._group, **self._defaults | defaults)

    def __call__(self, name: str, template: str, weight: float = 1.0, **fields: Any) -> None:
        """Register a rule that is just a template."""
        self._register(name, weight, lambda _: template, template=template, **fields)

    def rule(
        self, weight: float = 1.0, name: str = "", **fields: Any
    ) -> Callable[[Propose], Propose]:
        """Register a function as a rule, under its own name unless another is given."""

        def register(propose: Propose) -> Propose:
            self._register(name or propose.__name__.replace("_", "-"), weight, propose, **fields)
            return propose

        return register

    def _register(self, name: str, weight: float, propose: Propose, **fields: Any) -> None:
        fields = self._defaults | fields
        traits = {key: fields.pop(key) for key in Traits.__annotations__ if key in fields}
        assert name not in RULES, name
        rule = Rule(name, self._group, weight, propose, **fields)
        RULES[name] = replace(rule, traits=Traits(**traits))


def apply_rule(p: Proposal, t: Value, *groups: str, fits: Callable[[Rule], object] = bool) -> Value:
    """Apply a continuous operator of these groups to `t`, as a part of the line of `p`."""
    weights = {
        name: rule.weight
        for name, rule in RULES.items()
        if rule.group in groups
        and rule.accepts(t)
        and not (rule.traits.jumps or rule.traits.final)
        and fits(rule)
    }
    rule = RULES[p.scene.weighted(weights)]
    inner = p.about(t)
    inner.traits = rule.traits
    source = inner.fill(rule.propose(inner))
    require(RESULT not in source)
    value = inner.peek(source if _is_atom(source) else f"({source})")
    require(value.kind == "f" or t.kind != "f")
    # A rounded part may come to rest on a kink of the next, where no operand shows it.
    chained = t.name not in p.scene.graph.values and p.traits.arithmetic > EXACT
    p.traits |= replace(inner.traits, fragile=inner.traits.fragile or chained)
    return value


def _is_atom(source: str) -> bool:
    """Whether a method call can follow the expression without parentheses."""
    depth = 0
    for character in source:
        depth += (character in "([") - (character in ")]")
        if not depth and character in " -~":
            return False
    return True
