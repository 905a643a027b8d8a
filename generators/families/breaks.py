"""Deliberate graph breaks, with live values on both sides of them."""

from generators.builder import Builder, require
from generators.features import statement
from generators.model import Place
from generators.values import Range

BREAK = "torch._dynamo.graph_break()"

_AROUND = {
    "plain": "{gap}",
    "in-loop": "for _ in range(2):\n    {gap}",
    "in-context": "with torch.no_grad():\n    {gap}",
    "in-try": "try:\n    {gap}\nfinally:\n    pass",
    "in-call": "(lambda: {gap})()",
    "in-comprehension": "[{gap} for _ in range(2)]",
}


def maybe_break(b: Builder, feature: str, probability: float) -> str:
    """A line that breaks the graph, or nothing."""
    if b.frame.exports or not b.maybe(feature, probability):
        return ""
    b.note("breaks")
    return f"{BREAK}\n"


@statement("tensors", 1.5)
def graph_break(b: Builder) -> None:
    """Break the graph, so that all that is live has to be rebuilt."""
    require(not b.frame.exports)
    b.note("breaks")
    b.emit(Place.BODY, b.variant("break", _AROUND, 0.3).format(gap=BREAK))


@statement("tensors", 0.5)
def data_dependent_branch(b: Builder) -> None:
    """Branch on a tensor, which breaks the graph in two ways at once."""
    require(not b.frame.exports)
    b.note("breaks")
    t = b.plain_tensor()
    if t.range.exact:
        b.derive(t, f"{t} + 1 if ({t} > 3).any() else {t} - 1", t.range + Range(1))
